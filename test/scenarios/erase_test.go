package scenarios

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/store/runlog"
)

func TestErasingATenantForgetsItsFileNames(t *testing.T) {
	s := newStage(t)
	for _, tenant := range []string{"walrus", "badger"} {
		s.session.Tenant, s.session.Project = tenant, t.TempDir()
		s.model = scripted.New(writeTurn("drafts/diagnosis-of-"+tenant+".md", "x"))
		same(t, "verdicts", s.run("go").verdicts(), "allow")
	}
	s.session = corral.SessionOptions{Tenant: "walrus"}
	s.must(s.runs().Erase(t.Context()))
	written, err := os.ReadFile(filepath.Join(s.home, "written.jsonl"))
	s.must(err)
	lacks(t, string(written), "walrus")
	holds(t, string(written), "diagnosis-of-badger")
}

func TestAFolderThatWasSharedBecomesNobodysOwn(t *testing.T) {
	s := newStage(t, writeTurn("drafts/north.md", "x"))
	s.session = corral.SessionOptions{Tenant: "north", Project: t.TempDir(), SharedFolders: true}
	same(t, "verdicts", s.run("go").verdicts(), "allow")

	s.session.Tenant, s.session.SharedFolders = "east", false
	session, err := s.agent().Start(t.Context(), s.session)
	if fails(t, err, corral.ErrInvalid); err == nil {
		s.must(session.Close())
	}
	s.must(s.runs().Erase(t.Context()))
	_, err = os.Stat(filepath.Join(s.session.Project, "drafts/north.md"))
	s.must(err)

	s.session.Tenant = "north" // who alone has used the folder
	s.must(s.start().Close())
}

func TestErasingWithAProjectRemovesFoldersThatNoSessionHasClaimed(t *testing.T) {
	s := newStage(t)
	s.write("north/drafts/a.md", "")
	s.write("drafts/a.md", "")
	north := filepath.Join(s.project, "north")
	erases := func(options corral.SessionOptions, want error) {
		t.Helper()
		s.session = options
		s.must(s.runs().Erase(t.Context()))
		_, err := os.Stat(filepath.Join(options.Project, "drafts/a.md"))
		failsWith(t, options.Project, err, want)
	}
	erases(corral.SessionOptions{Tenant: "north", Project: s.project}, nil) // every tenant used to get this one
	erases(corral.SessionOptions{Tenant: "north", Project: north, SharedFolders: true}, nil)
	erases(corral.SessionOptions{Tenant: "north", Project: north}, fs.ErrNotExist)
}

func TestErasingAsksWhoseTheFolderOfAnEarlierReleaseIs(t *testing.T) {
	s := newStage(t)
	s.write("north/drafts/a.md", "")
	north := filepath.Join(s.project, "north")
	s.session = corral.SessionOptions{Tenant: "north"}
	// The last session of this run says neither that it was a runner's nor that it was not, as in earlier releases.
	run, err := runlog.Store{Home: s.home, Agent: s.spec.Name, Tenant: "north"}.CreateAs("old", runlog.Header{Project: north})
	s.must(err)
	s.must(errors.Join(run.Record(runlog.Entry{Kind: runlog.Resumed}), run.Close()))

	err = s.runs().Erase(t.Context())
	fails(t, err, corral.ErrInvalid)
	holds(t, fmt.Sprint(err), north, "SharedFolders")
	same(t, "runs", s.listed(), "old unfinished")

	s.session.Project = north
	s.must(s.runs().Erase(t.Context()))
	same(t, "runs", s.listed(), "")
	_, err = os.Stat(filepath.Join(north, "drafts"))
	fails(t, err, fs.ErrNotExist)
}
