package engines

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestRetriesDiscardTheBrokenAttempt(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		for name, fault := range map[string]scripted.Turn{
			"busy": {Status: 529}, "rate": {Status: 429}, "cut": {Cut: true}, "stall": {Stall: true}, "error event": {StreamError: "overloaded_error"},
		} {
			synctest.Test(t, func(t *testing.T) {
				fault.Text, fault.Calls = "Lost.", read.Calls
				s, model := play(t, kind, fault, fault, scripted.Say("Kept."))
				reply := s.next()
				if reply.Stop != engine.Done || len(reply.Message.Calls()) > 0 || s.shown != "Kept." || len(s.retries) != 2 {
					t.Errorf("%s: %+v, shown %q, retries %q", name, reply.Message, s.shown, s.retries)
				}
				if one := int64(len(last(model).Body) / 4); kind == "api" && fault.Status == 0 && reply.Usage.InputTokens != 3*one {
					t.Errorf("%s: %d tokens for three attempts of %d", name, reply.Usage.InputTokens, one)
				}
			})
		}
	})
}

func TestFailures(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		for _, test := range []struct {
			turn     scripted.Turn
			requests int
			want     string
		}{
			{scripted.Turn{Status: 401, Message: "invalid key " + testKey + "\x1b[2J"}, 1, "_API_KEY"},
			{scripted.Fail(404), 1, `has the model "`},
			{scripted.Turn{Status: 400, Message: "something else"}, 1, "400: something else"},
			{scripted.Turn{Status: 400, Message: "You have reached your API usage limits."}, 1, "spend limit"},
			{scripted.Turn{Status: 429, Code: "enforced_spend_limit_reached"}, 1, "spend limit"},
			{scripted.Turn{Status: 500, Header: http.Header{"X-Should-Retry": {"false"}}}, 1, "500"},
			{scripted.Turn{StreamError: "invalid_request_error"}, 1, "400"},
			{scripted.Turn{Status: 400, Message: "it is bound to a different conversation"}, 2, "400"},
			{scripted.Turn{Status: 400, Message: "anthropic-workspace-id is required"}, 1, "_CUSTOM_HEADERS"},
			{scripted.Fail(500), 6, "tried 6 times"},
			{scripted.Fail(529), 17, "tried 17 times"},
			{scripted.Turn{Cut: true}, 6, "ended early"},
			{scripted.Turn{Stall: true}, 3, "stalled"},
		} {
			synctest.Test(t, func(t *testing.T) {
				var script []scripted.Turn
				for range test.requests {
					script = append(script, test.turn)
				}
				s, model := play(t, kind, script...)
				_, err := s.try()
				wantError(t, err, test.want)
				if got := len(model.Requests()); got != test.requests || err != nil && (strings.Contains(err.Error(), testKey) || strings.Contains(err.Error(), "\x1b")) {
					t.Errorf("%q after %d requests", err, got)
				}
				s.next() // the thread is still usable
			})
		}
	})
}

func TestRetryAfterIsObeyed(t *testing.T) {
	for _, test := range []struct {
		name, value string
		want        time.Duration
	}{
		{"Retry-After", "7", 7 * time.Second},
		{"Retry-After", "300", 5 * time.Minute},
		{"Retry-After-Ms", "750", 750 * time.Millisecond},
		{"Retry-After", "Sat, 01 Jan 2000 00:00:30 GMT", 30 * time.Second}, // synctest's clock starts that midnight
	} {
		synctest.Test(t, func(t *testing.T) {
			s, _ := play(t, "api", scripted.Turn{Status: 429, Header: http.Header{test.name: {test.value}}})
			began := time.Now()
			if s.next(); time.Since(began) != test.want {
				t.Errorf("%s: waited %v", test.value, time.Since(began))
			}
		})
	}
}

func TestAnHourIsNotWaitedFor(t *testing.T) {
	for _, seconds := range []string{"3600", "1e300"} {
		s, model := play(t, "api", scripted.Turn{Status: 429, Header: http.Header{"Retry-After": {seconds}}})
		_, err := s.try()
		if wantError(t, err, "asks for a wait of"); len(model.Requests()) != 1 {
			t.Error("the request was sent again too early")
		}
	}
}

func TestCancellationEndsAWaitAtOnce(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		for _, turn := range []scripted.Turn{{Stall: true}, {Status: 429, Header: http.Header{"Retry-After": {"50"}}}} {
			synctest.Test(t, func(t *testing.T) {
				s, _ := play(t, kind, turn)
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				began := time.Now()
				if _, err := s.thread.Next(ctx, s.Request, s); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
					t.Errorf("%v after %v", err, time.Since(began))
				}
			})
		}
	})
}

func TestAnUnreachableServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		endpoint := inMemory("api", roundTrip(func(*http.Request) (*http.Response, error) {
			return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
		}))
		endpoint.Server.URL = "http://hunter1:hunter2@scripted.invalid/hunter3"
		_, err := start(t, endpoint).try()
		if wantError(t, err, "cannot reach http://scripted.invalid:", "refused", "3 times", "ANTHROPIC_BASE_URL"); strings.Contains(err.Error(), "hunter") {
			t.Error(err)
		}
	})
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestAServerOfSomethingElse(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		answering := func(status int, kind string, body endless) roundTrip {
			return func(*http.Request) (*http.Response, error) { return respond(status, kind, body), nil }
		}
		for want, server := range map[string]roundTrip{
			"but not with a":    answering(200, "text/html", endless("<p>")),
			"too large a reply": answering(200, "text/event-stream", endless(":"+strings.Repeat("x", 4000)+"\n")),
			"answered 418":      answering(418, "text/plain", endless("teapot ")),
		} {
			_, err := start(t, inMemory(kind, server)).try()
			wantError(t, err, want)
		}
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	other := scripted.New()
	target := httptest.NewServer(other)
	defer target.Close()
	server := httptest.NewServer(http.RedirectHandler(target.URL+"/v1/messages", http.StatusTemporaryRedirect))
	defer server.Close()
	for _, client := range []*http.Client{nil, server.Client()} {
		_, err := start(t, Wanted{Server: Server{server.URL, testKey, client}}).try()
		if wantError(t, err, "redirect"); len(other.Requests()) > 0 {
			t.Error("the key went to the other server")
		}
	}
}

func TestEnginesShareAConnectionUntilTheLastCloses(t *testing.T) {
	var opened atomic.Int32
	closed := make(chan struct{}, 100)
	model := scripted.New(read)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength <= 0 {
			t.Error("the request has no length")
		}
		model.ServeHTTP(w, r)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			opened.Add(1)
		case http.StateClosed:
			closed <- struct{}{}
		}
	}
	server.Start()
	defer server.Close()
	const sessions = 20
	t.Run("sessions", func(t *testing.T) {
		for range sessions {
			start(t, Wanted{Server: Server{URL: server.URL}}).next()
		}
	})
	if opened.Load() > sessions/2 {
		t.Errorf("%d connections", opened.Load())
	}
	for range opened.Load() {
		select {
		case <-closed:
		case <-time.After(time.Minute):
			t.Fatal("a connection was left open")
		}
	}
}

func TestMinutesOfOverloadAreOutlasted(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		synctest.Test(t, func(t *testing.T) {
			model, ends := scripted.New(), time.Now().Add(7*time.Minute)
			start(t, inMemory(kind, roundTrip(func(r *http.Request) (*http.Response, error) {
				if time.Now().Before(ends) {
					return respond(529, "application/json", strings.NewReader("{}")), nil
				}
				return model.RoundTrip(r)
			}))).next()
		})
	})
}

// drip is a stream that sends its text once a minute, so many times or for ever.
type drip struct {
	text  string
	times int
}

func (d *drip) Read(p []byte) (int, error) {
	if d.times--; d.times == 0 {
		return 0, io.EOF
	}
	time.Sleep(time.Minute)
	return copy(p, d.text), nil
}

func TestPingsAloneAreAStall(t *testing.T) {
	for _, ping := range []string{"event: ping\ndata: {}\n\n", streamOf(`{"type": "ping"}`), ": PROCESSING\n\n", streamOf(`{"type":"keepalive","sequence_number":3}`)} {
		synctest.Test(t, func(t *testing.T) {
			_, err := start(t, inMemory("api", roundTrip(func(*http.Request) (*http.Response, error) {
				return respond(http.StatusOK, "text/event-stream", &drip{text: ping}), nil
			}))).try()
			wantError(t, err, "stalled")
		})
	}
}

func TestASlowReplyIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		words := &drip{text: streamOf(`{"choices":[{"delta":{"content":"a"}}]}`), times: 61}
		s := start(t, inMemory("openai-chat", roundTrip(func(*http.Request) (*http.Response, error) {
			return respond(http.StatusOK, "text/event-stream", io.MultiReader(words, strings.NewReader("data: [DONE]"))), nil
		})))
		if got := s.next().Message.Text(); len(got) != 60 {
			t.Error(got)
		}
	})
}

func TestAConnectionThatTheServerClosedCostsNoWarning(t *testing.T) {
	var requests atomic.Int32
	model := scripted.New(read)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 2 { // as if it had timed out while the request was on its way
			panic(http.ErrAbortHandler)
		}
		model.ServeHTTP(w, r)
	}))
	defer server.Close()
	s := start(t, Wanted{Server: Server{URL: server.URL}})
	s.next()
	if s.next(); len(s.retries) > 0 || requests.Load() != 3 {
		t.Errorf("%d requests, and the warnings %q", requests.Load(), s.retries)
	}
}

func TestAnErrorHasItsStatus(t *testing.T) {
	s, _ := play(t, "openai", scripted.Fail(403))
	_, err := s.try()
	if status, ok := errors.AsType[*engine.StatusError](err); !ok || status.Status != 403 {
		t.Error(err)
	}
}
