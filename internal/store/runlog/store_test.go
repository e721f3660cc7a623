package runlog

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// usedAt sets when a run was last used, in days before now.
func usedAt(t *testing.T, run *Run, days int) *Run {
	t.Helper()
	then := time.Now().AddDate(0, 0, -days)
	must(t, os.Chtimes(filepath.Join(run.Dir, transcriptFile), then, then))
	return run
}

func elsewhere(t *testing.T, s Store) *Run {
	t.Helper()
	run, err := s.Create(Header{Project: "/projects/other"})
	must(t, err)
	must(t, run.Close())
	return run
}

func TestOnlyRunsAreIgnoredByGit(t *testing.T) {
	for name, c := range map[string]struct{ file, text, want string }{
		"a new folder":         {want: "*\n"},
		"the user's folder":    {file: "agent.yaml"},
		"their own .gitignore": {file: ignoreFile, text: "bin\n", want: "bin\n"},
	} {
		s := newStore(t)
		s.Dir = filepath.Join(t.TempDir(), "runs")
		if c.file != "" {
			must(t, os.Mkdir(s.Dir, 0o700))
			write(t, c.text, s.Dir, c.file)
		}
		run := start(t, s)
		if got, _ := os.ReadFile(filepath.Join(s.Dir, ignoreFile)); string(got) != c.want {
			t.Errorf("%s: .gitignore = %q, want %q", name, got, c.want)
		}
		if got := read(t, run.Dir, ignoreFile); got != "*\n" {
			t.Errorf("%s: the run's .gitignore = %q", name, got)
		}
	}
}

func TestFirstRunsAgreeOnOneKey(t *testing.T) {
	s := newStore(t)
	var sessions sync.WaitGroup
	for range 16 {
		sessions.Go(func() {
			run, err := s.Create(Header{})
			if err == nil {
				err = run.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	sessions.Wait()
	ids, err := s.IDs()
	must(t, err)
	if damaged := func(id string) bool { return s.Verify(id).Damage != nil }; len(ids) != 16 || slices.ContainsFunc(ids, damaged) {
		t.Errorf("%d runs, not all whole", len(ids))
	}
}

func TestIDsSortByTime(t *testing.T) {
	now := time.Date(2026, 12, 31, 23, 59, 59, 999_998_000, time.UTC)
	for range 20 {
		earlier := newID(now)
		now = now.Add(time.Microsecond)
		if CheckID(earlier) != nil || earlier >= newID(now) {
			t.Fatalf("%s comes before %s", newID(now), earlier)
		}
	}
}

func TestFind(t *testing.T) {
	s := newStore(t)
	const id = "20260101-000000-abcdef01"
	for _, name := range []string{id, "20260102-000000-abcdef01", "notes"} {
		must(t, os.MkdirAll(filepath.Join(s.Folder(), name), 0o700))
	}
	for _, name := range []string{id, "20260101", strings.ToUpper(id) + "\r\n"} {
		if got, err := s.Find(name); got != id || err != nil {
			t.Errorf("Find(%q) = %q, %v", name, got, err)
		}
	}
	for _, name := range []string{"", "2026", "notes", "..", "../runs/" + id, id + "/", "*"} {
		if got, err := s.Find(name); !errors.Is(err, ErrNoRun) {
			t.Errorf("Find(%q) = %q, %v", name, got, err)
		}
	}
}

func TestResumeRefusesByName(t *testing.T) {
	s := newStore(t)
	s.Dir = t.TempDir()
	stranger := s
	stranger.Agent = "clerk"
	for want, run := range map[string]*Run{
		"in use":                           start(t, s),
		"another project, /projects/other": elsewhere(t, s),
		"the agent clerk":                  recorded(t, stranger),
		"another key":                      recorded(t, Store{Home: t.TempDir(), Agent: s.Agent, Dir: s.Dir}),
	} {
		before := read(t, run.Dir, transcriptFile)
		_, _, err := s.Resume(run.ID, Header{Project: project})
		wantError(t, err, run.ID, want)
		if read(t, run.Dir, transcriptFile) != before {
			t.Errorf("%s: the transcript changed", want)
		}
		if s.inUse(run.ID) != (want == "in use") {
			t.Errorf("%s: the lock is wrong", want)
		}
	}
}

// emptyRuns leaves the folders of runs that were killed at each step before their first line.
func emptyRuns(t *testing.T, s Store) (ids []string) {
	t.Helper()
	for _, files := range []map[string]string{
		{},
		{lockFile: "", ignoreFile: "", headFile: ""},
		{headFile: `{"version":1,"lines":0}`, conversationFile: `{"version":1}` + "\n", transcriptFile: `{"vers`},
	} {
		id := newID(time.Now())
		must(t, os.MkdirAll(filepath.Join(s.Folder(), id), 0o700))
		for name, text := range files {
			write(t, text, s.Folder(), id, name)
		}
		ids = append(ids, id)
	}
	return ids
}

func TestLatestIsTheProjectsLastUsedRun(t *testing.T) {
	s := newStore(t)
	s.Dir = t.TempDir()
	if _, err := s.Latest(project); !errors.Is(err, ErrNoRun) {
		t.Errorf("with no runs: %v", err)
	}
	older := usedAt(t, recorded(t, s), 3)
	newer := usedAt(t, recorded(t, s), 2)
	other := usedAt(t, elsewhere(t, s), 1)
	recorded(t, Store{Home: s.Home, Agent: "clerk", Dir: s.Dir})
	for _, id := range emptyRuns(t, s) {
		_, _, err := s.Resume(id, Header{Project: project})
		wantError(t, err, id, "nothing was recorded")
	}
	if got, err := s.IDs(); err != nil || !slices.Equal(got, []string{other.ID, newer.ID, older.ID}) {
		t.Errorf("IDs = %v, %v", got, err)
	}
	for _, want := range []*Run{newer, older} {
		if got, err := s.Latest(project); got != want.ID || err != nil {
			t.Errorf("Latest = %s, %v, want %s", got, err, want.ID)
		}
		resume(t, s, older.ID)
	}
}

func TestLatestPassesOverARunThatGotNoPrompt(t *testing.T) {
	s := newStore(t)
	idle := start(t, s)
	must(t, idle.Close())
	if got, err := s.Latest(project); got != idle.ID || err != nil {
		t.Errorf("with no other run, Latest = %s, %v", got, err)
	}
	used := usedAt(t, recorded(t, s), 1)
	if got, err := s.Latest(project); got != used.ID || err != nil {
		t.Errorf("Latest = %s, %v, want %s", got, err, used.ID)
	}
}

func TestPrune(t *testing.T) {
	s := newStore(t)
	s.Dir = t.TempDir()
	recent, kept, old := usedAt(t, recorded(t, s), 1), usedAt(t, recorded(t, s), 40), usedAt(t, recorded(t, s), 50)
	must(t, os.Mkdir(filepath.Join(old.Dir, "questions"), 0o700))
	busy, newer := usedAt(t, start(t, s), 60), recorded(t, s)
	write(t, swap(`"version":1`, `"version":2`)(read(t, newer.Dir, transcriptFile)), newer.Dir, transcriptFile)
	usedAt(t, newer, 70)
	const empty, lookalike = "20200102-000000-00000000", "20200101-000000-00000000"
	for _, name := range []string{empty, lookalike, "notes"} {
		must(t, os.Mkdir(filepath.Join(s.Dir, name), 0o700))
	}
	write(t, "mine", s.Dir, lookalike, "photo.jpg")
	for days, name := range map[int]string{100: empty, 101: lookalike} {
		then := time.Now().AddDate(0, 0, -days)
		must(t, os.Chtimes(filepath.Join(s.Dir, name), then, then))
	}
	stay := append(emptyRuns(t, s), recent.ID, kept.ID, busy.ID, newer.ID, lookalike, "notes", ignoreFile,
		usedAt(t, elsewhere(t, s), 90).ID,
		usedAt(t, recorded(t, Store{Home: s.Home, Agent: "clerk", Dir: s.Dir}), 90).ID)

	for _, dryRun := range []bool{true, false} {
		got, err := s.Prune(Pruning{Project: project, Before: time.Now().AddDate(0, 0, -30), Keep: 2, DryRun: dryRun})
		must(t, err)
		skipped := []Skip{{busy.ID, "it is in use"}, {newer.ID, "a newer Corral recorded it"}, {lookalike, "it cannot be read as a run"}}
		if !slices.Equal(got.Removed, []string{old.ID, empty}) || !slices.Equal(got.Skipped, skipped) {
			t.Errorf("dry run %v: %+v", dryRun, got)
		}
		for _, name := range append(got.Removed, stay...) {
			_, err := os.Stat(filepath.Join(s.Dir, name))
			if want := dryRun || slices.Contains(stay, name); (err == nil) != want {
				t.Errorf("dry run %v: %s: %v", dryRun, name, err)
			}
		}
	}
	if got := s.Verify(busy.ID); got.Status != Running {
		t.Errorf("the run in use: %+v", got)
	}
}
