package scenarios

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/engine/scripted"
)

// It walks the table of engines, so a new engine's credentials are covered without a change here.
func TestEveryEnginesCredentialIsMaskedAndWithheld(t *testing.T) {
	for _, name := range engines.CredentialVariables() {
		t.Run(name, func(t *testing.T) {
			const value = "X-Key: CANARY-of-the-model"
			t.Setenv(name, value)
			s := newStage(t, readTurn("sources/leak.txt"))
			s.write("sources/leak.txt", value)
			s.write(".mcp.json", `{"a": {"command": "server", "args": ["${`+name+`}"]}}`)
			s.acceptAll()
			holds(t, s.run("go").text(corral.Warning), name+", and is never given")
			holds(t, s.model.Text(), "[redacted:"+name+"]")
			lacks(t, s.model.Text()+s.stored(), "CANARY")

			s.spec.Shell.Env = []string{name}
			if _, err := corral.New(s.spec, s.options); !errors.Is(err, corral.ErrInvalid) || !strings.Contains(err.Error(), "no command gets it") {
				t.Errorf("shell.env: %v", err)
			}
		})
	}
}

func TestAFoundAgentFileNeedsTrustToChooseTheProvider(t *testing.T) {
	for engine, needsTrust := range map[string]bool{"api": false, "claude-code": false, "openai": true, "OpenAI-Chat": true} {
		s := newStage(t)
		s.write("agent.yaml", "name: trial\nengine: "+engine+"\n")
		_, err := corral.Load(filepath.Join(s.project, "agent.yaml"), corral.Options{Project: s.project, Home: s.home})
		same(t, engine+" needs trust", errors.Is(err, corral.ErrUntrusted), needsTrust)
	}
}

func TestASessionsAddressDoesNotGetTheProcesssKey(t *testing.T) {
	t.Setenv("ANTHROPIC_BASE_URL", "")
	t.Setenv("ANTHROPIC_API_KEY", "CANARY-of-the-process")
	s := newStage(t)
	agent, err := corral.New(s.spec, corral.Options{Project: s.project, Home: s.home, Endpoint: corral.Endpoint{Client: s.model.Client()}})
	s.must(err)
	session, err := agent.Start(t.Context(), corral.SessionOptions{Engine: corral.EngineAPI, Secrets: map[string]string{"ANTHROPIC_BASE_URL": scripted.URL}})
	s.must(err)
	defer session.Close()
	s.must(send(t.Context(), session, "go").err)
	same(t, "the key that was sent", s.model.Requests()[0].Header.Get("X-Api-Key"), "")
}

func TestMaxCostCountsSubagentsAtTheirOwnPrices(t *testing.T) {
	costing := func(turn scripted.Turn) scripted.Turn {
		turn.Usage = &convo.Usage{InputTokens: 100_000}
		return turn
	}
	read := costing(readTurn("sources/tides.txt"))
	s := newStage(t, costing(delegate("reader", "read it", read, read, read, read)))
	s.spec.Subagents = map[string]corral.Subagent{"reader": {Description: "Reads.", Model: "sonnet", Tools: corral.List{"Read"}}}
	s.spec.Limits.MaxCost = 0.70 // Opus takes 0.40, and Sonnet 0.20 each time
	got := s.run("go")
	same(t, "status", got.last().Status, corral.Limited)
	same(t, "requests", len(s.model.Requests()), 3)
	same(t, "the subagent's model", s.model.Requests()[1].Model, "claude-sonnet-5-5")
}

func TestMaxCostNeedsEveryPrice(t *testing.T) {
	for name, change := range map[string]func(*stage){
		"the agent's":   func(s *stage) { s.spec.Model = "mystery" },
		"the session's": func(s *stage) { s.session.Model = "mystery" },
		"a subagent's": func(s *stage) {
			s.spec.Subagents = map[string]corral.Subagent{"reader": {Description: "Reads.", Model: "mystery"}}
		},
	} {
		s := newStage(t)
		s.spec.Limits.MaxCost = 1
		change(s)
		_, err := s.agent().Start(t.Context(), s.session)
		if !errors.Is(err, corral.ErrInvalid) || !strings.Contains(err.Error(), "the prices of mystery are not known") {
			t.Errorf("%s model: %v", name, err)
		}
	}
	s := newStage(t)
	s.spec.Limits.MaxCost = 1
	same(t, "SetModel is refused", errors.Is(s.start().SetModel("mystery"), corral.ErrInvalid), true)
}

func TestMaxTimeCountsWorkAndResumesButNotTheUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		work := scripted.Use("work", "")
		s := newStage(t, work, work, work)
		var finished int
		s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "work", Description: "Works.", Destructive: true},
			func(ctx context.Context, _ nothing) (string, error) {
				select {
				case <-time.After(8 * time.Minute):
					finished++
				case <-ctx.Done():
				}
				return "worked", ctx.Err()
			})}
		s.session.Approver = func(context.Context, corral.Question) (corral.Answer, error) {
			time.Sleep(time.Hour)
			return yes, nil
		}
		s.spec.Limits.MaxTime = corral.Duration(20 * time.Minute)
		began := time.Now()
		got := s.run("go")
		same(t, "status", got.last().Status, corral.Limited)
		same(t, "calls that finished", finished, 2)
		same(t, "time", time.Since(began), 3*time.Hour+20*time.Minute)

		s.session.Continue = true
		holds(t, s.run("go on").last().Reason, "limits.maxTime")
		same(t, "requests", len(s.model.Requests()), 3)
	})
}

func TestRunTyped(t *testing.T) {
	type tide struct {
		Hour int `json:"hour" jsonschema:"From 0 to 23."`
	}
	s := newStage(t, scripted.Say(`{"time":12}`), scripted.Say(`{"hour":12}`))
	answer, err := corral.RunTyped[tide](t.Context(), s.agent(), s.session, "When?")
	s.must(err)
	same(t, "answer", answer, tide{12})
	holds(t, s.model.Text(), "From 0 to 23.")
}

// deafToToolChoice is a server that, like llama.cpp and Ollama, calls a tool whenever it is offered one.
type deafToToolChoice struct{ *scripted.Model }

func (d deafToToolChoice) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	text := strings.Replace(string(body), `"tool_choice":{"type":"none"},`, "", 1)
	if !strings.Contains(text, `"tools":`) {
		text = `{"tool_choice":{"type":"none"},` + text[1:] // which makes the scripted model write a summary
	}
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(strings.NewReader(text))
	return d.Model.RoundTrip(r)
}

func TestCompactionDoesNotRelyOnToolChoice(t *testing.T) {
	s := newStage(t, scripted.Say("Hello."), scripted.Together(scripted.Say("Writing it."), writeTurn("drafts/b.md", "x")))
	endpoint := corral.Endpoint{URL: scripted.URL, Client: &http.Client{Transport: deafToToolChoice{s.model}}}
	agent, err := corral.New(s.spec, corral.Options{Project: s.project, Home: s.home, Endpoint: endpoint})
	s.must(err)
	session, err := agent.Start(t.Context(), s.session)
	s.must(err)
	defer session.Close()
	s.must(send(t.Context(), session, "go").err)
	s.must(session.Compact(t.Context(), ""))
	same(t, "what the call in place of a summary wrote", s.read("drafts/b.md"), "")
	s.must(send(t.Context(), session, "go on").err)
	holds(t, s.model.Requests()[3].Text(), "A summary of the work")
}
