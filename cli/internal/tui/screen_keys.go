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
	switch key.String() {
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
		s.history.add(s.draft.String())
		s.draft.set("")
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
		if matches := s.completions(); len(matches) > 0 {
			s.draft.set("/" + matches[0].Name + " ")
		}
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
	if at := s.draft.cursor; at > 0 && s.draft.text[at-1] == '\\' {
		s.draft.text[at-1] = '\n'
		return
	}
	line := strings.TrimSpace(s.draft.String())
	s.draft.set("")
	s.history.add(line)
	if strings.EqualFold(line, "/exit") {
		s.leave() // without waiting for the agent
	} else if line != "" || s.cancel == nil {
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

// completions returns the commands that the draft is the start of.
func (s *Screen) completions() (matches []corral.Command) {
	if s.draft.empty() || s.draft.text[0] != '/' || len(s.draft.text) > maxName {
		return nil
	}
	typed := strings.ToLower(string(s.draft.text[1:]))
	for _, command := range s.chat.commands() {
		if strings.HasPrefix(strings.ToLower(command.Name), typed) {
			matches = append(matches, command)
		}
	}
	return matches
}
