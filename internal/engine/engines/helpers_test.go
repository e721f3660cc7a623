package engines

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

const (
	opus    = "claude-opus-5-5"
	testKey = "dummy-key-for-tests"
)

// session is a conversation on one thread. It is its own engine.Progress.
type session struct {
	engine.Request
	t                 testing.TB
	thread            engine.Thread
	shown             string
	retries, warnings []string
}

func (s *session) Text(delta string)  { s.shown += delta }
func (s *session) Retry(cause string) { s.shown, s.retries = "", append(s.retries, cause) }

// onEach runs a test on each engine that speaks HTTP itself.
func onEach(t *testing.T, test func(t *testing.T, engine string)) {
	for _, name := range []string{"api", "openai", "openai-chat"} {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

func choose(t testing.TB, wanted Wanted) *Choice {
	t.Helper()
	choice, err := Choose(wanted)
	if err != nil {
		t.Fatal(err)
	}
	return choice
}

func variables(pairs ...string) engine.Source {
	return func(name string) (string, bool) {
		for pair := range slices.Chunk(pairs, 2) {
			if pair[0] == name {
				return pair[1], true
			}
		}
		return "", false
	}
}

func inMemory(name string, transport http.RoundTripper) Wanted {
	return Wanted{Engine: name, Server: Server{URL: scripted.URL, Key: testKey, Client: &http.Client{Transport: transport}}}
}

func start(t testing.TB, wanted Wanted) *session {
	t.Helper()
	s := &session{t: t, Request: engine.Request{
		Prefix:   &convo.Prefix{System: "Help.", Tools: []convo.Tool{{Name: "Read", Schema: json.RawMessage(`{"type":"object"}`)}}},
		Messages: []*convo.Message{convo.Say(convo.User, "Start.")},
	}}
	s.moveTo(wanted)
	return s
}

// moveTo goes on with the conversation on another engine or server.
func (s *session) moveTo(wanted Wanted) {
	s.t.Helper()
	choice := choose(s.t, wanted)
	made, err := choice.New(func(text string) { s.warnings = append(s.warnings, text) })
	if err != nil {
		s.t.Fatal(err)
	}
	thread := made.Open()
	s.t.Cleanup(func() { thread.Close() })
	s.thread, s.Model = thread, choice.Model
}

func play(t testing.TB, name string, turns ...scripted.Turn) (*session, *scripted.Model) {
	model := scripted.New(turns...)
	return start(t, inMemory(name, model)), model
}

func (s *session) try() (engine.Reply, error) {
	s.shown = ""
	return s.thread.Next(s.t.Context(), s.Request, s)
}

// next takes a turn and records it. Each call's result has the given content.
func (s *session) next(content ...convo.Block) engine.Reply {
	s.t.Helper()
	reply, err := s.try()
	if err != nil {
		s.t.Fatal(err)
	}
	if reply.StaleThinking {
		s.Messages = convo.WithoutThinking(s.Messages)
	}
	results := &convo.Message{Role: convo.User}
	for _, call := range reply.Message.Calls() {
		results.Blocks = append(results.Blocks, convo.Block{Kind: convo.Result, ID: call.ID, Content: content})
	}
	s.Messages = append(s.Messages, reply.Message, results)
	return reply
}

func (s *session) say(role convo.Role, text string) {
	s.Messages = append(s.Messages, convo.Say(role, text))
}

func last(model *scripted.Model) *scripted.Request {
	requests := model.Requests()
	return requests[len(requests)-1]
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func respond(status int, kind string, body io.Reader) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {kind}}, Body: io.NopCloser(body)}
}

// streamOf frames events, given a line each.
func streamOf(events string) string {
	return "data: " + strings.ReplaceAll(strings.TrimSpace(events), "\n", "\n\ndata: ") + "\n\n"
}

// streaming is a server that answers every request with the same events.
func streaming(events string) roundTrip {
	stream := streamOf(events)
	return func(*http.Request) (*http.Response, error) {
		return respond(http.StatusOK, "text/event-stream", strings.NewReader(stream)), nil
	}
}

// recording passes requests on, and keeps the body of the latest.
func recording(body *string, next http.RoundTripper) roundTrip {
	return func(r *http.Request) (*http.Response, error) {
		if r.Body != nil {
			data, _ := io.ReadAll(r.Body)
			*body, r.Body = string(data), io.NopCloser(bytes.NewReader(data))
		}
		return next.RoundTrip(r)
	}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in %s", part, text)
		}
	}
}
