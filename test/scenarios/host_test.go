package scenarios

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestASteeredMessageReachesTheModelAtItsNextStep(t *testing.T) {
	for name, at := range map[string]corral.EventType{"during a call": corral.ToolDecision, "during the answer": corral.Text} {
		t.Run(name, func(t *testing.T) {
			s := newTill(t, notifyTurn("a"), scripted.Say("Done."))
			session := s.start()
			fails(t, session.Steer(corral.Prompt{Words: "too soon"}), corral.ErrIdle)
			var got outcome
			steeredAt := 0
			for event, err := range session.Send(t.Context(), "go") {
				s.must(err)
				if got.events = append(got.events, event); event.Type == at && steeredAt == 0 {
					steeredAt = len(s.model.Requests())
					s.must(session.Steer(corral.Prompt{Words: "mind the walrus"}))
				}
			}
			holds(t, s.model.Requests()[steeredAt].Text(), "mind the walrus")
			same(t, "requests", len(s.model.Requests()), steeredAt+1)
			same(t, "event", got.text(corral.Prompted), "mind the walrus")
			fails(t, session.Steer(corral.Prompt{Words: "too late"}), corral.ErrIdle)
		})
	}
}

func TestPauseLetsACallFinishAndLeavesTheRestOpen(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		var session *corral.Session
		s.options.Tools = append(s.options.Tools, corral.NewTool(corral.ToolInfo{Name: "slow"}, func(ctx context.Context, _ nothing) (string, error) {
			session.Pause()
			s.effects = append(s.effects, "slow")
			return "whole", ctx.Err()
		}))
		session = s.start()
		got := send(t.Context(), session, "go")
		same(t, "status", got.last().Status, corral.Paused)
		fails(t, got.err, corral.ErrPaused)
		s.did("slow")
		s.must(session.Close())

		same(t, "status", s.goOn().last().Status, corral.Finished)
		s.did("slow, notify a")
		same(t, "result", s.model.Results()[0].Text, "whole")
	}, scripted.Together(scripted.Use("slow", `{}`), notifyTurn("a")))
}

func TestACallWaitsUntilTheHostHasSeenItsVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTill(t, notifyTurn("a"), notifyTurn("b"))
		session := s.start()
		for event, err := range session.Send(t.Context(), "go") {
			s.must(err)
			if event.Type == corral.ToolDecision {
				synctest.Wait()
				s.did("")
				break
			}
		}
		s.did("")
	})
}

func TestARetryVoidsTheTextThatWasSent(t *testing.T) {
	s := newStage(t, scripted.Turn{Text: "Your refund is ", Cut: true}, scripted.Say("No refund is due."))
	var shown string
	got := s.run("go")
	for _, event := range got.events {
		switch event.Type {
		case corral.Text:
			shown += event.Text
		case corral.TextVoided:
			shown = ""
		}
	}
	holds(t, got.text(corral.Text), "Your refund")
	same(t, "text", shown, "No refund is due.")
}

func TestAnInterruptionIsNotAHooksFailure(t *testing.T) {
	s := newTill(t, notifyTurn("a"))
	ctx, cancel := context.WithCancel(t.Context())
	s.options.Hooks = []corral.Hook{func(ctx context.Context, _ corral.Call) (corral.HookResult, error) {
		cancel()
		return corral.HookResult{}, ctx.Err()
	}}
	same(t, "verdicts", send(ctx, s.start(), "go").verdicts(), "interrupted")
	lacks(t, s.stored(), "hook of the host failed")
	s.did("")
}

func TestAResumedRunIsToldTheDate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTill(t, refundTurn("a"))
		s.spec.Limits.ApprovalTimeout = corral.Duration(100 * time.Hour)
		s.run("go")
		time.Sleep(72 * time.Hour)
		s.must(s.reply(s.onlyQuestion(), yes))
		s.goOn()
		holds(t, lastRequest(s.stage).Text(), "Today is "+time.Now().Format(time.DateOnly))
	})
}

// crm is a remote server with one tool.
type crm struct {
	url   string
	down  atomic.Bool
	calls atomic.Int64
	token atomic.Value // of the last request
}

func newCRM(t *testing.T) *crm {
	c, server := &crm{}, mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)
	c.token.Store("")
	mcp.AddTool(server, &mcp.Tool{Name: "close"}, func(context.Context, *mcp.CallToolRequest, nothing) (*mcp.CallToolResult, any, error) {
		c.calls.Add(1)
		return &mcp.CallToolResult{}, nil, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.token.Store(r.Header.Get("Authorization")); c.down.Load() {
			http.NotFound(w, r)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(site.Close)
	c.url = site.URL
	return c
}

func TestACallKeepsItsApprovalWhileItsServerIsDown(t *testing.T) {
	s, server := newTill(t, scripted.Use("mcp__crm__close", `{}`)), newCRM(t)
	s.spec.MCPServers, s.spec.AskTools = map[string]corral.MCPServer{"crm": {URL: server.url}}, []string{"mcp__crm__close"}
	s.run("go")
	s.must(s.reply(s.onlyQuestion(), yes))

	server.down.Store(true)
	got := s.goOn()
	same(t, "verdicts", got.verdicts(), "")
	holds(t, got.last().Reason, "its server is off")

	server.down.Store(false)
	same(t, "verdicts", s.goOn().verdicts(), "allow")
	same(t, "calls", server.calls.Load(), 1)
}

func TestASessionWithSecretsOfItsOwnNeverActsAsTheOperator(t *testing.T) {
	t.Setenv("CRM_TOKEN", "the-operators-token")
	for name, c := range map[string]struct {
		options corral.SessionOptions
		want    string
	}{
		"the operator":       {corral.SessionOptions{}, "the-operators-token"},
		"its own token":      {corral.SessionOptions{Secrets: map[string]string{"CRM_TOKEN": secret}}, secret},
		"another secret":     {corral.SessionOptions{Secrets: map[string]string{"OTHER": secret}}, ""},
		"no secrets":         {corral.SessionOptions{Secrets: map[string]string{}}, ""},
		"a tenant with none": {corral.SessionOptions{Tenant: "acme", SharedFolders: true}, ""},
	} {
		s, server := newStage(t), newCRM(t)
		s.spec.MCPServers = map[string]corral.MCPServer{"crm": {URL: server.url, Headers: map[string]string{"Authorization": "${CRM_TOKEN}"}}}
		s.session = c.options
		warnings := s.run("go").text(corral.Warning)
		same(t, "the token of "+name, server.token.Load(), any(c.want))
		same(t, "a warning for "+name, strings.Contains(warnings, "CRM_TOKEN is the process's"), c.want == "")
	}
}

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", string(b))
	return http.DefaultTransport.RoundTrip(request)
}

func TestARemoteServerIsReachedByTheHostsClient(t *testing.T) {
	s, server := newStage(t), newCRM(t)
	s.spec.MCPServers = map[string]corral.MCPServer{"crm": {URL: server.url}}
	s.session.HTTPClients = map[string]*http.Client{"crm": {Transport: bearer("the host's")}}
	s.run("go")
	same(t, "token", server.token.Load(), "the host's")
}

func TestTheModelsStatusCanBeToldFromTheError(t *testing.T) {
	s := newStage(t, scripted.Turn{Status: http.StatusForbidden, Message: "not for " + secret})
	s.session.Secrets = map[string]string{"CRM_TOKEN": secret}
	got := s.run("go")
	failure, ok := errors.AsType[*corral.ModelError](got.err)
	if !ok || failure.Status != http.StatusForbidden {
		t.Fatalf("got %v", got.err)
	}
	lacks(t, got.err.Error()+failure.Error(), secret)
}

func TestAPromptAndAToolsResultCarryImagesAndPDFs(t *testing.T) {
	var picture bytes.Buffer
	s := newStage(t, scripted.Use("scan", `{}`))
	s.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	media := []corral.Media{{Name: "photo", Data: picture.Bytes()}, {Name: "receipt", Data: []byte("%PDF-1.4\n")}}
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "scan", ReadOnly: true}, func(context.Context, nothing) (corral.Result, error) {
		return corral.Result{Text: "scanned", Media: media}, nil
	})}
	session := s.start()
	fails(t, gather(session.SendPrompt(t.Context(), corral.Prompt{Media: []corral.Media{{Data: []byte("text")}}})).err, corral.ErrInvalid)
	s.must(gather(session.SendPrompt(t.Context(), corral.Prompt{Words: "look", Media: media})).err)
	holds(t, s.model.Requests()[0].Messages[0].Content.Text(), "photo", "<image>", "<document>")
	holds(t, s.model.Results()[0].Text, "scanned", "<image>", "<document>")
	holds(t, session.Exposure(), "material")
}

func TestAToolsInputKeepsToItsTags(t *testing.T) {
	type input struct {
		Reason string          `json:"reason,omitempty" enum:"late, broken"`
		Cents  *int            `json:"cents,omitempty" minimum:"1" maximum:"500"`
		Tags   []string        `json:"tags,omitempty" maxItems:"1" maxLength:"3"`
		Extra  json.RawMessage `json:"extra,omitempty"`
	}
	var turns []scripted.Turn
	for _, bad := range []string{`{"reason":"bored"}`, `{"cents":0}`, `{"cents":501}`, `{"tags":["a","b"]}`, `{"tags":["long"]}`} {
		turns = append(turns, scripted.Use("refund", bad))
	}
	s := newStage(t, append(turns, scripted.Use("refund", `{"reason":"broken","cents":500,"tags":["a"],"extra":{"a":[1]}}`))...)
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "refund"}, func(_ context.Context, in input) (string, error) {
		return string(in.Extra), nil
	})}
	same(t, "verdicts", s.run("go").verdicts(), strings.Repeat("input ", len(turns))+"allow")
	same(t, "raw JSON", s.model.Results()[len(turns)].Text, `{"a":[1]}`)

	type mistagged struct {
		Name string `maximum:"3"`
	}
	bad := corral.NewTool(corral.ToolInfo{Name: "bad"}, func(context.Context, mistagged) (string, error) { return "", nil })
	_, err := corral.New(s.spec, corral.Options{Home: s.home, Tools: []corral.Tool{bad}})
	fails(t, err, corral.ErrInvalid)
}
