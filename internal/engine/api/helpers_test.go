package api

import (
	"encoding/json"
	"io"
	"net/http"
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
	t       testing.TB
	thread  engine.Thread
	shown   string
	retries []string
}

func (s *session) Text(delta string)  { s.shown += delta }
func (s *session) Retry(cause string) { s.shown, s.retries = "", append(s.retries, cause) }

func engineAt(t testing.TB, endpoint engine.Endpoint) *Engine {
	t.Helper()
	e, err := New(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func inMemory(transport http.RoundTripper) engine.Endpoint {
	return engine.Endpoint{BaseURL: scripted.URL, APIKey: testKey, Client: &http.Client{Transport: transport}}
}

func start(t testing.TB, endpoint engine.Endpoint) *session {
	s := &session{t: t, thread: engineAt(t, endpoint).Open(), Request: engine.Request{
		Model:    opus,
		Prefix:   &convo.Prefix{System: "Help.", Tools: []convo.Tool{{Name: "Read", Schema: json.RawMessage(`{"type":"object"}`)}}},
		Messages: []*convo.Message{convo.Say(convo.User, "Start.")},
	}}
	t.Cleanup(func() { s.thread.Close() })
	return s
}

func play(t testing.TB, turns ...scripted.Turn) (*session, *scripted.Model) {
	model := scripted.New(turns...)
	return start(t, inMemory(model)), model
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
