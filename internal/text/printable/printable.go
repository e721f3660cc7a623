// Package printable makes text safe to write to a terminal.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Text spells out whatever a terminal would obey or hide: control characters, direction
// marks, invisible characters and bytes that are not UTF-8. Line feeds and tabs stay.
func Text(text string) string { return escape(text, true) }

// Line is Text with line feeds and tabs spelt out too.
func Line(text string) string { return escape(text, false) }

// Short is Line, cut to at most limit characters.
func Short(text string, limit int) string {
	line := []rune(Line(text[:min(len(text), (limit+1)*utf8.UTFMax)]))
	if len(line) <= limit {
		return string(line)
	}
	return string(line[:limit-1]) + "…"
}

// JSON returns compact JSON with the same meaning, and the characters that Text spells out escaped.
func JSON(compact []byte) string {
	var out strings.Builder
	out.Grow(len(compact))
	for _, r := range string(compact) {
		if !hidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func escape(text string, keepLayout bool) string {
	var out strings.Builder
	out.Grow(len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		text = text[size:]
		invalid := r == utf8.RuneError && size == 1
		if invalid || hidden(r) && (!keepLayout || r != '\n' && r != '\t') {
			quoted := strconv.QuoteToASCII(char)
			char = quoted[1 : len(quoted)-1]
		}
		out.WriteString(char)
	}
	return out.String()
}

func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	// Emoji and several scripts cannot be written without the two joiners.
	if r == '\u200c' || r == '\u200d' {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}
