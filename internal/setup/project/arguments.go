package project

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\?\$(ARGUMENTS\[\d+\]|\w+(?:-\w+)*)`) })
	// An apostrophe opens a quotation only where a word or a value starts, so "don't" needs no escape.
	// A backslash escapes little, so that a Windows path needs none either.
	wordPart  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s+|=)'[^']*'|"(?:[^"\\]|\\.)*"|\\[ "]|\s+|.`) })
	firstWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^\\])\$(0\b|ARGUMENTS\[)`) })
)

// Expand returns the prompt with the arguments filled in. If it has no placeholder for the last of them, they follow it.
func (c Command) Expand(args string) string {
	args = strings.TrimSpace(args)
	words := splitWords(args)
	// Claude Code once counted from $1 and now counts from $0, and commands of both kinds are in use.
	first := 1
	if len(c.arguments) > 0 || firstWord().MatchString(c.text) {
		first = 0
	}
	complete := args == ""
	text := placeholder().ReplaceAllStringFunc(c.text, func(written string) string {
		mark, escaped := strings.CutPrefix(written, `\`)
		name, rest := mark[1:], ""
		if head, _, dashed := strings.Cut(name, "-"); dashed && !slices.Contains(c.arguments, name) {
			name, rest = head, name[len(head):]
		}
		index, known := c.position(name, first)
		switch {
		case !known && name != "ARGUMENTS":
			return written
		case escaped:
			return mark
		case !known:
			complete = true
			return args + rest
		case index < len(words):
			complete = complete || index == len(words)-1
			return words[index] + rest
		case slices.Contains(c.arguments, name):
			return rest
		}
		return written // it may be a price
	})
	if !complete {
		text += "\n\nARGUMENTS: " + args
	}
	return text
}

// position returns which word a placeholder stands for.
func (c Command) position(name string, first int) (index int, known bool) {
	if number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "ARGUMENTS["), "]")); err == nil {
		return number - first, number >= first
	}
	index = slices.Index(c.arguments, name)
	return index, index >= 0
}

// splitWords splits as a shell does, and expands nothing.
func splitWords(args string) (words []string) {
	if args == "" {
		return nil
	}
	var word strings.Builder
	for _, part := range wordPart().FindAllString(args, -1) {
		if rest := strings.TrimLeft(part, " \t\r\n\f"); rest != part {
			words, part = append(words, word.String()), rest
			word.Reset()
		}
		word.WriteString(unquote(part))
	}
	return append(words, word.String())
}

func unquote(part string) string {
	switch {
	case part == `\ `, part == `\"`:
		return part[1:]
	case len(part) > 1 && part[0] == '"':
		return strings.ReplaceAll(part[1:len(part)-1], `\"`, `"`)
	case len(part) > 1:
		return strings.ReplaceAll(part, "'", "")
	}
	return part
}
