//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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

func TestChatShowsACommandLiveAndKeepsItsWholeOutput(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	gate := filepath.Join(t.TempDir(), "gate")
	command := fmt.Sprintf("seq -f 'row %%g.' 9000; printf 'wait'; echo ing; until test -e %s; do sleep 0.05; done; echo LAST", gate)
	s := newStudio(t, "sandbox: off\nallowedTools: [Bash]\nsubagents: {builder: {description: Builds., tools: [Bash]}}",
		building(command)).console()
	s.resize(80, 40)
	exits := s.spawn(s.tty, "chat", "--agent", "agent.yaml", "go")
	s.sees("allow [builder] Bash", "waiting")
	if err := os.WriteFile(gate, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	s.sees("Ctrl+O shows all", "row 9000. waiting LAST done with status 0", scripted.Final)
	s.until("the pager", &s.shown, func() bool {
		if strings.Contains(s.shown.String(), "\x1b[?1049h") {
			return true
		}
		s.types(keyCtrlO) // it waits for the last rows to be printed
		time.Sleep(time.Second)
		return false
	})
	s.sees("row 1.", "of 9002") // the model got only the start and the end
	s.lacks(s.model.Text(), "row 4500.")
	s.types("q/exit\r")
	exits(0)
}

func TestChatOffersToGoOnAtALimit(t *testing.T) {
	s := newStudio(t, "limits: {maxTurns: 1}", drafting("b.md", "beta"), drafting("c.md", "gamma"), drafting("d.md", "delta")).console()
	leave := s.chat()
	s.types("go\r")
	s.sees("maxTurns", "Press Enter")
	s.drafted("c.md", "")
	s.types("\r")
	s.sees("drafts/c.md", "Press Enter")
	leave()
	s.drafted("c.md", "gamma")
	s.drafted("d.md", "")

	// Each prompt gets its own turns, and an empty line is no prompt.
	piped := newStudio(t, "limits: {maxTurns: 1}", drafting("b.md", "beta"), drafting("c.md", "gamma"), drafting("d.md", "delta"))
	piped.command(3, "one\n\ntwo\n", "chat")
	piped.drafted("c.md", "gamma")
	piped.drafted("d.md", "")
}

// building has the subagent named builder run a command.
func building(command string) scripted.Turn {
	return scripted.Use("Agent", `{"subagent_type":"builder","description":"Build","prompt":"Build."}`, scripted.Use("Bash", fmt.Sprintf(`{"command":%q}`, command)))
}
