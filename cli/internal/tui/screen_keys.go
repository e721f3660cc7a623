package tui

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/corral/corral"
)

const leaveHint = "Press Ctrl+C again to leave."

func (s *Screen) press(key tea.KeyPressMsg) tea.Cmd {
	hint := s.hint
	s.hint, s.lastKey = "", time.Now()
	if s.pager != nil {
		s.pressInPager(key.String())
		return nil
	}
	switch key.String() {
	case "ctrl+o":
		s.openPager()
	case "esc":
		s.interrupt()
	case "ctrl+c":
		s.backOut(hint == leaveHint)
	case "ctrl+z":
		return tea.Suspend
	case "ctrl+l":
		return tea.ClearScreen
	case "shift+tab":
		if err := s.chat.cycleMode(); err != nil {
			s.hint = err.Error()
		}
	default:
		if d := s.dialog(); d == nil || !s.pressInDialog(d, key) {
			s.pressInDraft(key)
		}
	}
	return nil
}

// backOut gives up the nearest thing: the agent's work, the draft, and at last the chat.
func (s *Screen) backOut(warned bool) {
	switch {
	case warned:
		s.leave()
	case s.cancel != nil:
		s.interrupt()
	case !s.draft.empty():
		s.history.add(s.draft.text)
		s.draft.clear()
	default:
		s.hint = leaveHint
	}
}

func (s *Screen) pressInDraft(key tea.KeyPressMsg) {
	switch name := key.String(); {
	case name == "enter":
		s.enter()
	case name == "ctrl+j", name == "shift+enter", name == "alt+enter":
		s.draft.insert("\n")
	case name == "up", name == "ctrl+p":
		s.moveLine(-1)
	case name == "down", name == "ctrl+n":
		s.moveLine(1)
	case name == "tab":
		s.complete()
	case name == "ctrl+d" && s.draft.empty():
		s.leave()
	default:
		s.draft.press(key)
	}
}

func (s *Screen) moveLine(by int) {
	if !s.draft.moveLine(by) {
		s.history.move(&s.draft, by)
	}
}

func (s *Screen) enter() {
	if at := s.draft.cursor; at > 0 && s.draft.text[at-1].text == `\` {
		s.draft.text[at-1].text = "\n"
		return
	}
	line := s.draft.text
	s.draft.clear()
	s.history.add(line)
	if text := strings.TrimSpace(line.String()); strings.EqualFold(text, "/exit") {
		s.leave() // without waiting for the agent
	} else if text != "" || s.cancel == nil {
		s.submit(line)
	}
}

func (s *Screen) paste(text string) {
	s.hint, s.lastKey = "", time.Now()
	field := &s.draft
	if d := s.dialog(); d != nil && d.focused {
		if field = &d.answer; d.question.Kind != corral.Choose && field.empty() {
			s.hint = "A paste cannot answer this. Type the answer."
			return
		}
	}
	if err := field.paste(text); err != nil {
		s.hint = err.Error()
	}
}
