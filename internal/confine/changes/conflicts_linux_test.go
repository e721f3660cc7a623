package changes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// snapshot is a Start that holds every folder of a project.
type snapshot struct {
	inodes map[string]uint64
	names  map[string][]string
	index  []byte
}

func (s snapshot) Listing(dir string) (uint64, []string, bool) {
	inode, ok := s.inodes[dir]
	return inode, s.names[dir], ok
}

func (s snapshot) IndexAt(string) []byte { return s.index }

// begin starts a command whose layer is the plain folder upper. A file named secret is out of the command's sight.
func (p *project) begin(upper *project) Command {
	start := snapshot{inodes: map[string]uint64{}, names: map[string][]string{}, index: readGitFile(p.at(".git/index"))}
	p.must(filepath.Walk(p.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.IsDir() {
			start.inodes[path] = inodeOf(info)
		}
		start.names[filepath.Dir(path)] = append(start.names[filepath.Dir(path)], filepath.Base(path))
		return err
	}))
	began := time.Now()
	time.Sleep(2 * clockTick) // the clock of a file's times is coarse
	return Command{
		Layers: []Layer{{Dir: p.dir, Upper: upper.dir, Start: start}}, Began: began,
		Unseen: func(path string) bool { return filepath.Base(path) == "secret" },
	}
}

// A conflictCase is three scripts: the user runs before, the command writes its layer, and the user runs meanwhile.
// The names in conflicts must be reported. If there are none, the changes land and the script check must pass.
type conflictCase struct{ before, layer, meanwhile, conflicts, check string }

func runConflicts(t *testing.T, cases map[string]conflictCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, upper := newProject(t), newProject(t)
			p.shell(c.before)
			upper.shell("real='" + p.dir + "'\n" + c.layer)
			command := p.begin(upper)
			p.shell(c.meanwhile)
			list, err := command.Read(t.Context())
			var got string
			if conflict, ok := errors.AsType[*Conflict](err); ok {
				got = strings.ReplaceAll(strings.Join(conflict.Paths, " "), p.dir+separator, "")
			} else {
				p.must(errors.Join(err, p.land(list, allowAll)))
			}
			if got != c.conflicts {
				t.Fatalf("the conflicts are %q, want %q", got, c.conflicts)
			}
			p.shell(c.check)
		})
	}
}

func TestWhatTheUserChangedDuringACommandIsAConflict(t *testing.T) {
	const folder, edit = "mkdir -p d/e; echo 1 > d/e/a", "mkdir -p d/e; echo 2 > d/e/a"
	runConflicts(t, map[string]conflictCase{
		"nothing":           {folder, edit, "", "", `test "$(cat d/e/a)" = 2`},
		"an edit":           {folder, edit, "echo 3 > d/e/a", "d/e/a", ""},
		"a deletion":        {folder, edit, "rm d/e/a", "d/e/a", ""},
		"a replaced folder": {"mkdir d other", "mkdir d; echo 2 > d/a", "mv d old; mv other d", "d", ""},
		"a folder moved in": {"mkdir other; echo 1 > other/a", "mkdir d; echo 2 > d/a", "mv other d", "d/a", ""},
		"the same edit": {"echo 1 > a", "echo 2 > a; touch -t 200101010000 a", "echo 2 > a", "",
			`test -z "$(find a -mtime +1)"`},
		"a database's new log": {"echo 1 > db", "echo 2 > db", "echo log > db-wal", "db", ""},
	})
}

func TestAChangeToAFileThatTheCommandCouldNotSeeIsNoConflict(t *testing.T) {
	p, upper := newProject(t), newProject(t)
	upper.save("secret", "guess")
	command := p.begin(upper)
	p.save("secret", "canary")
	if _, err := command.Read(t.Context()); err != nil {
		t.Errorf("the command learns that the file has changed: %v", err)
	}
}

// Scripts on a repository in which a has been edited, and b has not. The edit changes the size,
// since git could otherwise miss it when it reads a newer copy of the index.
const (
	editedRepository = "git init -q; echo 1 > a; echo 1 > b; git add .; echo 22 > a"
	copyOfIndex      = `mkdir .git; cp "$real/.git/index" .git; export GIT_INDEX_FILE="$PWD/.git/index"; cd "$real"` + "\n"
	refreshIndex     = "touch -t 200101010000 b; git update-index -q --refresh || true"
)

func TestGitsIndexConflictsOnlyIfBothStagedSomething(t *testing.T) {
	const stagesA = `test "$(git show :a)" = 22`
	runConflicts(t, map[string]conflictCase{
		"the user refreshes":    {editedRepository, copyOfIndex + "git add a", refreshIndex, "", stagesA},
		"the command refreshes": {editedRepository, copyOfIndex + refreshIndex, "git add a", "", stagesA},
		"both stage":            {editedRepository, copyOfIndex + "git rm -q --cached b", "git add a", ".git/index", ""},
	})
}

func TestARefreshOfGitsIndexBeforeTheLandingIsNoConflict(t *testing.T) {
	for name, c := range map[string]struct {
		layer, waiting string
		conflicts      bool
	}{
		"the user refreshes":    {"git add a", refreshIndex, false},
		"the command refreshes": {refreshIndex, "git add a", false},
		"both stage":            {"git rm -q --cached b", "git add a", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, upper := newProject(t), newProject(t)
			p.shell(editedRepository)
			upper.shell("real='" + p.dir + "'\n" + copyOfIndex + c.layer)
			list, err := p.begin(upper).Read(t.Context())
			p.must(err)
			p.shell(c.waiting)
			landing := NewLanding(slices.Clone(list))
			for _, err := range []error{landing.Check(), p.land(list, allowAll)} {
				if _, conflicts := errors.AsType[*Conflict](err); conflicts != c.conflicts || !conflicts && err != nil {
					t.Errorf("got %v", err)
				}
			}
			p.shell(`test "$(git show :a)" = 22`)
		})
	}
}

func TestAFileThatIsInUseMayChangeItsMode(t *testing.T) {
	p, upper := newProject(t), newProject(t)
	p.save("log", "same")
	upper.shell("printf same > log; chmod 700 log")
	file, err := os.OpenFile(p.at("log"), os.O_WRONLY, 0)
	p.must(err)
	defer file.Close()
	p.landUpper(upper)
	p.shell("test -x log")
}

func TestACommandsRefreshDoesNotReplaceTheUsersLaterOne(t *testing.T) {
	p, upper := newProject(t), newProject(t)
	p.shell(editedRepository)
	upper.shell("real='" + p.dir + "'\n" + copyOfIndex + refreshIndex)
	list, err := p.begin(upper).Read(t.Context())
	p.must(err)
	p.shell(strings.ReplaceAll(refreshIndex, "2001", "2002"))
	want := readGitFile(p.at(".git/index"))
	p.must(p.land(list, allowAll))
	p.holds(".git/index", string(want))
}

func TestWithoutASnapshotAnyChangeToGitsIndexIsAConflict(t *testing.T) {
	p, upper := newProject(t), newProject(t)
	p.shell(editedRepository)
	upper.shell("real='" + p.dir + "'\n" + copyOfIndex + "git add a")
	command := p.begin(upper)
	command.Layers[0].Start = nil
	p.shell(refreshIndex)
	_, err := command.Read(t.Context())
	if _, conflicts := errors.AsType[*Conflict](err); !conflicts {
		t.Errorf("got %v", err)
	}
}

func TestAPathThatCannotBeLookedAtFailsTheCheck(t *testing.T) {
	landing := NewLanding([]Change{{Path: newProject(t).at(strings.Repeat("a", 300)), After: State{Kind: File}}})
	if landing.Check() == nil {
		t.Error("the check passed")
	}
}

func TestAMissingFileIsCertainlyNotInUse(t *testing.T) {
	if locked, written, certain := probe(newProject(t).at("missing")); locked || written || !certain {
		t.Errorf("locked: %v, written: %v, certain: %v", locked, written, certain)
	}
}
