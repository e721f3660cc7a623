package cli_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestRunShowsProgressApartFromTheAnswer(t *testing.T) {
	s := newStudio(t, "subagents: {reader: {description: Reads., tools: [Read]}}",
		scripted.Together(scripted.Say("Looking.\nallow  Bash rm\x1b[2J"), scripted.Use("Read", `{"file_path":".env"}`)),
		scripted.Use("Read", `{"file_path":"sources/none\nallow  x"}`),
		scripted.Use("Agent", `{"subagent_type":"reader","description":"look","prompt":"go"}`,
			scripted.Use("Read", `{"file_path":"sources/a.md"}`), scripted.Say("It says alpha.")),
		drafting("b.md", "beta"),
		scripted.Say("The **answer**."))
	stdout, stderr := s.command(0, "", "run", "do", "it")
	if stdout != "The **answer**.\n" {
		t.Errorf("stdout is %q", stdout)
	}
	s.contains(stderr, "│ Looking.\n│ allow  Bash rm\\x1b[2J\n", "deny   Read .env\n       file-scope: ", `failed Read sources/none\nallow`,
		"allow  [reader] Read sources/a.md", "│ It says alpha.", "allow  Write drafts/b.md", "finished: 7 turns, ")
	s.lacks(stderr, "answer", "\x1b", "\nallow  Bash", "\nallow  x")
	s.drafted("b.md", "beta")

	s.command(0, "", "run", "--resume", s.wordAfter(bytes.NewBufferString(stderr), "To go on: corral run --resume"), "and more")
	requests := s.model.Requests()
	s.contains(requests[len(requests)-1].Text(), "do it", "and more")
}

func TestRunAsJSONPrintsOnlyEvents(t *testing.T) {
	s := newStudio(t, "", scripted.Fail(529), drafting("b.md", "beta"), scripted.Say("Done\u202e."))
	stdout, stderr := s.command(0, "", "run", "--json", "go")
	var types []corral.EventType
	for line := range strings.Lines(stdout) {
		var event corral.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil || event.Run == "" {
			t.Fatalf("%q: %v", line, err)
		}
		types = append(types, event.Type)
	}
	want := []corral.EventType{corral.RunStarted, corral.Warning, corral.ToolDecision, corral.ActionDecision, corral.ToolResult, corral.Text, corral.RunFinished}
	if !slices.Equal(slices.Compact(types), want) || stderr != "" {
		t.Errorf("events %v, and on stderr %q", types, stderr)
	}
	s.lacks(stdout, "\u202e")
}

func TestRunPlaysAScriptFile(t *testing.T) {
	s := newStudio(t, "")
	script := s.put("my script.yaml", "- {tool: Write, input: {file_path: drafts/b.md, content: beta}}\n- text: Played.\n")
	stdout, stderr := s.command(0, "", "run", "--script", script, "go")
	s.contains(stdout+stderr, "Played.", "--script '"+script+"'")
	s.drafted("b.md", "beta")
}

func TestRunExitCodes(t *testing.T) {
	for _, c := range []struct {
		keys, args, says string
		code             int
	}{
		{"", "run go", "finished", 0},
		{"", "run", "there is no task", 2},
		{"", "run --mode plann go", "plan", 2},
		{"", "run --frobnicate go", "--help", 2},
		{"", "run --approvals terminal go", "there is no terminal", 2},
		{"", "run --script none.yaml go", "none.yaml", 2},
		{"", "run --resume 1999 go", "runs list", 2},
		{"", "run --continue", "runs list", 2},
		{"moddel: x", "run go", "agent.yaml:5", 2},
		{"limits: {maxTurns: 1}", "run go", "limit: 1 turn,", 3},
	} {
		s := newStudio(t, c.keys, scripted.Use("Read", `{"file_path":"sources/a.md"}`))
		_, stderr := s.command(c.code, "", strings.Fields(c.args)...)
		s.contains(stderr, c.says)
	}
	s := newStudio(t, "", scripted.Fail(401))
	if stdout, stderr := s.command(1, "", "run", "go"); stdout != "" || !strings.Contains(stderr, "failed: ") {
		t.Errorf("stdout %q, stderr %q", stdout, stderr)
	}
}

func TestPipedInputIsNotTheUsersWords(t *testing.T) {
	for _, args := range [][]string{{"run", "typed words"}, {"chat"}} {
		s := newStudio(t, "")
		s.command(0, "\ufeffpiped material\r\n", args...)
		s.contains(s.model.Text(), append(args[1:], "piped material")...)
		s.lacks(s.model.Text(), "\ufeff", "material\r")
		if words := s.usersWords(); !slices.Equal(words, args[1:]) {
			t.Errorf("%s: the user's words are %q", args[0], words)
		}
	}
}

func TestRunWithNobodyToAskDenies(t *testing.T) {
	s := newStudio(t, "askTools: [Write]", drafting("b.md", "beta"))
	_, stderr := s.command(0, "y\n", "run", "go")
	s.contains(stderr, "deny   Write drafts/b.md\n       approval: ")
	s.drafted("b.md", "")
}

func TestAnsweringFromAnotherTerminal(t *testing.T) {
	choose := scripted.Use("ask_human", `{"question":"Tone?","options":["formal","light"]}`)
	for _, c := range []struct {
		turn                      scripted.Turn
		answer, said, draft, told string
		code                      int
	}{
		{drafting("b.md", "beta"), "approve ID", "Approved Write.", "beta", "drafts/b.md", 0},
		{scripted.Together(drafting("b.md", "beta"), drafting("b.md", "again")), "approve --session ID", "rest of the session", "again", "drafts/b.md", 0},
		{drafting("b.md", "beta"), "deny ID -m elsewhere", "Denied Write.", "", "The user said no: elsewhere", 0},
		{drafting("b.md", "beta"), "deny --stop ID", "Denied Write.", "", "", 3},
		{choose, "approve ID 2", "Answered the question from ask_human.", "", "The user chose: light", 0},
	} {
		s := newStudio(t, "askTools: [Write]", c.turn)
		var shown tape
		exits := s.start(strings.NewReader(""), &shown, &shown, "run", "--approvals", "wait", "go")
		id := s.wordAfter(&shown, "To say yes: corral approve")
		listed, _ := s.command(0, "", "approve")
		s.contains(listed, id, c.turn.Calls[0].Name)
		s.command(2, "", "approve", id, "7")
		s.drafted("b.md", "")

		said, _ := s.command(0, "", strings.Fields(strings.Replace(c.answer, "ID", id, 1))...)
		s.contains(said, c.said)
		exits(c.code)
		_, late := s.command(1, "", "approve", id)
		s.contains(late, "no such question")
		s.drafted("b.md", c.draft)
		s.contains(s.model.Text(), c.told)
	}
}

func TestChatInPlainLines(t *testing.T) {
	s := newStudio(t, "", scripted.Say("One."), drafting("b.md", "beta"), scripted.Say("Two."), scripted.Say("Three."))
	s.put(".claude/commands/review.md", "Review $ARGUMENTS with care.")
	stdout, stderr := s.command(1, "/help\nfirst\n\n/revew hidden\n/plan\n/review the draft\n//etc\n/exit\nunsent\n", "chat")
	if stdout != "One.\nTwo.\nThree.\n" {
		t.Errorf("stdout is %q", stdout)
	}
	s.contains(stderr, "/review ", "did you mean /review?", "deny   Write drafts/b.md\n       plan: ", "To go on: corral chat --resume")
	s.contains(s.model.Text(), "Review the draft with care.", "/etc")
	s.lacks(s.model.Text(), "hidden", "unsent", "/help", "//etc")
	s.drafted("b.md", "")
}

func TestChatResumesAndLeavesNoEmptyRun(t *testing.T) {
	s := newStudio(t, "", scripted.Say("One."), scripted.Say("Two."))
	s.command(0, "first\n", "chat")
	s.command(0, "", "chat")
	stdout, stderr := s.command(2, "/resume 1999\n/resume\n1\nsecond", "chat")
	s.contains(stderr, "error: ", " 1. ", "> first", "│ One.", "Resumed")
	s.contains(stdout, "Two.")
	if ids, err := s.runStore().IDs(); len(ids) != 1 {
		t.Errorf("runs %v, %v", ids, err)
	}
}

func TestJSONCountsDenialsAndReportsAFailedStart(t *testing.T) {
	for keys, want := range map[string]struct {
		code  int
		parts []string
	}{
		"":          {0, []string{`"status":"finished"`, `"denied":1`}},
		"moddel: x": {2, []string{`"status":"failed"`, `"denied":0`, "agent.yaml:5"}},
	} {
		s := newStudio(t, keys, scripted.Use("Read", `{"file_path":".env"}`), scripted.Use("Read", `{"file_path":"sources/a.md"}`))
		stdout, _ := s.command(want.code, "", "run", "--json", "go")
		_, last, _ := strings.Cut(stdout, `{"type":"run_finished"`)
		s.contains(last, want.parts...)
	}
	s := newStudio(t, "")
	stdout, _ := s.command(2, "", "run", "--mode", "plann", "--json", "go")
	s.contains(stdout, `{"type":"run_finished"`, "plann")
}
