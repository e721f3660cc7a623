package tui

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// A paste with more lines or bytes than these is folded.
const (
	maxPasteLines = 5
	maxPasteBytes = 800
)

// char is what the cursor steps over: a character with all its accents and joiners, or a folded paste.
type char struct {
	text   string
	pasted bool
	folded bool
}

func (c char) first() rune {
	if c.folded {
		return utf8.RuneError // neither a space nor a sign, whatever it starts with
	}
	r, _ := utf8.DecodeRuneInString(c.text)
	return r
}

func (c char) isSpace() bool    { return unicode.IsSpace(c.first()) }
func (c char) notSpace() bool   { return !c.isSpace() }
func (c char) notNewline() bool { return c.first() != '\n' }

// message is a text that knows which of its parts the user typed.
type message []char

func charsOf(text string, pasted bool) (chars message) {
	for text != "" {
		cluster, _ := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
		chars, text = append(chars, char{text: cluster, pasted: pasted}), text[len(cluster):]
	}
	return chars
}

// untyped makes a message of text that came from elsewhere than the keyboard.
func untyped(text string) message {
	if len(text) > maxPasteBytes || strings.Count(text, "\n") > maxPasteLines {
		return message{{text: text, pasted: true, folded: true}}
	}
	return charsOf(text, true)
}

func (m message) String() string {
	var text strings.Builder
	for _, c := range m {
		text.WriteString(c.text)
	}
	return text.String()
}

// shown is String with a label for each folded paste.
func (m message) shown() string {
	var text strings.Builder
	for _, c := range m {
		switch lines := strings.Count(strings.TrimRight(c.text, "\n"), "\n") + 1; {
		case !c.folded:
			text.WriteString(c.text)
		case lines > 1:
			fmt.Fprintf(&text, "[%d lines pasted]", lines)
		default:
			fmt.Fprintf(&text, "[%d characters pasted]", utf8.RuneCountInString(c.text))
		}
	}
	return text.String()
}

// mention is an @ and the name after it, which ends before the character at end.
type mention struct {
	at, end int
	name    string
}

// mentions finds each @ that the user typed at the start of a word. One that was pasted
// does not count: whoever wrote that text could name any file with it.
func (m message) mentions() (found []mention) {
	for at := 0; at < len(m); at++ {
		startsWord := at == 0 || m[at-1].isSpace() || m[at-1].text == "("
		if m[at].text == "@" && !m[at].pasted && startsWord {
			name, end := m.nameAt(at + 1)
			found = append(found, mention{at, end, name})
			at = end - 1
		}
	}
	return found
}

// nameAt reads a path as terminals write one that is dropped on them: in quotes, or with a backslash before each space.
func (m message) nameAt(start int) (name string, end int) {
	rest := m[start:]
	if len(rest) > 0 && (rest[0].text == `"` || rest[0].text == "'") {
		if length := slices.IndexFunc(rest[1:], func(c char) bool { return c.text == rest[0].text }); length >= 0 {
			return rest[1 : 1+length].String(), start + length + 2
		}
	}
	length := 0
	for length < len(rest) && (rest[length].notSpace() || (length > 0 && rest[length-1].text == `\`)) {
		length++
	}
	return strings.ReplaceAll(rest[:length].String(), `\ `, " "), start + length
}
