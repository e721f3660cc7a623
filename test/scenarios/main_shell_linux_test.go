package scenarios

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

func bash(command string) scripted.Turn {
	return scripted.Use("Bash", fmt.Sprintf(`{"command":%q}`, command))
}

// newMainShellStage gives the main agent and a builder a shell. The whole project is writable.
func newMainShellStage(t *testing.T, turns ...scripted.Turn) *stage {
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	s := newStage(t, turns...)
	s.spec.ExtraWritableDirs, s.spec.Shell.MainAgent = []string{"."}, true
	s.spec.Subagents = map[string]corral.Subagent{"builder": {Description: "Builds.", Tools: []string{"Bash"}}}
	return s
}

// results returns the text of each result of a tool, in order.
func (o outcome) results(tool string) (texts []string) {
	for _, event := range o.of(corral.ToolResult) {
		if event.Tool == tool {
			texts = append(texts, strings.TrimSpace(event.Text))
		}
	}
	return texts
}

func TestOnlyMainAgentGivesTheMainAgentAShell(t *testing.T) {
	for _, c := range []struct {
		key     bool
		tools   []string
		verdict string
	}{
		{true, nil, "allow"}, {true, []string{"Bash"}, "allow"}, {true, []string{"*"}, "allow"}, {true, []string{"Read"}, "subagent-bash"},
		{false, nil, "subagent-bash"}, {false, []string{"Bash"}, "subagent-bash"}, {false, []string{"*"}, "subagent-bash"},
	} {
		s := newMainShellStage(t, bash("echo ran > ran.txt"))
		s.spec.Shell.MainAgent, s.spec.Tools = c.key, c.tools
		what := fmt.Sprint(c.key, c.tools)
		same(t, what, s.run("go").verdicts(), c.verdict)
		same(t, what+" ran", s.read("ran.txt") != "", c.verdict == "allow")
	}
}

func TestTheMainAgentsFolderAndVariablesLast(t *testing.T) {
	show := bash(`echo "${PWD##*/}|${TIDE-none}|${TERM-none}|${LOCAL-none}"`)
	s := newMainShellStage(t,
		bash(`mkdir "it's"; cd "it's"; export TIDE=$'high\n$(x)'; LOCAL=1; unset TERM; exit 3`), show,
		delegate("builder", "look", bash(`test -d "it's" && echo "${TIDE-none}"; cd /; export TIDE=low`)), show,
		bash(`rmdir "$PWD"`), bash("touch wrong-folder"), bash("ls wrong-folder; echo $TIDE"))
	got := s.run("go").results("Bash")
	same(t, "the next command", got[1], "it's|high\n$(x)|none|none")
	same(t, "a subagent's", got[2], "none")
	same(t, "after the subagent", got[3], got[1])
	holds(t, got[5], "did not run", "no longer exists")
	holds(t, got[6], "No such file", "high $(x)")
}

func TestTheMainAgentLearnsWhatAnInterruptedSubagentChanged(t *testing.T) {
	s := newShellStage(t, "echo a > made.txt", "echo waiting; sleep 600")
	session := s.start()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for event := range session.Send(ctx, "go") { //nolint:errcheck // the test looks at what the run leaves behind
		if event.Type == corral.ToolOutput && strings.Contains(event.Text, "waiting") {
			cancel()
		}
	}
	send(t.Context(), session, "what now?")
	requests := s.model.Requests()
	holds(t, requests[len(requests)-1].Text(), "what now?", "[Changed: made.txt]")
}

func TestAResumedRunKeepsItsFolderAndSaysWhatItLost(t *testing.T) {
	s := newMainShellStage(t, bash("cd drafts; export TIDE=high"), scripted.Say("Moved."), bash(`echo "${PWD##*/}|${TIDE-none}"`), bash("true"))
	s.run("go")
	s.session.Continue = true
	got := s.run("go on").results("Bash")
	holds(t, got[0], "drafts|none", "was resumed")
	lacks(t, got[1], "was resumed")
}

func TestAReadOnlyVariableCanBeExported(t *testing.T) {
	got := newMainShellStage(t, bash("export UID"), bash("printenv UID")).run("go").results("Bash")
	same(t, "the next command", got[1], fmt.Sprint(os.Getuid()))
}

func TestTheModelIsToldWhenACdDidNotLast(t *testing.T) {
	got := newMainShellStage(t, bash("cd drafts; trap true EXIT"), bash("test -d drafts && echo top")).run("go").results("Bash")
	holds(t, got[0], "did not last", "starts in the project folder")
	same(t, "the next command", got[1], "top")
}

func TestNoVariableIsOnTheDiskWhileCommandsRun(t *testing.T) {
	const secret = "s3cr3t-value-of-the-token"
	s := newMainShellStage(t, bash("export COPY=$TOKEN"), job("echo ${#COPY} >/tmp/up; sleep 600"), bash(until("grep . /tmp/up 2>/dev/null")))
	s.spec.Shell.Env, s.session.Secrets = []string{"TOKEN"}, map[string]string{"TOKEN": secret}
	same(t, "the length of the job's copy", send(t.Context(), s.start(), "go").results("Bash")[2], fmt.Sprint(len(secret)))
	files, _ := filepath.Glob(filepath.Join(s.home, "agents", "*", "shell", "*", "session-*", "state-*", "*"))
	if len(files) == 0 {
		t.Fatal("the job has no startup script")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		s.must(err)
		lacks(t, string(text), secret)
	}
}

func TestTheWorkingDirectoryOfADeletedRunIsRemoved(t *testing.T) {
	s := newMainShellStage(t, bash("cd drafts"))
	s.run("go")
	kept, _ := filepath.Glob(filepath.Join(s.home, "agents", "*", "shell", "*", "directories", "*"))
	same(t, "the saved directories", len(kept), 1)
	deleted, longAgo := filepath.Join(filepath.Dir(kept[0]), "deleted"), time.Now().AddDate(-1, 0, 0)
	s.must(os.WriteFile(deleted, []byte("/"), 0o600))
	s.must(os.Chtimes(deleted, longAgo, longAgo))
	s.must(os.Chtimes(kept[0], longAgo, longAgo))
	s.start()
	left, _ := filepath.Glob(filepath.Join(filepath.Dir(deleted), "*"))
	same(t, "what is left", fmt.Sprint(left), fmt.Sprint(kept))
}

func TestAServerInAJobIsReachedByTheAddressThatItPrints(t *testing.T) {
	testneed.Program(t, "python3")
	testneed.Program(t, "curl")
	s := newMainShellStage(t, job("python3 -m http.server 8123"), bash(until("curl -s 127.0.0.1:8123 >/dev/null")+"; curl -sS 0.0.0.0:8123/drafts/a.md"))
	holds(t, s.run("go").results("Bash")[1], "one\ntwo")
}
