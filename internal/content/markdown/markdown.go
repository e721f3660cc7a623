// Package markdown makes the text that a model gets in place of a web page or a document.
package markdown

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Mask replaces the secrets in text. It must see text before any escaping respells it.
type Mask func(string) string

// Table writes rows as a table whose first row is its heading. Only that row is padded
// to the table's width, so that one long row cannot multiply the size of the others.
func Table(rows [][]string, mask Mask) string {
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	if width == 0 {
		return ""
	}
	escape := strings.NewReplacer("|", `\|`, "\r\n", "<br>", "\n\n", "<br>", "\n", "<br>")
	var out strings.Builder
	for i, row := range rows {
		if i > 0 {
			out.WriteString("\n")
		}
		out.WriteString("|")
		for _, cell := range row {
			if strings.ContainsAny(cell, "|\n") {
				cell = escape.Replace(strings.TrimSpace(mask(cell)))
			}
			out.WriteString(" " + strings.TrimSpace(cell) + " |")
		}
		if i == 0 {
			out.WriteString(strings.Repeat("  |", width-len(row)) + "\n|" + strings.Repeat(" --- |", width))
		}
	}
	return out.String()
}

// Page returns as much of the masked text from offset on as fits in a result of so many bytes, and says how to get the rest.
func Page(text string, offset, room int) (string, error) {
	pageSize := room - room/5 // the rest is for a heading
	if offset < 0 || offset > 0 && offset >= len(text) {
		return "", fmt.Errorf("offset %d is outside the text, which ends at %d", offset, len(text))
	}
	start := runeStart(text, offset)
	if len(text)-start <= pageSize {
		return text[start:], nil
	}
	end := runeStart(text, start+pageSize)
	if lineEnd := strings.LastIndexByte(text[start:end], '\n'); lineEnd > pageSize/2 {
		end = start + lineEnd + 1
	}
	return fmt.Sprintf("%s\n[This is %d to %d of %d. For more, repeat the call with offset %d.]",
		text[start:end], start, end, len(text), end), nil
}

func runeStart(text string, at int) int {
	for back := 1; back < utf8.UTFMax && at > 0 && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}

// Visible drops the characters that draw nothing and can spell a message that only a model reads.
func Visible(text string) string {
	return strings.Map(func(r rune) rune {
		tagOrSelector := r >= 0xe0000 && r <= 0xe01ef
		if tagOrSelector || r == 0xad || r == 0x200b || r == 0xfeff || r >= 0x2060 && r <= 0x2064 {
			return -1
		}
		return r
	}, text)
}
