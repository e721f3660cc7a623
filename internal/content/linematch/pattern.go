// Package linematch finds the lines that match a regular expression, many times faster than
// package regexp does: it skips ahead to text that every match must hold, and then runs a
// deterministic automaton that it builds as it goes.
package linematch

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	// Regexp finds where the matches are. Unlike a Matcher, it takes \b by ASCII letters alone, and \< and \> as \b.
	Regexp *regexp.Regexp

	program *syntax.Prog
	clue    clue // nil if none is known
}

// Options change how a pattern is read.
type Options struct {
	IgnoreCase bool
	DotAll     bool // a dot matches a line feed
}

// Compile reads Go's syntax with ripgrep's \<, \>, \u and (?x). As in ripgrep, \w, \d, \s and \b
// know every script. An accented letter matches whether it is composed or decomposed.
func Compile(expression string, options Options) (*Pattern, error) {
	expression, err := translate(expression)
	if err != nil {
		return nil, err
	}
	if _, err := syntax.Parse(expression, syntax.Perl); err != nil {
		return nil, err // worded for the expression before its classes are widened
	}
	flags := "(?m"
	if options.IgnoreCase {
		flags += "i"
	}
	if options.DotAll {
		flags += "s"
	}
	expression = flags + ")" + widen(expression)
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err == nil && eitherForm(tree) {
		expression = tree.String()
		tree, err = syntax.Parse(expression, syntax.Perl)
	}
	if err != nil {
		return nil, err
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	simple := tree.Simplify()
	program, err := syntax.Compile(simple)
	return &Pattern{Regexp: compiled, program: program, clue: bestClue(required(simple), rarestRun(tree))}, err
}

// IsASCII reports whether a match can hold only ASCII, and so is the same in nearly every encoding.
func (p *Pattern) IsASCII() bool {
	return !slices.ContainsFunc(p.program.Inst, func(inst syntax.Inst) bool {
		return slices.ContainsFunc(inst.Rune, func(r rune) bool { return r > unicode.MaxASCII })
	})
}

// HasLineFeed reports whether the pattern spells out a line feed, which no single line holds.
func (p *Pattern) HasLineFeed() bool {
	return slices.ContainsFunc(p.program.Inst, func(inst syntax.Inst) bool {
		return inst.Op == syntax.InstRune1 && inst.Rune[0] == '\n'
	})
}

// widen rewrites \w, \d, \s and their opposites for all scripts.
func widen(expression string) string {
	classes := map[string]string{`\w`: `\pL\pM\p{Nd}\p{Pc}`, `\d`: `\p{Nd}`, `\s`: `\s\v\x{85}\pZ`}
	var out strings.Builder
	inClass := false
	for rest := expression; rest != ""; {
		token := nextToken(rest, inClass)
		rest = rest[len(token):]
		class, opposite := classes[token], classes[strings.ToLower(token)]
		switch {
		case class != "" && inClass:
			token = class
		case class != "":
			token = "[" + class + "]"
		case opposite != "" && !inClass:
			token = "[^" + opposite + "]"
		case token[0] == '[':
			inClass = true
		case token == "]":
			inClass = false
		}
		out.WriteString(token)
	}
	return out.String()
}

// nextToken returns a quotation, an escape, a named class, the opening of a class, or else one byte.
func nextToken(rest string, inClass bool) string {
	switch {
	case strings.HasPrefix(rest, `\Q`):
		quoted, _, _ := strings.Cut(rest, `\E`)
		return quoted
	case rest[0] == '\\':
		return rest[:min(2, len(rest))]
	case inClass && strings.HasPrefix(rest, "[:") && strings.Contains(rest, ":]"):
		return rest[:strings.Index(rest, ":]")+2]
	case !inClass && rest[0] == '[':
		return rest[:len(rest)-len(strings.TrimPrefix(strings.TrimPrefix(rest[1:], "^"), "]"))]
	}
	return rest[:1]
}
