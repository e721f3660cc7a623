package draw

import (
	"strings"
)

const (
	maxIndent = 12 // of a list item or a quotation
	// These bound the work of showing an unfinished line or table again with each piece.
	previewBytes = 2048
	previewRows  = 12
)

// Markdown renders text a line at a time, as it streams in. It decodes no entities
// and hides nothing but marks: a link shows its address. The zero value is ready.
type Markdown struct {
	partial []byte
	fence   string   // that opened the code block
	table   []string // rows that wait for the last, to be aligned
	started bool
	gap     bool // a blank line waits for more text
}

// Markdown renders a whole text.
func (p Page) Markdown(text string) []string {
	var m Markdown
	return append(m.Add(p, text), m.Flush(p)...)
}

// Add takes the next piece of text, and returns the rows that it completes.
func (m *Markdown) Add(p Page, piece string) (rows []string) {
	for part := range strings.Lines(piece) {
		if m.partial = append(m.partial, part...); strings.HasSuffix(part, "\n") {
			rows = append(rows, m.line(p, strings.TrimRight(string(m.partial), "\r\n"))...)
			m.partial = m.partial[:0]
		}
	}
	return rows
}

// Flush ends the text, and returns its remaining rows.
func (m *Markdown) Flush(p Page) (rows []string) {
	if len(m.partial) > 0 {
		rows = m.line(p, string(m.partial))
	}
	rows = append(rows, p.table(m.table)...)
	*m = Markdown{}
	return rows
}

// Preview returns the last rows that Flush would, and changes nothing.
func (m *Markdown) Preview(p Page) []string {
	tail := strings.ToValidUTF8(string(m.partial[max(len(m.partial)-previewBytes, 0):]), "")
	rest := Markdown{partial: []byte(tail), fence: m.fence, started: m.started, gap: m.gap}
	rest.table = append(rest.table, m.table[max(len(m.table)-previewRows, 0):]...)
	return rest.Flush(p)
}

func (m *Markdown) line(p Page, source string) (rows []string) {
	line := Lines(source)[0]
	text := strings.TrimSpace(line)
	if m.fence != "" {
		if strings.HasPrefix(text, m.fence) && strings.Trim(text, m.fence[:1]) == "" {
			m.fence = ""
			return nil
		}
		return p.Verbatim(p.Bar()+"  ", Cyan, line)
	}
	inTable := strings.HasPrefix(text, "|")
	if !inTable {
		rows, m.table = p.table(m.table), nil
	}
	if text == "" {
		m.gap = m.started
		return rows
	}
	if m.gap {
		rows = append(rows, p.Bar())
	}
	m.started, m.gap = true, false
	if inTable {
		m.table = append(m.table, text)
		return rows
	}
	if m.fence = fenceOf(text); m.fence == "" {
		return append(rows, p.block(strings.Index(line, text), text)...)
	}
	if language := text[len(m.fence):]; language != "" {
		rows = append(rows, p.Verbatim(p.Bar()+"  ", Faint, language)...)
	}
	return rows
}

func fenceOf(text string) string {
	rest := strings.TrimLeft(text, text[:1])
	if fence := text[:len(text)-len(rest)]; strings.HasPrefix(fence, "~~~") || strings.HasPrefix(fence, "```") && !strings.Contains(rest, "`") {
		return fence
	}
	return ""
}

// block renders a line that is neither code nor part of a table.
func (p Page) block(indent int, text string) []string {
	margin := p.Bar() + strings.Repeat(" ", min(indent, maxIndent))
	mark, rest, spaced := strings.Cut(text, " ")
	var style Style
	switch {
	case !spaced:
		mark, rest = "", text
	case strings.Trim(mark, "#") == "" && p.Color:
		mark, style = "", Bold
	case mark == "-", mark == "*", mark == "+":
		mark = "• "
	case mark == ">":
		mark, style = "> ", Italic
	case isNumbered(mark):
		mark += " "
	default:
		mark, rest = "", text
	}
	return p.Hang(margin+mark, margin+strings.Repeat(" ", Cells(mark)), p.inline(style, rest))
}

func isNumbered(mark string) bool {
	after := strings.TrimLeft(mark, "0123456789")
	return len(mark) > 1 && len(mark) <= 4 && (after == "." || after == ")")
}
