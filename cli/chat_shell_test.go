//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine/scripted"
)

func (s *studio) has(name string) bool {
	_, err := os.Stat(filepath.Join(s.project, name))
	return err == nil
}

func TestATypedBangRunsAsTheUserAndItsOutputIsMaterial(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	s := newStudio(t, "", scripted.Say("I see it.")).console()
	leave := s.chat()
	s.types(`!echo made > sources/new.md; printf 'out-%s \033[2J a-dummy-key\n' $((6*7)); exit 3` + "\r")
	s.sees(`out-42 \x1b[2J`, "exit status 3")
	s.types("!seq 1 100000\r")
	s.sees("bytes are left out", "99999", "exit status 0")
	s.types("!echo wait-$((2*4)); sleep 600\r")
	s.sees("wait-8")
	s.types(keyEsc)
	s.sees("interrupted")
	s.types("explain\r")
	s.sees("I see it.")
	leave()
	s.contains(s.shown.String(), "exposed")
	told := s.lastRequest().Text()
	s.contains(told, "out-42", "exit status 3", "\n100000\n", "wait-8", "explain")
	s.lacks(told, "a-dummy-key", "\n50000\n")
	if words := s.usersWords(); !s.has("sources/new.md") || len(words) != 1 || words[0] != "explain" {
		t.Errorf("the file was made: %t; the user's words: %q", s.has("sources/new.md"), words)
	}
	listed, _ := s.command(0, "", "runs", "list")
	s.contains(listed, "  explain\n")
}

func TestOnlyATypedBangRunsACommand(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	s := newStudio(t, "", scripted.Say("!touch ran\nOne."), scripted.Say("Two."), scripted.Say("Three."), scripted.Say("Four."), scripted.Say("Five.")).console()
	s.put(".claude/commands/go.md", "!touch ran\n")
	exits := s.spawn(s.tty, "chat", "!touch ran")
	s.sees("Only a ! that you type", "One.")
	s.types("/go\r")
	s.sees("Two.")
	s.types(pasted("!touch ran") + "\r")
	s.sees("Three.")
	s.types("/exit\r")
	exits(0)

	exits = s.spawn(s.tty, "chat", "--continue")
	s.sees("Resumed")
	s.types("\x1b[A\r")
	s.sees("Only a ! that you type", "Four.")
	s.types("/exit\r")
	exits(0)
	s.spawn(strings.NewReader("!touch ran\n"), "chat", "--continue")(0)
	if s.sees("Five."); s.has("ran") {
		t.Error("a ! that the user did not type ran its command")
	}
}

func TestUpRecallsEarlierChats(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	s := newStudio(t, "", scripted.Say("One."), scripted.Say("Two."), scripted.Say("Three.")).console()
	s.command(0, "", "run", "the oldest, with a-dummy-key")
	s.command(0, "piped text", "run", "the newer")
	leave := s.chat()
	s.types("\x1b[A\x1b[A\x1b[A!\r")
	s.until("the request", &s.shown, func() bool { return len(s.model.Requests()) == 3 })
	leave()
	s.contains(s.lastRequest().Text(), "the oldest, with [redacted:", "]!")
}

func TestReloadAsksForTrustAndKeepsTheRun(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	outside := t.TempDir()
	if err := os.WriteFile(filepath.Join(outside, "far.md"), []byte("from afar\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	read := scripted.Use("Read", `{"file_path":"`+outside+`/far.md"}`)
	s := newStudio(t, "", scripted.Say("Hello."), read, scripted.Say("Refused."), read, scripted.Say("Got it.")).console()
	leave := s.chat()
	s.types("remember this\r")
	s.sees("Hello.")

	s.put("agent.yaml", "name: tutor\nnoSuchKey: 1\n")
	s.types("/reload\r")
	s.sees("nothing was reloaded", "noSuchKey")
	s.put("agent.yaml", "name: tutor\nengine: api\nextraReadableDirs: ["+outside+"]\n")
	s.put("AGENTS.md", "Answer in verse.\n")
	s.types("/reload\r")
	s.sees("Trust this folder", asksForYes)
	s.types("n\r")
	s.sees("nothing was reloaded", "not trusted")
	s.types("read\r")
	s.sees("Refused.")
	s.lacks(s.model.Text(), "from afar")

	s.types("/reload\r")
	s.sees("Trust this folder", asksForYes)
	s.types("y\r")
	s.sees("The conversation goes on.")
	s.types("again\r")
	s.sees("Got it.")
	leave()
	s.contains(s.lastRequest().Text(), "remember this", "from afar", "Answer in verse.")
}

func TestChatOffersToWriteAnAgentFile(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	s := newStudio(t, "").console()
	top := s.project
	s.put(".git/HEAD", "ref: refs/heads/main\n")
	file := filepath.Join(top, "agent.yaml")
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	s.project = filepath.Join(top, "sources")
	for _, answer := range []string{"n\n", "y\n"} {
		exits := s.spawn(s.tty, "chat")
		s.sees("has no agent file", "[y/N]")
		if s.types(answer); answer == "y\n" {
			s.sees("Trust this folder")
			s.types("n\n")
		}
		exits(2)
		if _, err := os.Stat(file); (err == nil) != (answer == "y\n") {
			t.Errorf("after %q: %v", answer, err)
		}
	}
}
