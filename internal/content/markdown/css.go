package markdown

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxSelectorLength = 500
	maxRulesPerName   = 1000 // later ones are ignored
)

// sheet holds the simple rules of a page's style elements, each under one name that its subject must have.
type sheet map[string][]rule

type rule struct {
	steps        []step // the subject first, then its ancestors
	weight       cascadia.Specificity
	order        int
	declarations []declaration
}

// step is one element of a selector.
type step struct {
	cascadia.Sel
	name     string // one that it must have: "p", ".class" or "#id", in lower case
	isParent bool   // it must be the very next element up
}

type declaration struct {
	property, value string
	important       bool
}

var (
	cssComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)/\*.*?\*/`) })
	simpleName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[.#]?(?:[\pL\d_-]|\\.)+`) })
)

func readSheet(root *html.Node) sheet {
	var source strings.Builder
	for node := range root.Descendants() {
		if node.DataAtom == atom.Style && node.FirstChild != nil && node.Parent.DataAtom != atom.Template && appliesOnScreen(attribute(node, "media")) {
			source.WriteString(node.FirstChild.Data)
		}
	}
	rules := sheet{}
	var open []string // what stood before each brace that is still open
	text := cssComment().ReplaceAllString(source.String(), "")
	for skipped := 0; ; {
		at := strings.IndexAny(text, "{}")
		if at < 0 {
			return rules
		}
		before, brace := text[:at], text[at]
		text = text[at+1:]
		switch {
		case brace == '}' && skipped > 0:
			skipped--
		case brace == '}' && len(open) > 0:
			rules.add(open[len(open)-1], before, -len(text))
			open = open[:len(open)-1]
		case brace == '{':
			prelude := strings.TrimSpace(before[strings.LastIndexByte(before, ';')+1:])
			nested := len(open) > 0 && !strings.HasPrefix(open[len(open)-1], "@")
			if skipped > 0 || nested || strings.HasPrefix(prelude, "@") && !appliesOnScreen(prelude) {
				skipped++
			} else {
				open = append(open, prelude)
			}
		}
	}
}

// appliesOnScreen guesses whether a media query or at-rule holds in a wide browser window.
func appliesOnScreen(condition string) bool {
	condition = strings.ToLower(condition)
	return strings.Contains(condition, "screen") && !strings.Contains(condition, "(") ||
		!slices.ContainsFunc([]string{"print", "max-", "<", "prefers-", "not ", "keyframes"}, func(word string) bool {
			return strings.Contains(condition, word)
		})
}

func (s sheet) add(selectors, body string, order int) {
	declarations := parseDeclarations(body)
	for selector := range strings.SplitSeq(selectors, ",") {
		if parsed, ok := parseSelector(selector); ok {
			parsed.order, parsed.declarations = order, declarations
			if name := parsed.steps[0].name; len(s[name]) < maxRulesPerName {
				s[name] = append(s[name], parsed)
			}
		}
	}
}

// parseSelector reads tags, classes and ids, joined by spaces or ">". Anything else is not simple.
// Cascadia gets one element at a time: across several it backtracks, and cannot be cancelled.
func parseSelector(selector string) (parsed rule, simple bool) {
	if len(selector) > maxSelectorLength {
		return rule{}, false
	}
	isParent := false
	for _, word := range slices.Backward(strings.Fields(strings.ReplaceAll(selector, ">", " > "))) {
		if word == ">" {
			isParent = true
			continue
		}
		names := simpleName().FindAllString(word, -1)
		element, err := cascadia.Parse(word)
		if err != nil || strings.Join(names, "") != word {
			return rule{}, false
		}
		name := strings.ToLower(strings.ReplaceAll(slices.Min(names), `\`, ""))
		parsed.steps = append(parsed.steps, step{element, name, isParent})
		parsed.weight = parsed.weight.Add(element.Specificity())
		isParent = false
	}
	return parsed, len(parsed.steps) > 0
}

func parseDeclarations(text string) []declaration {
	var declarations []declaration
	for piece := range strings.SplitSeq(strings.ToLower(text), ";") {
		if property, value, ok := strings.Cut(piece, ":"); ok {
			value, _, important := strings.Cut(value, "!")
			declarations = append(declarations, declaration{strings.TrimSpace(property), strings.TrimSpace(value), important})
		}
	}
	return declarations
}

// styleOf works out the cascade for one element.
func (s sheet) styleOf(ctx context.Context, node *html.Node) style {
	var matched []rule
	names := namesOf(node)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		for _, candidate := range s[strings.ToLower(name)] {
			if ctx.Err() == nil && candidate.matches(node) {
				matched = append(matched, candidate)
			}
		}
	}
	slices.SortFunc(matched, func(a, b rule) int { return cmp.Or(slices.Compare(a.weight[:], b.weight[:]), a.order-b.order) })
	if inline := attribute(node, "style"); inline != "" {
		matched = append(matched, rule{declarations: parseDeclarations(cssComment().ReplaceAllString(inline, ""))})
	}
	if len(matched) == 0 {
		return nil
	}
	computed := style{}
	for _, important := range []bool{false, true} {
		for _, r := range matched {
			if ctx.Err() != nil {
				return nil
			}
			for _, d := range r.declarations {
				if d.important == important {
					computed[d.property] = d.value
				}
			}
		}
	}
	return computed
}

// matches takes the nearest ancestor that fits each step, and never backtracks.
func (r rule) matches(node *html.Node) bool {
	for i, step := range r.steps {
		for i > 0 && !step.isParent && node != nil && !step.Match(node) {
			node = node.Parent
		}
		if node == nil || !step.Match(node) {
			return false
		}
		node = node.Parent
	}
	return true
}

func namesOf(node *html.Node) []string {
	names := []string{node.Data}
	if id := attribute(node, "id"); id != "" {
		names = append(names, "#"+id)
	}
	for class := range strings.FieldsSeq(attribute(node, "class")) {
		names = append(names, "."+class)
	}
	return names
}
