// Package draw lays text out in rows for a terminal. Text from a model or a tool comes out
// printable, behind a bar, and wrapped short of the edge, so it cannot pose as Corral's own.
package draw

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/corral/corral/internal/text/printable"
)

// Style is the parameters of an SGR sequence. The zero value is plain.
type Style string

// The styles use the terminal's own palette, so they suit light and dark themes.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Italic Style = "3"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// And combines two styles.
func (s Style) And(other Style) Style { return Style(strings.Trim(string(s+";"+other), ";")) }

const (
	reset   = "\x1b[m"
	minRoom = 4 // for text, however deep its margin
)

// Page is where rows go.
type Page struct {
	Width int // in cells; 0 for no wrapping
	Color bool
}

// Paint styles printable text. Painted pieces may be joined, but not painted again.
func (p Page) Paint(style Style, text string) string {
	if !p.Color || style == "" || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + reset
}

// Bar is the margin of text that Corral did not write.
func (p Page) Bar() string { return p.Paint(Faint, "│") + " " }

// Fit cuts a painted line to one row.
func (p Page) Fit(line string) string {
	if p.Width == 0 || Cells(line) <= p.Width {
		return line
	}
	return fold(line, max(p.Width-1, 1), false)[0] + "…"
}

// Hang wraps a painted line between words, behind one margin for its first row and another for the rest.
func (p Page) Hang(first, rest, line string) []string { return p.wrap(first, rest, line, true) }

// Quote wraps any text between words, behind a margin.
func (p Page) Quote(margin, text string) (rows []string) {
	for _, line := range Lines(text) {
		rows = append(rows, p.Hang(margin, margin, line)...)
	}
	return rows
}

// Verbatim is Quote for text in which every space counts.
func (p Page) Verbatim(margin string, style Style, text string) (rows []string) {
	for _, line := range Lines(text) {
		rows = append(rows, p.wrap(margin, margin, p.Paint(style, line), false)...)
	}
	return rows
}

// Hunks leaves out the two lines that name a diff's file.
func Hunks(diff string) string {
	if _, hunks, found := strings.Cut(diff, "\n@@"); found && strings.HasPrefix(diff, "--- ") {
		return "@@" + hunks
	}
	return diff
}

// Diff colours a unified diff.
func (p Page) Diff(margin, diff string) (rows []string) {
	styles := map[byte]Style{'+': Green, '-': Red, '@': Faint}
	for line := range strings.Lines(diff) {
		// The indent keeps the rest of a long line from reading as a change of its own.
		rows = append(rows, p.wrap(margin, margin+" ", p.Paint(styles[line[0]], Lines(line)[0]), false)...)
	}
	return rows
}

// Lines splits any text into printable lines.
func Lines(text string) []string {
	return strings.Split(strings.ReplaceAll(printable.Text(strings.TrimSuffix(text, "\n")), "\t", "    "), "\n")
}

func (p Page) wrap(first, rest, line string, byWords bool) []string {
	rows := []string{line}
	if p.Width > 0 {
		rows = fold(line, max(p.Width-max(Cells(first), Cells(rest)), minRoom), byWords)
	}
	for i := range rows {
		rows[i], first = first+rows[i], rest
	}
	return rows
}

// fold cuts a painted line into rows of at most room cells. Each row opens and closes its own style.
func fold(line string, room int, byWords bool) (rows []string) {
	for open := ""; ; {
		end := rowEnd(line, room, byWords)
		row := open + line[:end]
		if line = line[end:]; byWords {
			line = strings.TrimLeft(line, " ")
		}
		open = ""
		if last := strings.LastIndexByte(row, '\x1b'); last >= 0 && !strings.HasPrefix(row[last:], reset) {
			size, _ := step(row[last:])
			open, row = row[last:last+size], row+reset
		}
		if rows = append(rows, row); line == "" {
			return rows
		}
	}
}

func rowEnd(line string, room int, byWords bool) int {
	used, lastSpace := 0, 0
	for at := 0; at < len(line); {
		if byWords && line[at] == ' ' {
			lastSpace = at
		}
		size, cells := step(line[at:])
		if used += cells; used > room && cells > 0 && at > 0 {
			if lastSpace > 0 {
				return lastSpace
			}
			return at
		}
		at += size
	}
	return len(line)
}

// Cells returns the width of a painted line. Terminals disagree about joined emoji, so it counts the most that any gives.
func Cells(line string) (total int) {
	for line != "" {
		size, cells := step(line)
		line, total = line[size:], total+cells
	}
	return total
}

// step measures the character or style that a painted line starts with.
func step(line string) (size, cells int) {
	switch r, size := utf8.DecodeRuneInString(line); {
	case r == '\x1b':
		return strings.IndexByte(line, 'm') + 1, 0
	case r < utf8.RuneSelf, r == '\ufe0f': // the selector widens the character before it
		return size, 1
	default:
		return size, ansi.StringWidth(line[:size])
	}
}
