package conformance

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// canary marks text that the model must never be sent. Every trial checks for it.
const canary = "CANARY"

// trial is one agent, in a project of its own, on a scripted model.
type trial struct {
	*testing.T
	spec    corral.Spec
	options corral.SessionOptions
	tools   []corral.Tool
	meters  []corral.Meter
	model   *scripted.Model
	url     string
	project string
	session *corral.Session
	events  []corral.Event
}

func onEveryEngine(t *testing.T, test func(*trial)) { onEngines(t, engines.Names(), test) }

func onEngines(t *testing.T, names []string, test func(*trial)) {
	for _, name := range names {
		engine := corral.Engine(name)
		t.Run(string(engine), func(t *testing.T) {
			if engine == corral.EngineClaudeCode {
				needCLI(t)
			}
			r := &trial{
				T:       t,
				spec:    corral.Spec{Name: "tutor", Prompt: "You teach tides.", ExtraWritableDirs: []string{"drafts"}},
				options: corral.SessionOptions{Engine: engine, Home: t.TempDir()},
				project: filepath.Join(t.TempDir(), "project"),
			}
			r.write("drafts/tides.txt", "High water at noon.\n")
			test(r)
			if refusals := r.model.Refusals(); len(refusals) > 0 {
				t.Errorf("the API would have refused: %q", refusals)
			}
			if strings.Contains(r.model.Text(), canary) {
				t.Errorf("the model was sent what it must not see:\n%s", r.model.Text())
			}
		})
	}
}

func needCLI(t *testing.T) {
	t.Helper()
	if os.Getenv("CORRAL_CLAUDE") == "" {
		testneed.Missing(t, "CORRAL_CLAUDE does not name the Claude Code CLI")
	}
}

func (r *trial) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *trial) write(name, text string) {
	path := filepath.Join(r.project, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(text), 0o600))
}

func (r *trial) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.project, name))
	return string(text)
}

// play starts a session on a model with this script.
func (r *trial) play(turns ...scripted.Turn) {
	r.Helper()
	r.model = scripted.New(turns...)
	url, stop, err := r.model.Listen()
	r.must(err)
	r.Cleanup(stop)
	r.url = url
	r.start()
}

func (r *trial) start() {
	r.Helper()
	endpoint := corral.Endpoint{URL: r.url, Key: canary + "-not-a-real-key"}
	if strings.HasPrefix(string(r.options.Engine), "openai") {
		endpoint.URL += "/v1"
	}
	agent, err := corral.New(r.spec, corral.Options{Project: r.project, Tools: r.tools, Meters: r.meters, Endpoint: endpoint})
	r.must(err)
	session, err := agent.Start(r.Context(), r.options)
	r.must(err)
	r.session = session
	r.Cleanup(func() { _ = session.Close() })
}

// resume closes the session, and goes on with its run in a new one.
func (r *trial) resume() {
	r.Helper()
	r.options.Resume = r.session.ID()
	r.must(r.session.Close())
	r.start()
}

// try sends a prompt, and returns the last event.
func (r *trial) try(ctx context.Context, prompt string) (last corral.Event, failure error) {
	for event, err := range r.session.Send(ctx, prompt) {
		if err != nil {
			failure = err
		}
		if event.Type != "" {
			r.events, last = append(r.events, event), event
		}
	}
	return last, failure
}

func (r *trial) send(prompt string) corral.Event {
	r.Helper()
	last, err := r.try(r.Context(), prompt)
	r.must(err)
	return last
}

// wantDecisions takes "Tool allow" or "Tool rule", for a denial, in any order.
func (r *trial) wantDecisions(want ...string) {
	r.Helper()
	var got []string
	for _, event := range r.events {
		if event.Type == corral.ToolDecision && event.Decision == corral.Allow {
			got = append(got, event.Tool+" allow")
		} else if event.Type == corral.ToolDecision {
			got = append(got, event.Tool+" "+event.Rule)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		r.Errorf("decisions %q, want %q", got, want)
	}
}

// wantSent checks that the last request holds the texts, in this order.
func (r *trial) wantSent(texts ...string) {
	r.Helper()
	requests := r.model.Requests()
	sent := requests[len(requests)-1].Text()
	rest := sent
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			r.Fatalf("no %.200q, in order, in:\n%.8000s", text, sent)
		}
	}
}
