package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
)

// settle is how long a question is in view, and the keyboard still, before a key can answer it.
const settle = 500 * time.Millisecond

// dialog is a question on the screen, or waiting for its turn there.
type dialog struct {
	question corral.Question
	gone     <-chan struct{}
	reply    chan corral.Answer

	shown   time.Time // zero while it waits
	focused bool      // keys go to the answer, and not to the draft
	answer  editor

	body   []string
	width  int  // that body was laid out for
	top    int  // the first row of body in view
	room   int  // how many are in view
	paged  bool // on the alternate screen: a tall frame would leave pieces in the scrollback when resized
	unseen bool
	warned bool // of unseen rows
}

// Approve is the Approver of the chat's sessions.
func (s *Screen) Approve(ctx context.Context, question corral.Question) (corral.Answer, error) {
	d := &dialog{question: question, gone: ctx.Done(), reply: make(chan corral.Answer, 1), unseen: true}
	s.program.Send(d)
	select {
	case answer := <-d.reply:
		answer.By = UserName() + ", in the chat"
		return answer, nil
	case <-ctx.Done():
		return corral.Answer{}, ctx.Err()
	}
}

// dialog returns the question in view, if any.
func (s *Screen) dialog() *dialog {
	if len(s.dialogs) == 0 || s.dialogs[0].shown.IsZero() {
		return nil
	}
	return s.dialogs[0]
}

func (d *dialog) closed() bool {
	select {
	case <-d.gone:
		return true
	default:
		return false
	}
}

// tendDialogs drops closed questions, and brings the next into view once all that led to it is printed.
func (s *Screen) tendDialogs() (ring tea.Cmd) {
	if s.dialogs = slices.DeleteFunc(s.dialogs, (*dialog).closed); len(s.dialogs) == 0 {
		return nil
	}
	d := s.dialogs[0]
	if d.shown.IsZero() {
		if s.printing || len(s.outbox) > 0 {
			return nil
		}
		d.shown, ring = time.Now(), tea.Raw(bell)
	}
	// Someone with a draft may only be pausing in a sentence, so they must come over with Tab.
	if s.draft.empty() && time.Since(d.shown) > settle && time.Since(s.lastKey) > settle {
		d.focused = true
	}
	s.layOut(d)
	return ring
}

func (s *Screen) layOut(d *dialog) {
	page := s.feed.Page
	if d.width != page.Width {
		d.body, d.width = questionRows(page, d.question), page.Width
	}
	// A blank row, the title, the position, the input and the status line take five.
	around := 5 + len(choiceRows(page, d.question))
	d.paged = d.paged || around-1+len(d.body) > s.frameLimit() // one that fits needs no position
	d.room = min(max(s.height-around, 1), len(d.body))
	d.top = max(min(d.top, len(d.body)-d.room), 0)
	d.unseen = d.unseen && d.top+d.room < len(d.body)
}

// pressInDialog reports whether the key was for the question.
func (s *Screen) pressInDialog(d *dialog, key tea.KeyPressMsg) bool {
	name := key.String()
	if by, scrolls := map[string]int{"up": -1, "down": 1, "pgup": -d.room, "pgdown": d.room}[name]; scrolls {
		d.top += by
		return true
	}
	switch {
	case name == "tab":
		d.focused = time.Since(d.shown) > settle
	case !d.focused:
		return false
	case name == "enter":
		s.answer(d)
	case name == "ctrl+d" && d.answer.empty():
		s.leave()
	default:
		d.answer.press(key)
	}
	return true
}

func (s *Screen) answer(d *dialog) {
	answer, understood := parseAnswer(d.question, d.answer.String())
	switch agreed := answer.Reply == corral.Yes || answer.Reply == corral.YesForSession; {
	case !understood:
		s.hint = notUnderstood(d.answer.String())
		if IsSpanishS(d.answer.String()) {
			d.answer.clear()
		}
	case agreed && d.unseen && !d.warned:
		s.hint, d.warned = "You have not seen it all. PgDn shows more; Enter agrees to all of it.", true
	default:
		if d.question.Tool == planTool {
			s.print(speechSection, d.body) // to look back on while it is carried out, or changed
		}
		d.reply <- answer
		s.dialogs = s.dialogs[1:]
	}
}

// rows shows the question, down to just above the input.
func (d *dialog) rows(page draw.Page, drafting bool) []string {
	rows := append([]string{titleRow(page, d.question)}, d.body[d.top:d.top+d.room]...)
	if d.room < len(d.body) {
		position := fmt.Sprintf("Lines %d-%d of %d. ↑ ↓ PgUp PgDn scroll.", d.top+1, d.top+d.room, len(d.body))
		rows = append(rows, page.Fit(page.Paint(draw.Yellow, position)))
	}
	switch {
	case d.focused:
		return append(rows, choiceRows(page, d.question)...)
	case drafting:
		return append(rows, page.Fit(page.Paint(draw.Bold, "Tab")+" goes to the question. Your draft is kept."))
	}
	return append(rows, make([]string, len(choiceRows(page, d.question)))...)
}
