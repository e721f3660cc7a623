package postgres_test

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/runstore"
	"github.com/corral/corral/test/testpostgres"
)

// Version 1 of the tables is in testdata/version1.sql, and version1.jsonl has what the release that
// wrote them gave for each run. Never write either anew. Each run is named after its status.
func TestTablesOfVersion1MigrateWhole(t *testing.T) {
	url := testpostgres.URL(t)
	dump, err := os.ReadFile("testdata/version1.sql")
	must(t, err)
	execute(t, url, string(dump))
	ctx, store := t.Context(), connect(t, url)
	agent, err := corral.New(corral.Spec{Name: "desk"}, corral.Options{
		Home: t.TempDir(), Store: store, SigningKey: signingKey, Endpoint: corraltest.NewModel().Endpoint(),
	})
	must(t, err)
	runs, err := agent.Runs(corral.SessionOptions{Tenant: "acme"})
	must(t, err)

	recorded, err := os.ReadFile("testdata/version1.jsonl")
	must(t, err)
	for line := range bytes.Lines(recorded) {
		var want struct {
			Info   corral.RunInfo
			Events []corral.Event
		}
		must(t, json.Unmarshal(line, &want))
		checkRun(t, runs, want.Info, want.Events)
	}

	var asking []string
	for question, err := range store.ListQuestions(ctx, runstore.Owner{Tenant: "acme", Agent: "desk"}, runstore.Query{}) {
		must(t, err)
		asking = append(asking, question.Run)
	}
	if !slices.Equal(asking, []string{"waiting-b", "waiting-a"}) {
		t.Errorf("the questions are of %q", asking)
	}
	for id, want := range map[string]string{"queued": "Are you there?", "waiting-a": "And thank them."} {
		if posted, err := runs.Posted(ctx, id); len(posted) != 1 || posted[0].Words != want {
			t.Errorf("%s has the prompts %+v: %v", id, posted, err)
		}
	}

	for _, id := range []string{"queued", "finished"} {
		session, err := agent.Start(ctx, corral.SessionOptions{Tenant: "acme", ID: id})
		must(t, err)
		for _, err := range session.Send(ctx, "Once more.") {
			must(t, err)
		}
		must(t, session.Close())
		if info, err := runs.Verify(ctx, id); err != nil || info.Status != corral.Finished {
			t.Errorf("%s went on to %+v: %v", id, info, err)
		}
	}

	// A replica of version 1 that is still running would number lines in the old way.
	conn, err := pgx.Connect(ctx, url)
	must(t, err)
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `UPDATE corral_runs SET length = length + 1`); err == nil {
		t.Error("version 1 can still append")
	}
}

func checkRun(t *testing.T, runs *corral.Runs, want corral.RunInfo, wantEvents []corral.Event) {
	t.Helper()
	info, err := runs.Verify(t.Context(), want.ID)
	must(t, err)
	page, err := runs.ListPage(t.Context(), corral.ListOptions{Status: want.Status})
	must(t, err)
	if info != want || !slices.Contains(page.Items, want) {
		t.Errorf("got %+v, in the list %+v, want %+v", info, page.Items, want)
	}
	events, err := runs.History(t.Context(), want.ID)
	must(t, err)
	for i := range events {
		if later, _, err := runs.HistoryAfter(t.Context(), want.ID, events[i].Seq); err != nil || len(later) != len(events)-1-i {
			t.Errorf("%s has %d events after its event %d: %v", want.ID, len(later), i, err)
		}
		events[i].Seq = 0
	}
	if !reflect.DeepEqual(events, wantEvents) {
		t.Errorf("the history of %s is\n%+v, want\n%+v", want.ID, events, wantEvents)
	}
}

// testdata/version2.sql has a tenant's run that a runner paused after the key was rotated, and its cancellation.
func TestTablesOfVersion2StillOpen(t *testing.T) {
	url := testpostgres.URL(t)
	dump, err := os.ReadFile("testdata/version2.sql")
	must(t, err)
	execute(t, url, string(dump))
	runs := runlog.Store{
		Agent: "desk", Backend: connect(t, url), Key: bytes.Repeat([]byte("n"), 32), VerificationKeys: [][]byte{bytes.Repeat([]byte("o"), 32)},
	}
	for run, err := range runs.Active() {
		must(t, err)
		runs.Tenant = run.Tenant
	}
	if summary := runs.Verify("ticket-1"); runs.Tenant != "acme" || summary.Fault() != nil {
		t.Fatalf("the tenant %q has %+v", runs.Tenant, summary)
	}
	execute(t, url, `DELETE FROM corral_lines`) // so that only the summary can tell
	if summary, err := runs.Summary("ticket-1"); err != nil || summary.Prompt != "Refund it." || !summary.CutOff() {
		t.Errorf("the summary is %+v: %v", summary, err)
	}
}
