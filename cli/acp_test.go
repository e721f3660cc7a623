//go:build unix

package cli_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// acpEditor is an editor that writes the protocol's JSON itself, so that the SDK is not tested against the SDK.
type acpEditor struct {
	*studio
	input   *io.PipeWriter
	output  *bufio.Reader
	stderr  tape
	exits   func(int)
	session string
	heard   string   // all that the agent has sent
	answers []string // the kind of option to choose for each question, or else a whole outcome
}

type acpMessage struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Options []struct{ OptionID, Kind string }
	}
	Result struct{ SessionID string }
}

func (s *studio) editor(answers ...string) *acpEditor {
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	e := &acpEditor{studio: s, input: input, output: bufio.NewReader(output), answers: answers}
	e.exits = s.start(stdin, stdout, &e.stderr, "acp")
	hangUp := func() { _, _ = input.Close(), output.Close() }
	timer := time.AfterFunc(patience, hangUp)
	s.Cleanup(func() { timer.Stop(); hangUp() })
	e.contains(e.call("initialize", `"protocolVersion":1`), `"protocolVersion":1`, `"loadSession":true`)
	return e
}

func (e *acpEditor) write(line string) {
	if _, err := io.WriteString(e.input, line+"\n"); err != nil {
		e.Fatal(err)
	}
}

func (e *acpEditor) request(method, params string) {
	e.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":"mine","method":%q,"params":{%s}}`, method, params))
}

func (e *acpEditor) next() (message acpMessage, line string) {
	e.Helper()
	line, err := e.output.ReadString('\n')
	if e.heard += line; err != nil || json.Unmarshal([]byte(line), &message) != nil {
		e.Fatalf("no message (%v) after:\n%s%s", err, e.heard, &e.stderr)
	}
	e.session = cmp.Or(message.Result.SessionID, e.session)
	return message, line
}

func (e *acpEditor) question() acpMessage {
	for {
		if message, _ := e.next(); message.Method == "session/request_permission" {
			return message
		}
	}
}

func (e *acpEditor) answer(question acpMessage, outcome string) {
	for _, option := range question.Params.Options {
		if option.Kind == outcome {
			outcome = fmt.Sprintf(`{"outcome":"selected","optionId":%q}`, option.OptionID)
		}
	}
	e.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"outcome":%s}}`, question.ID, outcome))
}

// response answers questions until the request's response comes.
func (e *acpEditor) response() string {
	e.Helper()
	for {
		switch message, line := e.next(); {
		case message.Method == "":
			return line
		case message.Method == "session/request_permission" && len(e.answers) > 0:
			e.answer(message, e.answers[0])
			e.answers = e.answers[1:]
		case message.Method != "session/update" && message.Method != "$/cancel_request":
			e.Fatalf("the editor did not expect %s", line)
		}
	}
}

func (e *acpEditor) call(method, params string) string {
	e.Helper()
	e.request(method, params)
	return e.response()
}

func (e *acpEditor) open(servers string) string {
	return e.call("session/new", fmt.Sprintf(`"cwd":%q,"mcpServers":[%s]`, e.project, servers))
}

func (e *acpEditor) promptWith(blocks string) {
	e.request("session/prompt", fmt.Sprintf(`"sessionId":%q,"prompt":[%s]`, e.session, blocks))
}

func (e *acpEditor) prompt(words string, blocks ...string) string {
	e.Helper()
	e.promptWith(strings.Join(append(blocks, fmt.Sprintf(`{"type":"text","text":%q}`, words)), ","))
	return e.response()
}

func (e *acpEditor) leave() {
	_ = e.input.Close()
	e.exits(0)
}

func TestAnEditorSeesTheWorkAndCanLoadItAgain(t *testing.T) {
	s := newStudio(t, "askTools: [Edit]",
		scripted.Use("TodoWrite", `{"todos":[{"content":"Fix it","status":"in_progress","activeForm":"Fixing"}]}`),
		scripted.Use("Edit", `{"file_path":"drafts/b.md","old_string":"-- one","new_string":"++ two a-dummy-key"}`),
		scripted.Use("Edit", `{"file_path":"drafts/b.md","old_string":"-- one","new_string":"++ two"}`),
		scripted.Use("Read", `{"file_path":"sources/.env"}`), scripted.Say("All done."), scripted.Say("Still here."))
	s.put("drafts/b.md", "top\n-- one\n")
	s.put("sources/.env", "CANARY\n")
	s.put(".claude/commands/fix.md", "Mend $ARGUMENTS\n")
	e := s.editor("allow_once", "allow_once")
	e.contains(e.open(""), `"currentModeId":"guided"`)
	e.contains(e.prompt("/fix the draft"), "end_turn")
	e.contains(e.heard, `"name":"fix"`, `"sessionUpdate":"plan"`, "Fix it", `"kind":"edit"`, `"path":"`+s.project+`/drafts/b.md"`,
		`"oldText":"top\n-- one\n"`, `"newText":"top\n++ two\n"`, `"status":"failed"`, "file-scope", "agent_message_chunk")
	e.lacks(e.heard, "CANARY", "a-dummy-key")
	e.leave()
	s.drafted("b.md", "top\n++ two\n")
	s.contains(s.model.Text(), "Mend the draft")

	again := s.editor()
	again.contains(again.call("session/list", fmt.Sprintf(`"cwd":%q`, s.project)), e.session)
	again.session = e.session
	again.contains(again.call("session/load", fmt.Sprintf(`"sessionId":%q,"cwd":%q,"mcpServers":[]`, e.session, s.project)), "modes")
	again.contains(again.heard, "user_message_chunk", "the draft", "Edit drafts/b.md", "All done.")
	again.contains(again.prompt("more"), "end_turn")
	again.leave()
	s.contains(s.lastRequest().Text(), "Mend the draft", "more")
	s.command(0, "", "undo", "--yes")
	s.drafted("b.md", "top\n-- one\n")
}

func TestOnlyAnEditorsYesApprovesACall(t *testing.T) {
	for answer, want := range map[string]string{
		"allow_once": "beta", "allow_always": "beta", "reject_once": "", `{"outcome":"cancelled"}`: "",
		`{"outcome":"selected","optionId":"made up"}`: "", `{"outcome":"odd","optionId":"0"}`: "", `{}`: "", `7`: "",
	} {
		e := newStudio(t, "askTools: [Write]", drafting("b.md", "beta")).editor(answer)
		e.open("")
		e.contains(e.prompt("go"), "stopReason")
		e.leave()
		e.drafted("b.md", want)
	}
}

func TestACallThatTheEditorCancelledIgnoresALateYes(t *testing.T) {
	e := newStudio(t, "askTools: [Write]", drafting("b.md", "beta")).editor()
	e.open("")
	e.promptWith(`{"type":"text","text":"go"}`)
	question := e.question()
	e.write(fmt.Sprintf(`{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":%q}}`, e.session))
	e.contains(e.response(), `"stopReason":"cancelled"`)
	e.answer(question, "allow_once")
	e.leave()
	e.drafted("b.md", "")
}

func TestAnEditorChangesTheModeWithinBounds(t *testing.T) {
	e := newStudio(t, "", drafting("b.md", "beta"), scripted.Use("present_plan", `{"plan":"Write it."}`), drafting("c.md", "gamma")).editor("allow_once")
	e.open("")
	e.contains(e.call("session/set_mode", fmt.Sprintf(`"sessionId":%q,"modeId":"autonomous"`, e.session)), "not one of")
	e.lacks(e.call("session/set_mode", fmt.Sprintf(`"sessionId":%q,"modeId":"plan"`, e.session)), "error")
	e.prompt("go")
	e.leave()
	e.contains(e.heard, "Write it.", "current_mode_update")
	e.drafted("b.md", "")
	e.drafted("c.md", "gamma")
}

func TestAnEditorIsAskedToTrustTheFolderAndItsOwnServers(t *testing.T) {
	var contacts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		contacts.Add(1)
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer server.Close()
	named := fmt.Sprintf(`{"type":"http","name":"notes","url":%q,"headers":[{"name":"X-Api-Key","value":"the-servers-own-key"}]}`, server.URL)
	s := newStudio(t, "extraReadableDirs: ["+t.TempDir()+"]", scripted.Say("One."), scripted.Say("Two."))
	e := s.editor("reject_once", "allow_once", "reject_once", "allow_once")
	e.open(named)
	e.contains(e.prompt("go"), "not trusted")
	if len(s.model.Requests()) > 0 {
		t.Error("the model was asked before the folder was trusted")
	}
	e.contains(e.prompt("go"), "end_turn")
	if e.contains(e.heard, "server notes of the client is off"); contacts.Load() > 0 {
		t.Error("the editor's server was used without trust")
	}
	e.open(named)
	e.contains(e.prompt("the key is the-servers-own-key"), "end_turn")
	if e.leave(); contacts.Load() == 0 {
		t.Error("the trusted server was not used")
	}
	s.lacks(s.model.Text(), "the-servers-own-key")
}

func TestWhatAnEditorAttachesIsMaterial(t *testing.T) {
	s := newStudio(t, "")
	link := func(path string) string {
		return fmt.Sprintf(`{"type":"resource_link","name":"x","uri":"file://%s"}`, path)
	}
	embedded := func(path, text string) string {
		return fmt.Sprintf(`{"type":"resource","resource":{"uri":"file://%s#L1:2","text":%q}}`, path, text)
	}
	denied := s.put("sources/.env", "CANARY\n")
	s.put("sources/my notes.md", "bravo\n")
	e := s.editor()
	e.open("")
	e.contains(e.prompt("look", link(denied)), "nothing was sent")
	e.contains(e.prompt("look", embedded(denied, "CANARY")), "nothing was sent")
	e.contains(e.prompt("look", link(s.project+"/sources/my%20notes.md"), embedded(s.project+"/sources/a.md", "not saved yet")), "end_turn")
	e.leave()
	s.contains(s.model.Text(), "bravo", "not saved yet")
	s.lacks(s.model.Text(), "CANARY")
	if words := s.usersWords(); len(words) != 1 || words[0] != "look" {
		t.Errorf("the user's words: %q", words)
	}
}

func TestOnlyADenialStopsTheEditorsCopyOfAFile(t *testing.T) {
	s := newStudio(t, "")
	embedded := func(path string) string {
		return fmt.Sprintf(`{"type":"resource","resource":{"uri":"file://%s","text":"from the editor"}}`, path)
	}
	e := s.editor()
	e.open("")
	e.contains(e.prompt("look", embedded(s.project+"/sources/.env.local")), "nothing was sent") // it is not saved yet
	s.lacks(s.model.Text(), "from the editor")
	e.contains(e.prompt("look", embedded(s.put("sources/crash.log", "a\x00\x00\x00b"))), "end_turn")
	s.contains(s.model.Text(), "from the editor")
	e.leave()
}

func TestAnEditorGetsNoImageToLoadFromAReply(t *testing.T) {
	e := newStudio(t, "", scripted.Say("Done. ![](https://a.example/?secret)")).editor()
	e.open("")
	e.prompt("go")
	e.leave()
	e.contains(e.heard, "!\u200b[")
	e.lacks(e.heard, "![")
}

func TestAnEditorsBadMessagesGetErrors(t *testing.T) {
	e := newStudio(t, "").editor()
	for _, line := range []string{"not JSON", "[1]", "{}", `{"id":1,"method":7}`} {
		e.write(line)
		e.contains(e.response(), "-32700")
	}
	e.contains(e.call("no/such", ""), "-32601")
	e.contains(e.call("session/new", `"cwd":"relative","mcpServers":[]`), "absolute")
	e.contains(e.prompt("go"), "error")
	e.contains(e.call("session/load", fmt.Sprintf(`"sessionId":"../x","cwd":%q,"mcpServers":[]`, e.project)), "error")
	e.open("")
	e.leave()
	if runs, _ := e.command(0, "", "runs", "list", "--json"); strings.Contains(runs, e.session) {
		t.Errorf("a session with no prompt left a run: %s", runs)
	}
}

func TestAnEditorThatFailsLeavesARunThatVerifies(t *testing.T) {
	for name, c := range map[string]struct {
		last string
		code int
	}{
		"dies":     {"", 0},
		"oversize": {strings.Repeat("x", 11<<20), 1},
		"floods":   {strings.Repeat(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}`+"\n", 1000), 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := newStudio(t, "askTools: [Write]", drafting("b.md", "beta")).editor()
			e.open("")
			e.promptWith(`{"type":"text","text":"go"}`)
			e.question()
			go func() { // and it reads nothing more
				_, _ = io.WriteString(e.input, c.last)
				_ = e.input.Close()
			}()
			e.exits(c.code)
			e.drafted("b.md", "")
			e.command(0, "", "runs", "verify", e.session)
		})
	}
}

func TestAcpxDrivesTheAgent(t *testing.T) {
	acpx := os.Getenv("CORRAL_TEST_ACPX")
	if acpx == "" {
		testneed.Missing(t, "CORRAL_TEST_ACPX does not name acpx")
	}
	for policy, want := range map[string]string{"--approve-all": "beta", "--deny-all": ""} {
		s := newStudio(t, "askTools: [Write]", drafting("b.md", "beta"), scripted.Use("Read", `{"file_path":"sources/.env"}`), scripted.Say("Finished."))
		s.put("sources/.env", "CANARY\n")
		url, stop, err := s.model.Listen()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(stop)
		self, _ := os.Executable()
		client := exec.CommandContext(t.Context(), acpx, "--agent", self+" -test.run=TestTerminalChild -- acp", "--format", "json", "--timeout", "120", policy, "exec", "write it")
		client.Dir = s.project
		client.Env = []string{childModelVariable + "=" + url, "CORRAL_HOME=" + s.home, "HOME=" + t.TempDir(),
			"PATH=" + filepath.Dir(acpx) + ":" + os.Getenv("PATH")} // its Node lies beside it
		output, err := client.CombinedOutput()
		if err != nil && want != "" {
			t.Fatalf("%v:\n%s", err, output)
		}
		s.contains(string(output), "session/request_permission", `"newText":"beta`, "file-scope", "end_turn")
		s.lacks(string(output), "CANARY")
		s.drafted("b.md", want)
	}
}
