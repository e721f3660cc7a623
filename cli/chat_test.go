//go:build unix

package cli_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/internal/engine/scripted"
)

const (
	keyEsc      = "\x1b[27u"
	keyUp       = "\x1b[A"
	keyCtrlO    = "\x0f"
	keyPageDown = "\x1b[6~"
	keyShiftTab = "\x1b[Z"
)

func pasted(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// chat starts a chat, and returns the function that leaves it.
func (c *console) chat() (leave func()) {
	exits := c.spawn(c.tty, "chat")
	c.sees("guided")
	return func() {
		c.Helper()
		c.types("\x15/exit\r")
		c.sees("To go on: corral chat --resume")
		exits(0)
	}
}

func TestChatShowsTheWork(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	var long strings.Builder
	for i := range 100 {
		fmt.Fprintf(&long, "row %d.\n", i)
	}
	s := newStudio(t, "untrusted: {paths: [sources]}",
		scripted.Use("Read", `{"file_path":"sources/a.md"}`),
		scripted.Use("TodoWrite", `{"todos":[{"content":"Draft it","status":"in_progress"}]}`),
		drafting("b.md", `beta\n`),
		scripted.Use("Edit", `{"file_path":"drafts/b.md","old_string":"beta","new_string":"gamma"}`),
		scripted.Say("- **Bold** &#27;]0;x \x1b]0;title\a\n"+long.String())).console()
	leave := s.chat()
	s.resize(60, 20)
	s.types("one\ntwo" + pasted("\r\tthree\r/exit") + "\r")
	s.sees("allow Read sources/a.md", "+beta", "-beta +gamma", `• Bold &#27;]0;x \x1b]0;title\a`, "row 0.", "row 50.", "row 99.")
	s.contains(squeezed(s.shown.String()), "exposed", "claude-", "%left", "$")
	s.sees("[>] Draft it")
	leave()
	s.contains(s.shown.String(), "\x1b[1mBold")
	s.lacks(s.shown.String(), "\x1b]0;title", "\x1b[?1049h", "\x1b[3J")
	s.contains(s.model.Text(), "one\ntwo\n\tthree\n/exit")
}

func TestChatKeysAndCommands(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	s := newStudio(t, "", scripted.Turn{Text: "Thinking aloud\n", Stall: true}, drafting("b.md", "beta"), scripted.Say("Planned."), scripted.Say("Reviewed.")).console()
	s.put(".claude/commands/review.md", "Review $ARGUMENTS with care.")
	leave := s.chat()
	s.types("first\r")
	s.sees("Think") // while the line is still being written
	s.types(keyEsc)
	s.sees("Interrupted.")
	s.types(keyShiftTab + keyShiftTab + keyUp + " again\r")
	s.sees("deny Write drafts/b.md plan:", "Planned.")
	s.types("/nonsense hidden\r")
	s.sees("nothing was sent")
	s.types("/rev\tthe draft\r")
	s.sees("Reviewed.")
	leave()
	s.drafted("b.md", "")
	s.contains(s.model.Text(), "Review the draft with care.")
	s.lacks(s.model.Text(), "hidden")
	if words := s.usersWords(); !slices.Equal(words, []string{"first", "first again", "the draft"}) {
		t.Errorf("the user's words are %q", words)
	}
	if style := regexp.MustCompile(`\x1b\[[0-9;]*[1-9][0-9;]*m`).FindString(s.shown.String()); style != "" {
		t.Errorf("%q in spite of NO_COLOR", style)
	}
}

func TestChatQuestionIgnoresKeysMeantForTheDraft(t *testing.T) {
	typed, turn := make(chan struct{}), drafting("b.md", "beta")
	turn.Before = func() { <-typed }
	s := newStudio(t, "askTools: [Write]", turn, scripted.Say("Second done.")).console()
	leave := s.chat()
	s.types("go\r")
	s.until("the request", &s.shown, func() bool { return len(s.model.Requests()) == 1 })
	s.types("y\rtr")
	s.sees("Next: y")
	close(typed)
	s.sees("Tab goes to the question")
	time.Sleep(700 * time.Millisecond) // a pause in mid-sentence, longer than a question takes to settle
	s.types("y\r")
	s.sees(asksForYes)
	s.types(pasted("y\r"))
	s.sees("paste")
	s.drafted("b.md", "")
	s.types("n not now\r")
	s.sees("Second done.")
	leave()
	s.drafted("b.md", "")
	if words := s.usersWords(); !slices.Equal(words, []string{"go", "y", "try"}) || !strings.Contains(s.model.Text(), "said no: not now") {
		t.Errorf("the user's words are %q", words)
	}
}

func TestChatQuestionScrolls(t *testing.T) {
	content := strings.Repeat(`x\n`, 25) + "ZZZZ"
	s := newStudio(t, "askTools: [Write]", drafting("b.md", content)).console()
	leave := s.chat()
	s.types("go\r")
	s.sees("Lines 1-", asksForYes)
	s.lacks(s.shown.String(), "ZZZZ")
	s.types("y\r")
	s.sees("PgDn shows more")
	s.drafted("b.md", "")
	s.types(strings.Repeat(keyPageDown, 4))
	s.sees("ZZZZ")
	s.types("\r")
	s.sees("The user approved it.", scripted.Final)
	leave()
	s.drafted("b.md", strings.ReplaceAll(content, `\n`, "\n"))
}

func TestChatWarnsBeforeTheFirstMessage(t *testing.T) {
	s := newStudio(t, "allowedTools: [mcp__gone__x]").console()
	exits := s.spawn(s.tty, "chat")
	s.sees("warning:")
	s.types("go\r")
	s.sees(scripted.Final)
	s.types("/exit\r")
	s.sees("To go on")
	exits(0)
	_, plain := s.command(0, "", "chat")
	for _, shown := range []string{s.shown.String(), plain} {
		if strings.Count(shown, "warning:") != 1 {
			t.Errorf("want one warning in:\n%s", shown)
		}
	}
}

func TestChatStartsByAskingForTrust(t *testing.T) {
	s := newStudio(t, "web: {allowedDomains: [go.dev]}").console()
	s.types("y\n")
	s.sees("y")
	exits := s.spawn(s.tty, "chat")
	s.sees("go.dev", "[y/N]")
	s.types("\n")
	s.sees("corral trust")
	exits(2)
	s.command(2, "", "run", "go")

	exits = s.spawn(s.tty, "chat")
	s.sees("[y/N]")
	s.types("y\n")
	s.sees("guided")
	s.types("\x04")
	exits(0)
	s.command(0, "", "run", "go")
}

func TestChatKeepsThePlanAndTheAnswers(t *testing.T) {
	s := newStudio(t, "",
		scripted.Use("ask_human", `{"question":"Tone?","options":["formal","light"]}`),
		scripted.Use("present_plan", `{"plan":"Draft **b** first."}`), drafting("b.md", "beta")).console()
	leave := s.chat()
	s.types("/plan a lesson\r")
	s.sees("allow ask_human Tone?", "declines")
	s.types("2\r")
	s.sees("The user chose: light", asksForYes)
	s.types("y\r")
	s.sees("first.", "The user accepted the plan.", scripted.Final)
	leave()
	s.drafted("b.md", "beta")
}

func TestChatInATerminalOfUnknownSize(t *testing.T) {
	s := newStudio(t, "").console()
	s.resize(0, 0)
	leave := s.chat()
	s.types("go\r")
	s.sees(scripted.Final)
	leave()
}
