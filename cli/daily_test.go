//go:build unix

package cli_test

import (
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine/scripted"
)

func TestChatTakesAFirstMessageAndFoldsAPaste(t *testing.T) {
	s := newStudio(t, "", scripted.Say("First done."), scripted.Say("Second done.")).console()
	exits := s.spawn(s.tty, "chat", "fix", "it")
	s.sees("> fix it", "First done.")
	log := strings.Repeat("a line of the log\n", 40)
	s.types("why? " + pasted(log) + "\r")
	s.sees("why? [40 lines pasted]", "Second done.")
	s.types("/exit\r")
	exits(0)
	s.lacks(s.shown.String(), "of the log")
	s.contains(s.model.Text(), "fix it", "why? "+strings.TrimSpace(log))
}

func TestAOneLineEditFitsTheScreenAndTakesASpanishYes(t *testing.T) {
	t.Setenv("LANG", "es_ES.UTF-8")
	s := newStudio(t, "askTools: [Edit]", scripted.Use("Edit", `{"file_path":"drafts/b.md","old_string":"beta","new_string":"gamma"}`)).console()
	s.put("drafts/b.md", "1\n2\n3\n4\nbeta\n5\n6\n7\n8\n")
	leave := s.chat()
	s.types("go\r")
	s.sees("-beta +gamma", asksForYes)
	s.contains(s.shown.String(), "\a")
	s.lacks(s.shown.String(), "old_string", "\x1b[?1049h")
	s.types("s\r")
	s.sees("sí")
	s.types("sí\r")
	s.sees(scripted.Final)
	leave()
	s.drafted("b.md", "1\n2\n3\n4\ngamma\n5\n6\n7\n8\n")
}

func TestRunStreamsItsAnswerToATerminal(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	s := newStudio(t, "", scripted.Turn{Text: "A whole line.\nHalf of the next one, which goes on and on", Stall: true}).console()
	exits := s.spawn(s.tty, "run", "go")
	s.sees("A whole line.", "Half of")
	s.types("\x03")
	exits(130)
}
