package loop_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

// bench is an agent in an empty project, on a scripted model.
type bench struct {
	t       *testing.T
	project string
	model   *scripted.Model
	options corral.SessionOptions
	spec    corral.Spec
	home    string
	client  *http.Client // in place of the scripted model's
}

// outcome is how one prompt ended.
type outcome struct {
	last     corral.Event
	warnings string
	err      error
}

func newBench(t *testing.T, turns ...scripted.Turn) *bench {
	return &bench{t: t, project: t.TempDir(), home: t.TempDir(), model: scripted.New(turns...), spec: corral.Spec{Name: "trial", ExtraWritableDirs: corral.List{"app"}}}
}

func (b *bench) write(name, text string) {
	b.t.Helper()
	path := filepath.Join(b.project, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		b.t.Fatal(err)
	}
}

// send starts a session for one prompt. With no prompt, the session continues its run.
func (b *bench) send(prompt string) (got outcome) {
	b.t.Helper()
	agent, err := corral.New(b.spec, corral.Options{Project: b.project, Home: b.home, Endpoint: corral.Endpoint{URL: scripted.URL, Client: cmp.Or(b.client, b.model.Client())}})
	if err != nil {
		b.t.Fatal(err)
	}
	session, err := agent.Start(b.t.Context(), b.options)
	if err != nil {
		b.t.Fatal(err)
	}
	defer session.Close()
	events := session.Continue(b.t.Context())
	if prompt != "" {
		events = session.Send(b.t.Context(), prompt)
	}
	for event, err := range events {
		switch {
		case err != nil:
			got.err = err
		case event.Type == corral.Warning:
			got.warnings += event.Text + "\n"
		default:
			got.last = event
		}
	}
	return got
}

// latest returns the text of the last request's messages.
func (b *bench) latest() string {
	requests := b.model.Requests()
	return (&scripted.Request{Messages: requests[len(requests)-1].Messages}).Text()
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.2000q", part, text)
		}
	}
}

const textCall = "I will save it.\n<tool_call>\n<function=Write>\n<parameter=file_path>\napp/text.txt\n</parameter>\n</function>\n</tool_call>"

func TestACallThatWasLostIsSentBack(t *testing.T) {
	for cause, lost := range map[string]scripted.Turn{
		"came as text":   scripted.Say(textCall),
		"lack file_path": {Status: http.StatusBadRequest, Code: "tool_use_failed", Message: "the arguments lack file_path"},
	} {
		b := newBench(t, lost, scripted.Use("Write", `{"file_path":"app/a.txt","content":"ebb"}`))
		got := b.send("save a note")
		holds(t, b.latest(), "did not run", cause)
		holds(t, got.warnings, cause)
		if written, _ := filepath.Glob(filepath.Join(b.project, "app", "*.txt")); got.err != nil || len(written) != 1 || filepath.Base(written[0]) != "a.txt" {
			t.Errorf("%s: wrote %q, %v", cause, written, got.err)
		}
	}
}

func TestAModelThatOnlyWritesCallsAsTextFailsTheRun(t *testing.T) {
	call := scripted.Say(textCall)
	b := newBench(t, call, call, call, call, call)
	if got := b.send("save a note"); got.err == nil || len(b.model.Requests()) != 4 {
		t.Fatalf("%v after %d requests", got.err, len(b.model.Requests()))
	} else {
		holds(t, got.err.Error(), "parser")
	}
}

func TestWhichAnswersAreCallsAsText(t *testing.T) {
	for answer, isCall := range map[string]bool{
		`<tool_call>{"name": "Read", "arguments": {}}</tool_call>`:                  true,
		`[TOOL_CALLS]Read[ARGS]{"file_path": "a"}`:                                  true,
		`<｜tool▁calls▁begin｜>function<｜tool▁sep｜>Read`:                              true,
		`<function_calls><invoke name="Read">`:                                      true,
		`{"name": "Read", "parameters": {"file_path": "a"}}`:                        true,
		"```json\n{\"name\": \"Read\", \"arguments\": {}}\n```":                     true,
		`{"name": "Tide", "parameters": {}}`:                                        false,
		"Qwen writes `<tool_call>` before a call such as Read.":                     false,
		"For example:\n```\n<tool_call><function=Read></function></tool_call>\n```": false,
		"I will read it.\n" + `{"name": "Read", "arguments": {}}`:                   true,
		`{"arguments": {"file_path": "a"}, "name": "Read"}`:                         true,
		`<tools>{"tool_name": "Read", "parameters": {}}</tools>`:                    true,
		`[Read(file_path="a")]`:                                                     true,
		"```tool_code\nprint(default_api.Read(file_path='a'))\n```":                 true,
		`Read{"file_path": "a"}`:                                                    true,
		"<Read>\n<file_path>a</file_path>\n</Read>":                                 true,
		"Action: Read\nAction Input: a":                                             true,
		`<｜DSML｜invoke name="Read">`:                                                true,
		`<tool_call>{"name": "open_file", "arguments": {}}</tool_call>`:             true,
		"```go\nRead(buffer)\n```":                                                  false,
		"Read: three files. Write(p []byte) is next.":                               false,
		"I used Read, and a < b.":                                                   false,
	} {
		if got := newBench(t, scripted.Say(answer)).send("go"); (got.last.Answer != answer) != isCall {
			t.Errorf("%s ended with %q", answer, got.last.Answer)
		}
	}
}

func TestATypedAnswerIsTheWholeReply(t *testing.T) {
	const draft, corrected = `{"urgent":true}`, `{"urgent":false}`
	for reply, want := range map[string]string{
		"\n" + draft + "\n":                                                 draft,
		"```json\n" + draft + "\n```\n":                                     draft,
		"```JSON\r\n" + draft + "\r\n```":                                   draft,
		"```" + draft + "```":                                               draft,
		"At first:\n```json\n" + draft + "\n```":                            corrected,
		"```json\n" + draft + "\n```\nNo, that is wrong.":                   corrected,
		"```json\n" + draft + "\n```\nNo:\n```json\n" + corrected + "\n```": corrected,
		`{"other":1}`: corrected,
	} {
		b := newBench(t, scripted.Say(reply), scripted.Say(corrected))
		b.options.OutputSchema = json.RawMessage(`{"type":"object","required":["urgent"]}`)
		if got := b.send("triage"); string(got.last.Output) != want {
			t.Errorf("%q gave %s, %v", reply, got.last.Output, got.err)
		}
	}
}

func TestAnAnswerThatWasCutOffIsJoined(t *testing.T) {
	b := newBench(t, scripted.Turn{Text: "High water is", Stop: "max_tokens"}, scripted.Say(" at noon."))
	if got := b.send("when?"); got.last.Answer != "High water is at noon." {
		t.Errorf("%q, %v", got.last.Answer, got.err)
	}
}

func TestAnEmptyAnswerIsNoSuccess(t *testing.T) {
	empty, blank, look := scripted.Turn{}, scripted.Say(" \n\n"), scripted.Use("Glob", `{"pattern":"*"}`)
	for name, c := range map[string]struct {
		turns []scripted.Turn
		want  corral.Status
	}{
		"two in a row":      {[]scripted.Turn{empty, empty}, corral.Failed},
		"only white space":  {[]scripted.Turn{blank, blank}, corral.Failed},
		"with work between": {[]scripted.Turn{empty, look, empty, look, empty}, corral.Finished},
		"after every call":  {[]scripted.Turn{empty, look, empty, look, empty, look, empty}, corral.Failed},
	} {
		got := newBench(t, c.turns...).send("go")
		if got.last.Status != c.want || (got.last.Answer == scripted.Final) != (c.want == corral.Finished) {
			t.Errorf("%s: the run is %s, with the answer %q", name, got.last.Status, got.last.Answer)
		}
	}
}

func TestARunThatGotNoAnswerCanGoOn(t *testing.T) {
	b := newBench(t, scripted.Turn{}, scripted.Turn{})
	holds(t, b.send("go").last.Reason, "no answer")
	b.options.Continue = true
	if got := b.send(""); got.last.Answer != scripted.Final {
		t.Errorf("%q, %v", got.last.Answer, got.err)
	}
}

func TestACallInACodeBlockIsWarnedOf(t *testing.T) {
	got := newBench(t, scripted.Say("I will read it:\n```json\n{\"name\": \"Read\", \"arguments\": {}}\n```")).send("go")
	holds(t, got.warnings, "Read", "did not run")
}

func TestAnAnswerThatWasCutOffIsJoinedAfterAResume(t *testing.T) {
	b := newBench(t, scripted.Turn{Text: "Do not", Stop: "max_tokens"}, scripted.Fail(http.StatusUnauthorized), scripted.Say(" sail."))
	b.send("may we sail?")
	b.options.Continue = true
	if got := b.send(""); got.last.Answer != "Do not sail." {
		t.Errorf("%q, %v", got.last.Answer, got.err)
	}
}

// commenting is a Responses API that only ever reports progress.
type commenting struct{}

func (commenting) RoundTrip(*http.Request) (*http.Response, error) {
	const stream = `data: {"type":"response.completed","response":{"end_turn":false,` +
		`"output":[{"type":"message","phase":"commentary","content":[{"text":"I will look."}]}]}}` + "\n\n"
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(stream))}, nil
}

func TestCommentaryIsNotTheAnswerAfterAResume(t *testing.T) {
	b := newBench(t)
	b.client, b.spec.Engine, b.options.Limits.MaxTurns = &http.Client{Transport: commenting{}}, "openai", 1
	b.send("when is high water?")
	b.client, b.options.Continue, b.options.Limits.MaxTurns = nil, true, 5
	if got := b.send(""); got.last.Answer != scripted.Final {
		t.Errorf("%q, %v", got.last.Answer, got.err)
	}
}
