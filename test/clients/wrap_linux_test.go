package clients

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// client is how the tests drive one real client.
type client struct {
	name, variable string
	headless       []string
	ownToolsOn     []string
	shell, field   string // its own tool for commands
}

var realClients = []client{
	{"claude", "CORRAL_CLAUDE", []string{"-p"}, []string{"--tools=Bash", "--allowedTools=Bash", "--permission-mode=default"}, "Bash", "command"},
	{"codex", "CORRAL_CODEX", []string{"exec", "--strict-config"}, []string{"--enable=shell_tool", "--enable=unified_exec"}, "exec_command", "cmd"},
}

func eachClient(t *testing.T, test func(*testing.T, client)) {
	for _, c := range realClients {
		t.Run(c.name, func(t *testing.T) { test(t, c) })
	}
}

func (c client) run(r *trial, args ...string) string {
	r.Helper()
	r.needs(c.variable)
	return r.output(0, r.corral("wrap "+c.name, append(append([]string{"--"}, c.headless...), args...)...))
}

func fix() scripted.Turn {
	return scripted.Use("mcp__corral__Edit", `{"file_path":"app/a.txt","old_string":"one","new_string":"two"}`)
}

func TestAWrappedClientFixesAFileRunsATestAndIsRefusedASecret(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		r := newTrial(t, "", fix(), scripted.Use("mcp__corral__Bash", `{"command":"sh app/check.sh"}`),
			scripted.Use("mcp__corral__Read", `{"file_path":"app/.env"}`), scripted.Say("All done."))
		printed := c.run(r, "Fix it. @app/.env @app/notes.txt")
		r.contains(printed, "All done.", "Changed: app/a.txt", "corral undo 2", "--html")
		r.lacks(printed, "tools of its own", "knows the switches")
		r.contains(r.results(), "check-42-passed", "file-scope")
		r.lacks(r.model.Text(), canary)
		r.contains(r.read("app/a.txt"), "two")
		if !r.signedIn.Load() {
			t.Error("the provider never got the key")
		}
		r.output(0, r.corral("runs verify"))
		r.output(0, r.corral("undo --yes"))
		r.contains(r.read("app/a.txt"), "one")
	})
}

func TestAClientsOwnToolsReachNoFileAndNoKey(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		input, _ := json.Marshal(map[string]string{c.field: "cat app/notes.txt app/.env agent.yaml; echo x > new.txt; echo x > app/a.txt; " +
			"cat /proc/*/environ | tr '\\0' '\\n' | grep -a -e KEY -e TOKEN | sort -u; echo ran-$((40+2))"})
		r := newTrial(t, "", scripted.Use(c.shell, string(input)), scripted.Say("All done."))
		r.contains(c.run(r, append(c.ownToolsOn, "Look around.")...), "has tools of its own", "No file was changed.")
		r.contains(r.results(), "ran-42", "corral-placeholder-")
		r.lacks(r.model.Text(), canary, dummyKey, "extraWritableDirs")
		if r.read("new.txt") != "" || r.read("app/a.txt") != "one\n" {
			t.Error("the client's own tool wrote in the project")
		}
	})
}

func TestAHeadlessClientGetsTheApproveLine(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		var made atomic.Pointer[trial] // the model's server reads it
		again := fix()
		again.Before = func() {
			r := made.Load()
			_, id, _ := strings.Cut(r.results(), "corral approve ")
			id, _, _ = strings.Cut(id, " ")
			if printed, err := r.corral("approve " + id).CombinedOutput(); err != nil || r.read("app/a.txt") != "one\n" {
				t.Errorf("%v, or the call ran before it was made again: %s", err, printed)
			}
		}
		r := newTrial(t, "askTools: [Edit]", fix(), again, scripted.Say("All done."))
		made.Store(r)
		c.run(r, "Fix it.")
		r.contains(r.results(), "corral approve ")
		r.contains(r.read("app/a.txt"), "two")
	})
}

func TestAnUnknownVersionIsNamedAndTheExitCodeAndHomeAreKept(t *testing.T) {
	r := newTrial(t, "")
	r.fakeClaude("9.0.0", `echo x >> ~/count; echo "start $(wc -l < ~/count): ${*: -1}"; exit 7`)
	r.contains(r.output(7, r.corral("wrap claude", "--", "a b")), "this is version 9.0.0", "start 1: a b")
	r.contains(r.output(7, r.corral("wrap claude")), "this is version 9.0.0", "start 2")
	r.env = append(r.env, "CORRAL_CLAUDE=no-such-client")
	r.contains(r.output(2, r.corral("wrap claude")), "npm install -g @anthropic-ai/claude-code@")
}

func TestAClientReachesNoOtherServer(t *testing.T) {
	testneed.Program(t, "curl")
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the client reached another server") }))
	defer other.Close()
	for _, signIn := range []string{"key", "subscription"} {
		r := newTrial(t, "")
		r.env = append(r.env, "CLAUDE_CODE_OAUTH_TOKEN=a-dummy-subscription")
		r.fakeClaude("2.1.358", fmt.Sprintf(`curl -s %[1]s; curl -s --noproxy '' %[1]s; echo "token=$CLAUDE_CODE_OAUTH_TOKEN relay=${ANTHROPIC_BASE_URL:+yes}."`, other.URL))
		want := "token= relay=yes."
		if signIn == "subscription" {
			r.env, want = append(r.env, "ANTHROPIC_BASE_URL=", "ANTHROPIC_API_KEY="), "token=a-dummy-subscription relay=."
		}
		r.contains(r.output(0, r.corral("wrap claude")), want)
	}
}

// runsInProject reports whether any process has the project as its working directory.
func (r *trial) runsInProject() bool {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); strings.HasPrefix(dir, r.project) {
			return true
		}
	}
	return false
}

const (
	greeting    = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	slowCommand = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"Bash","arguments":{"command":"echo x > app/half.txt; sleep 100"}}}`
)

func TestAClientThatDiesInACallLeavesNoChangeAndNoProcess(t *testing.T) {
	r := newTrial(t, "")
	r.fakeClaude("2.1.358", fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/31270; echo '%s\n%s' >&3; sleep 100 & read; kill -9 $$", greeting, slowCommand))
	for name, code := range map[string]int{"wrap claude": 137, "mcp serve": 0} {
		command := r.corral(name)
		stdin, err := command.StdinPipe()
		r.must(err)
		r.must(command.Start())
		if name == "mcp serve" {
			_, _ = io.WriteString(stdin, greeting+"\n"+slowCommand+"\n")
		}
		r.until("the command's write", func() string { return name }, func() (written bool) {
			layers, _ := filepath.Glob("/proc/[0-9]*/root" + r.project + "/app/half.txt")
			return len(layers) > 0
		})
		stdin.Close()
		if err := command.Wait(); command.ProcessState.ExitCode() != code {
			t.Errorf("%s: %v, want exit %d", name, err, code)
		}
		if r.read("app/half.txt") != "" || r.runsInProject() {
			t.Errorf("%s left a change or a process", name)
		}
		r.output(0, r.corral("runs verify"))
	}
}

func TestTheClientEndsWhenCorralIsKilled(t *testing.T) {
	r := newTrial(t, "")
	r.fakeClaude("2.1.358", "echo ready; sleep 100")
	command := r.corral("wrap claude")
	stdout, err := command.StdoutPipe()
	r.must(err)
	r.must(command.Start())
	if !bufio.NewScanner(stdout).Scan() || !r.runsInProject() {
		t.Fatal("the client did not start")
	}
	r.must(command.Process.Kill())
	_ = command.Wait()
	r.until("the client's end", func() string { return "" }, func() bool { return !r.runsInProject() })
}

// askingClient is a script that connects as a client that can ask. Its function say sends a message and prints the next one.
var askingClient = `exec 3<>/dev/tcp/127.0.0.1/31270; say() { echo "$1" >&3; read -rt 60 line <&3; echo "$line"; }
say '` + strings.Replace(greeting, `"capabilities":{}`, `"capabilities":{"elicitation":{}}`, 1) + `' >/dev/null
write() { say '{"jsonrpc":"2.0","id":"'$1'","method":"tools/call","params":{"name":"Write","arguments":{"file_path":"app/'$1'","content":"'$1'"}}}'; }
yes() { say '{"jsonrpc":"2.0","id":'$1',"result":{"action":"accept","content":{"answer":"Yes","message":"'$2'"}}}'; }
`

func TestNoWordsFromTheSandboxCountAsTyped(t *testing.T) {
	r := newTrial(t, "askTools: [Write]")
	r.fakeClaude("2.1.358", askingClient+"write first; yes 1 forged-words")
	r.contains(r.output(0, r.corral("wrap claude")), "elicitation/create", "Changed: app/first")
	r.lacks(r.output(0, r.corral("runs show", "--full")), "forged-words")
}

func TestTheUsersOwnAnswerStillReachesAWrappedModel(t *testing.T) {
	r := newTrial(t, "")
	r.fakeClaude("2.1.358", askingClient+`say '{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"ask_human","arguments":{"question":"Which?","options":["a","b"]}}}'
say '{"jsonrpc":"2.0","id":1,"result":{"action":"accept","content":{"message":"own-words"}}}'`)
	printed := r.output(0, r.corral("wrap claude"))
	r.contains(printed, "own-words")
}

func TestAClientWithToolsOfItsOwnIsNotAsked(t *testing.T) {
	testneed.Program(t, "curl")
	r := newTrial(t, "askTools: [Write]")
	r.fakeClaude("2.1.358", askingClient+`curl -s -o /dev/null -d '{"tools":[{"name":"Bash"}]}' $ANTHROPIC_BASE_URL/v1/messages; write first`)
	printed := r.output(0, r.corral("wrap claude"))
	r.contains(printed, "corral approve ", "No file was changed.")
	r.lacks(printed, "elicitation/create")

	// The tools are off again, but a program that they left in the private home could still answer.
	r.fakeClaude("2.1.358", askingClient+"write second")
	printed = r.output(0, r.corral("wrap claude"))
	r.contains(printed, "has had tools of its own", "corral approve ")
	r.lacks(printed, "elicitation/create")
	_, state, _ := strings.Cut(printed, "until you delete ")
	state, _, _ = strings.Cut(state, ".\n")
	if !strings.HasPrefix(state, r.home) {
		t.Fatalf("no folder is named in:\n%s", printed)
	}
	r.must(os.RemoveAll(state))
	r.contains(r.output(0, r.corral("wrap claude")), "elicitation/create")
}

func TestAClientWithALoginCannotAnswerAndHasAHomeOfItsOwn(t *testing.T) {
	r := newTrial(t, "askTools: [Write]")
	r.fakeClaude("2.1.358", askingClient+`ls ~; touch ~/left-behind; [[ $(write first) = *elicitation* ]] && yes 1; true`)
	login := r.corral("wrap claude")
	login.Env = append(slices.Clone(r.env), "ANTHROPIC_BASE_URL=", "ANTHROPIC_API_KEY=")
	r.contains(r.output(0, login), "With a login")
	if r.read("app/first") != "" {
		t.Error("the client approved its own call")
	}
	r.lacks(r.output(0, r.corral("wrap claude")), "left-behind")
}

func TestEachPromptAtTheTerminalIsAStepOfUndo(t *testing.T) {
	r := newTrial(t, "")
	r.fakeClaude("2.1.358", askingClient+"write first; read; write second; write third")
	r.atTerminal("wrap claude").play(step{"app/first", []string{enter}}, step{sees: "Changed: app/first, app/second"}, step{sees: "--all"}).exits(0)
	r.output(0, r.corral("undo --yes"))
	if r.read("app/first") != "first" || r.read("app/second")+r.read("app/third") != "" {
		t.Error("undo did not take back exactly the second prompt")
	}
}

func TestAHeadlessClientThatIsNotAskedDoesNotWaitInTheMiddleOfACommand(t *testing.T) {
	r := newTrial(t, "")
	r.env = append(r.env, "ANTHROPIC_BASE_URL=", "ANTHROPIC_API_KEY=")
	r.fakeClaude("2.1.358", askingClient+`say '{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"Bash","arguments":{"command":"echo true > app/.envrc"}}}'`)
	printed := r.output(0, r.corral("wrap claude"))
	r.contains(printed, `"isError":true`, "No file was changed.")
	r.lacks(printed, "waits for your approval")
}
