package tui

// section is a kind of output. A blank row sets each off from the last.
type section int

const (
	noteSection section = iota
	promptSection
	speechSection
	callSection
)

// sheet gathers rows that wait for the scrollback.
type sheet struct {
	outbox []string
	last   section
}

func (s *sheet) print(kind section, rows []string) {
	if len(rows) == 0 {
		return
	}
	if kind != s.last || kind == promptSection {
		s.outbox = append(s.outbox, " ")
	}
	s.outbox, s.last = append(s.outbox, rows...), kind
}
