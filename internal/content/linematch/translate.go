package linematch

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Go's syntax has no word edges with a direction. They become \b in a group that a Matcher knows by its name.
const (
	wordStart = "__word_start"
	wordEnd   = "__word_end"
)

var (
	codePoint = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\\(?:u([[:xdigit:]]{4})|U([[:xdigit:]]{8})|[uU]\{([[:xdigit:]]+)\})`)
	})
	flagGroup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\(\?([imsUxu]*)(?:-([imsUxu]+))?([:)])`) })
)

// translator rewrites what ripgrep's syntax has and Go's lacks.
type translator struct {
	rest    string
	inClass bool
	verbose []bool // whether (?x) holds, for each open group
}

func translate(expression string) (string, error) {
	t := translator{rest: expression, verbose: []bool{false}}
	var out strings.Builder
	for t.rest != "" {
		if t.inClass && (strings.HasPrefix(t.rest, "&&[") || strings.HasPrefix(t.rest, "--[")) {
			return "", errors.New("a class cannot be intersected with another, or taken from one")
		}
		out.WriteString(t.next())
	}
	return out.String(), nil
}

func (t *translator) next() string {
	if found := codePoint().FindStringSubmatch(t.rest); found != nil {
		t.rest = t.rest[len(found[0]):]
		return `\x{` + found[1] + found[2] + found[3] + "}"
	}
	if !t.inClass {
		if text, found := t.wordEdge(); found {
			return text
		}
		if found := flagGroup().FindStringSubmatch(t.rest); found != nil {
			t.rest = t.rest[len(found[0]):]
			return t.flags(found[1], found[2], found[3])
		}
	}
	token := nextToken(t.rest, t.inClass)
	t.rest = t.rest[len(token):]
	verbose := t.verbose[len(t.verbose)-1]
	switch {
	case verbose && token[0] <= unicode.MaxASCII && unicode.IsSpace(rune(token[0])):
		return ""
	case verbose && token == "#":
		_, t.rest, _ = strings.Cut(t.rest, "\n")
		return ""
	case token[0] == '[':
		t.inClass = true
	case token == "]":
		t.inClass = false
	case t.inClass:
	case token == "(":
		t.verbose = append(t.verbose, verbose)
	case token == ")" && len(t.verbose) > 1:
		t.verbose = t.verbose[:len(t.verbose)-1]
	}
	return token
}

func (t *translator) wordEdge() (text string, found bool) {
	for _, edge := range [][2]string{{`\<`, wordStart}, {`\b{start}`, wordStart}, {`\>`, wordEnd}, {`\b{end}`, wordEnd}} {
		if t.rest, found = strings.CutPrefix(t.rest, edge[0]); found {
			return "(?P<" + edge[1] + `>\b)`, true
		}
	}
	return "", false
}

// flags acts on x, and drops it and u, which is always on. End is ":" if the flags open a group.
func (t *translator) flags(on, off, end string) string {
	verbose := (t.verbose[len(t.verbose)-1] || strings.Contains(on, "x")) && !strings.Contains(off, "x")
	if end == ":" {
		t.verbose = append(t.verbose, verbose)
	}
	t.verbose[len(t.verbose)-1] = verbose
	known := strings.NewReplacer("x", "", "u", "")
	return "(?" + strings.TrimSuffix(known.Replace(on)+"-"+known.Replace(off), "-") + end
}
