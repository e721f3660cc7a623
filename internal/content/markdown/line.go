package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Style is the formatting of a run of text that changes what it means.
type Style struct{ Struck, Raised, Lowered bool }

// Line joins runs of text. Neighbours of one style are marked as one, since
// programs split a word, or a secret, into runs at will.
type Line struct {
	done, run strings.Builder
	style     Style
}

// Write adds text with no formatting.
func (l *Line) Write(text string) { l.WriteStyled(text, Style{}) }

// WriteStyled adds a run.
func (l *Line) WriteStyled(text string, style Style) {
	if text != "" && style != l.style {
		l.flush()
		l.style = style
	}
	l.run.WriteString(text)
}

func (l *Line) String() string {
	l.flush()
	return l.done.String()
}

func (l *Line) flush() {
	text := l.run.String()
	l.run.Reset()
	switch {
	case l.style.Raised:
		text = Superscript(text)
	case l.style.Lowered:
		text = Subscript(l.done.String(), text)
	}
	if l.style.Struck {
		text = Struck(text)
	}
	l.done.WriteString(text)
}

// Struck marks text that is struck out.
func Struck(text string) string {
	words := strings.TrimSpace(text)
	if words == "" {
		return text
	}
	return strings.Replace(text, words, "~~"+words+"~~", 1)
}

// Superscript marks raised text, so that ten to the sixth does not read as 106. The ending of an ordinal stays as it is.
func Superscript(text string) string {
	ordinals := []string{"st", "nd", "rd", "th", "er", "re", "ème", "o", "º", "ª"}
	if slices.Contains(ordinals, strings.TrimSpace(text)) {
		return text
	}
	return script("^", text)
}

// Subscript marks lowered text. A number after a letter stays as it is, so that a search for CO2 finds it.
func Subscript(before, text string) string {
	last, _ := utf8.DecodeLastRuneInString(before)
	if unicode.IsLetter(last) && strings.Trim(text, "0123456789 ") == "" {
		return text
	}
	return script("_", text)
}

func script(mark, text string) string {
	const signs = "+-−"
	first, size := utf8.DecodeRuneInString(text)
	if !unicode.IsLetter(first) && !unicode.IsDigit(first) && !strings.ContainsRune(signs+"(", first) {
		return text
	}
	words := strings.TrimSpace(text)
	if first != '(' && strings.ContainsAny(words[min(size, len(words)):], signs+"/ ") {
		return mark + "(" + words + ")" + text[len(words):]
	}
	return mark + text
}

// Checkbox returns a box that is ticked or empty.
func Checkbox(ticked bool) string {
	if ticked {
		return "[x]"
	}
	return "[ ]"
}

// Placeholder stands where something was that has no text, such as an image.
func Placeholder(kind, description string) string {
	if description = strings.Join(strings.Fields(description), " "); description == "" {
		return "[" + kind + "]"
	}
	return "[" + kind + ": " + description + "]"
}
