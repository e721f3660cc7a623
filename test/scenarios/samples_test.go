package scenarios

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/postgres"
	"github.com/corral/corral/test/testpostgres"
)

// Never write a sample anew: every later version must open it.

// The first release wrote this home: an extension, trust, a memory, and three runs. Of those one
// finished, and one was interrupted and one killed while a subagent's question waited.
func TestAHomeOfTheFirstReleaseOpensWhole(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the sample's runs are signed for the project /proc/self/cwd")
	}
	s := newStage(t)
	s.project = t.TempDir() // without the stage's files
	s.must(os.CopyFS(s.project, os.DirFS("testdata/release1/project")))
	s.must(os.CopyFS(s.home, os.DirFS("testdata/release1/home")))
	t.Chdir(s.project)
	trustFile := filepath.Join(s.home, "agents/trial/.trust.json")
	trust, err := os.ReadFile(trustFile)
	s.must(err)
	project, err := filepath.EvalSymlinks(s.project)
	s.must(err)
	s.must(os.WriteFile(trustFile, []byte(strings.Replace(string(trust), "/tmp/lessons", project, 1)), 0o600))

	agent, err := corral.Load("agent.yaml", corral.Options{Home: s.home, Endpoint: corral.Endpoint{URL: scripted.URL, Client: s.model.Client()}})
	s.must(err)
	runs, err := agent.Runs(corral.SessionOptions{})
	s.must(err)
	ids := map[corral.Status]string{}
	for run, err := range runs.List(t.Context()) {
		s.must(err)
		ids[run.Status] = run.ID
	}
	for status, want := range map[corral.Status]string{corral.Finished: "one\n", corral.Interrupted: "two\n", corral.Unfinished: "two\n"} {
		var asked []corral.Question
		s.write("drafts/a.md", "one\n")
		session, err := agent.Start(t.Context(), corral.SessionOptions{Resume: ids[status], Approver: answering(&asked, yes)})
		s.must(err)
		same(t, "warnings", strings.Join(session.Warnings(), "\n"), "")
		got := gather(session.Continue(t.Context()))
		s.must(got.err)
		same(t, "the draft after the run that was "+string(status), s.read("drafts/a.md"), want)
		if status == corral.Finished {
			same(t, "answer", got.last().Answer, "The draft is ready.")
			same(t, "exposure", session.Exposure(), "sources/tides.txt")
		}
		s.must(session.Close())
		_, err = runs.Verify(t.Context(), ids[status])
		s.must(err)
	}

	session, err := agent.Start(t.Context(), corral.SessionOptions{})
	s.must(err)
	defer session.Close()
	before := len(s.model.Requests())
	send(t.Context(), session, "an-option-of-the-sample")
	holds(t, s.model.Requests()[before].Text(), "want metric units", "almanac:tides")
	lacks(t, s.model.Text(), "an-option-of-the-sample")
}

// Each sample has a tenant's run that waits, the answer to its question, and a prompt that was posted.
func TestAStoredRunThatWaitsGoesOn(t *testing.T) {
	for name, open := range map[string]func(*till) corral.Store{"files": openSampleFiles, "postgres": openSampleTables} {
		t.Run(name, func(t *testing.T) {
			s := newTill(t)
			s.spec.Sources, s.spec.ExtraWritableDirs, s.project = corral.Folder{}, nil, ""
			s.options.Store, s.options.SigningKey, s.session.Tenant = open(s), signingKey, "acme"
			same(t, "runs", s.listed(), "ticket-1 waiting")
			// A question that a later version words anew is asked again.
			s.session.Approver = answering(new([]corral.Question), yes)
			same(t, "status", s.goOn().last().Status, corral.Finished)
			s.did("refund b, notify c")
			holds(t, lastRequest(s.stage).Text(), "And thank them.")
			history, err := s.runs().History(t.Context(), "ticket-1")
			s.must(err)
			same(t, "who answered", outcome{events: history}.of(corral.ApprovalAnswered)[0].By, "the desk")
		})
	}
}

func openSampleFiles(s *till) corral.Store {
	s.must(os.CopyFS(s.home, os.DirFS("testdata/waiting/home")))
	return runfiles.Store{Home: s.home}
}

func openSampleTables(s *till) corral.Store {
	url := testpostgres.URL(s.t)
	dump, err := os.ReadFile("testdata/waiting/postgres.sql")
	s.must(err)
	conn, err := pgx.Connect(s.t.Context(), url)
	s.must(err)
	defer conn.Close(s.t.Context())
	_, err = conn.Exec(s.t.Context(), string(dump))
	s.must(err)
	store, err := postgres.Connect(s.t.Context(), url)
	s.must(err)
	s.t.Cleanup(store.Close)
	return store
}
