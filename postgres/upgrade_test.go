package postgres_test

import (
	"context"
	"os"
	"slices"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/runner"
	"github.com/corral/corral/test/testpostgres"
)

// wakeList is a scheduler that only notes which runs it is asked to wake.
type wakeList []string

func (w *wakeList) Wake(_ context.Context, run runner.Run) error {
	*w = append(*w, run.ID)
	return nil
}
func (*wakeList) Working(context.Context, runner.Run) (bool, error) { return false, nil }
func (*wakeList) Wait(context.Context, runner.Run) error            { return nil }

func TestTheSweepWakesRunsOfVersion1ThatHaveAnAnswerOrAPrompt(t *testing.T) {
	url := testpostgres.URL(t)
	dump, err := os.ReadFile("testdata/version1.sql")
	must(t, err)
	execute(t, url, string(dump))
	store := connect(t, url)
	agent, err := corral.New(corral.Spec{Name: "desk"}, corral.Options{
		Home: t.TempDir(), Store: store, SigningKey: signingKey, Endpoint: corraltest.NewModel().Endpoint(),
	})
	must(t, err)
	runs, err := agent.Runs(corral.SessionOptions{Tenant: "acme"})
	must(t, err)
	must(t, runs.Post(t.Context(), "finished", corral.Prompt{Words: "One more thing."}))
	must(t, runs.Post(t.Context(), "running", corral.Prompt{Words: "One more thing."})) // its session may be anybody's

	var active []string // waiting-a has a prompt, and only its question tells when waiting-b expires
	for run, err := range store.Active(t.Context(), "desk") {
		must(t, err)
		active = append(active, run.ID)
	}
	if !slices.Contains(active, "waiting-b") {
		t.Errorf("the sweep would look only at %q", active)
	}
	execute(t, url, `UPDATE corral_questions SET answer = 'an answer' WHERE run = 'waiting-b'`)

	var woken wakeList
	_, err = runner.NewClient(runner.Config{Agent: agent}, &woken).Sweep(t.Context())
	must(t, err)
	woken = slices.DeleteFunc(woken, func(id string) bool { return id == "waiting-a" }) // whose question expires one day
	if !slices.Equal(woken, []string{"finished", "queued", "waiting-b"}) {
		t.Errorf("it woke %q", woken)
	}
}
