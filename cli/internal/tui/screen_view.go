package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
)

// How many rows of the frame each part may have.
const (
	maxDraftRows      = 8
	maxTodoRows       = 5
	maxCompletionRows = 5
)

// frameLimit is the frame's height at most, while there is no question.
func (s *Screen) frameLimit() int { return max(s.height*2/3, 2) }

// View draws the frame. It has no rule or box: a row as wide as the terminal breaks when that narrows.
func (s *Screen) View() tea.View {
	if s.height == 0 || s.leaving {
		return tea.NewView(" ")
	}
	if s.pager != nil {
		return s.pager.view(s.feed.Page, s.height)
	}
	page, limit := s.feed.Page, s.frameLimit()
	field, prompt, fieldRows := &s.draft, page.Paint(draw.Bold.And(draw.Cyan), "> "), max(min(maxDraftRows, limit/2), 1)
	var above []string
	d := s.dialog()
	if d == nil {
		above = s.activity()
	} else {
		above, fieldRows, limit = append([]string{""}, d.rows(page, !s.draft.empty())...), 1, max(s.height, 2)
		if d.focused {
			field, prompt = &d.answer, page.Paint(draw.Bold.And(draw.Yellow), "? ")
		}
	}
	input, cursor := field.rows(draw.Page{Width: page.Width - 1}, prompt, fieldRows)
	below := s.footer()
	below = below[:min(len(below), limit-len(input))]
	above = above[max(len(above)+len(input)+len(below)-limit, 0):]

	view := tea.NewView(strings.Join(slices.Concat(above, input, below), "\n"))
	view.Cursor = tea.NewCursor(cursor.X, len(above)+cursor.Y)
	view.AltScreen = d != nil && d.paged
	return view
}

// activity shows what the agent is in the middle of.
func (s *Screen) activity() (rows []string) {
	page := s.feed.Page
	if rows = s.speech.Preview(page); len(rows) > 0 && s.last != speechSection {
		rows = append([]string{""}, rows...)
	}
	rows = append(append(rows, s.feed.live()...), "")
	lead := "Enter sends: "
	if s.cancel != nil {
		elapsed, spinner := time.Since(s.since), []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		doing := fmt.Sprintf("%c Working for %v · Esc interrupts", spinner[int(elapsed/tickEvery)%len(spinner)], elapsed.Truncate(time.Second))
		rows = append(rows, page.Fit(page.Paint(draw.Faint, doing)))
		rows, lead = append(rows, s.feed.todos.rows(page, maxTodoRows)...), "Next: "
	}
	for _, waiting := range s.queue {
		rows = append(rows, page.Fit(page.Paint(draw.Faint, lead+printable.Short(waiting.line.shown(), maxTarget))))
	}
	return rows
}

// footer is the status line, or a hint in its place, and the commands or files that fit the draft.
func (s *Screen) footer() []string {
	page := s.feed.Page
	rows := []string{s.status()}
	if s.hint != "" {
		rows[0] = page.Fit(page.Paint(draw.Yellow, printable.Line(s.hint)))
	}
	if s.dialog() != nil {
		return rows
	}
	_, matches := s.completions()
	for _, match := range matches[:min(len(matches), maxCompletionRows)] {
		rows = append(rows, page.Fit(match.label))
	}
	return rows
}

// status puts what matters to safety first, where a narrow terminal keeps it.
func (s *Screen) status() string {
	page, session := s.feed.Page, s.chat.session()
	parts := []string{page.Paint(draw.Cyan, string(session.Mode()))}
	if session.Exposure() != "" {
		parts = append(parts, page.Paint(draw.Yellow, "exposed"))
	}
	if jobs := jobsInWords(session); jobs != "" {
		parts = append(parts, page.Paint(draw.Green, jobs))
	}
	if left := contextInWords(session); left != "" {
		parts = append(parts, page.Paint(draw.Faint, "context "+left))
	}
	if usage := session.Usage(); usage.Turns > 0 {
		parts = append(parts, page.Paint(draw.Faint, spentInWords(usage)))
	}
	parts = append(parts, page.Paint(draw.Faint, printable.Line(session.Model())))
	return page.Fit(strings.Join(parts, page.Paint(draw.Faint, " · ")))
}
