package draw

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxSpan bounds the search for a closing mark, so that a line of opening ones takes linear time.
const maxSpan = 500

// inline paints the code, emphasis and links of a printable line.
func (p Page) inline(style Style, text string) string {
	var out strings.Builder
	plain := 0
	for at := 0; at < len(text); {
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		painted, size := p.span(style, before, text[at:min(at+maxSpan, len(text))])
		if size == 0 {
			at++
			continue
		}
		out.WriteString(p.Paint(style, text[plain:at]) + painted)
		at += size
		plain = at
	}
	return out.String() + p.Paint(style, text[plain:])
}

// span renders the marked span that text starts with, if any, and returns its size.
func (p Page) span(style Style, before rune, text string) (painted string, size int) {
	switch text[0] {
	case '\\':
		if len(text) > 1 && strings.ContainsAny(text[1:2], "*_`[]|#") {
			return p.Paint(style, text[1:2]), 2
		}
	case '[':
		label, rest, _ := strings.Cut(text[1:], "]")
		if address, _, closed := strings.Cut(rest, ")"); closed && strings.HasPrefix(address, "(") && !inWord(before) {
			return p.inline(style, label) + " " + p.Paint(Faint, address+")"), len(label) + len(address) + len("[])")
		}
	case '`', '*', '_':
		if before != rune(text[0]) {
			return p.enclosed(style, before, text)
		}
	}
	return "", 0
}

// enclosed renders text between two equal runs of a mark.
func (p Page) enclosed(style Style, before rune, text string) (painted string, size int) {
	rest := strings.TrimLeft(text, text[:1])
	mark := text[:len(text)-len(rest)]
	inner, rest, closed := strings.Cut(rest, mark)
	after, _ := utf8.DecodeRuneInString(rest)
	size = len(inner) + 2*len(mark)
	switch {
	case !closed:
		return "", 0
	case !p.Color: // the marks are the only emphasis that there is
		return text[:size], size
	case mark[0] == '`':
		return p.Paint(Cyan, inner), size
	case inner != strings.TrimSpace(inner), mark != "**" && (inWord(before) || inWord(after)):
		return "", 0 // as in 2 * 3 * 4, or snake_case_names
	case mark == "__" && !strings.Contains(inner, " "), before == '/':
		return p.Paint(style, text[:size]), size // as in __init__.py, or a/**/b/**/c
	case len(mark) == 1:
		return p.inline(style.And(Italic), inner), size
	}
	return p.inline(style.And(Bold), inner), size
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '/' }
