package changes

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/test/testneed"
)

// shell runs a script in the project, away from the user's git settings.
func (p *project) shell(script string) {
	p.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = p.dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TEMPLATE_DIR=",
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@x.example"}
	if strings.Contains(script, "git ") {
		testneed.Program(p, "git")
	}
	if output, err := command.CombinedOutput(); err != nil {
		p.Fatalf("%s: %v: %s", script, err, output)
	}
}

// states returns the state of each path in the project, and adds each file's content to kept, by its hash.
func (p *project) states(kept map[string]string) map[string]State {
	var d disk
	defer d.close()
	found := map[string]State{}
	p.must(filepath.WalkDir(p.dir, func(path string, _ fs.DirEntry, _ error) error {
		c, err := d.look(p.Context(), path)
		if found[path] = c.Before; c.Before.Kind == File {
			data, _ := os.ReadFile(path)
			kept[c.Before.Hash] = string(data)
		}
		return err
	}))
	return found
}

// landed runs a script as if its changes had landed an hour ago. Content that starts with "lost" is not kept.
func (p *project) landed(script string) Reversal {
	const age = "\nfind . -exec touch -h -t 200101010000 {} +"
	kept := map[string]string{}
	before := p.states(kept)
	p.shell(script + age)
	after := p.states(kept)
	reversal := Reversal{Project: p.dir, Landed: time.Now().Add(-time.Hour), Kept: func(_ context.Context, hash string) Content {
		if text, found := kept[hash]; !found || strings.HasPrefix(text, "lost") {
			return nil
		}
		return func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(kept[hash])), nil }
	}}
	both := maps.Clone(before)
	maps.Copy(both, after)
	for path := range both {
		if !before[path].Same(after[path]) {
			reversal.Changes = append(reversal.Changes, Change{Path: path, Before: before[path], After: after[path]})
		}
	}
	reversal.Changes = Net(reversal.Changes)
	return reversal
}

// reverse takes the changes back, and returns the names that were left.
func (p *project) reverse(reversal Reversal) string {
	p.Helper()
	list, left, err := reversal.Plan(p.Context())
	p.must(err)
	p.must(p.land(list, allowAll))
	return strings.ReplaceAll(strings.Join(slices.Compact(Collapse(left)), " "), p.dir+separator, "")
}

// A reversalCase is three scripts: the user runs before, the changes of agent land, and the user runs since.
// The reversal must then leave the names in left, and the script check must pass.
type reversalCase struct{ before, agent, since, left, check string }

func runReversals(t *testing.T, cases map[string]reversalCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.shell(c.before)
			reversal := p.landed(c.agent)
			p.shell(c.since)
			if left := p.reverse(reversal); left != c.left {
				t.Errorf("left %q, want %q", left, c.left)
			}
			p.shell(c.check)
		})
	}
}

func TestAReversalKeepsARepositorySound(t *testing.T) {
	const (
		repository = "git init -q -b main; echo 1 > a; echo 1 > b; git add .; git commit -qm 1\n"
		twoCommits = repository + "git checkout -qb next; echo 22 > a; echo 22 > b; git commit -qam 2; git checkout -q main\n"
	)
	runReversals(t, map[string]reversalCase{
		"objects of a commit stay": {repository, "echo 22 > a; git commit -qam 2", "git branch kept", "",
			`test "$(git show kept:a)$(cat a)" = 221`},
		"a repository is reversed whole or not at all": {repository, "git tag x; git tag y", "git commit -q --allow-empty -m 2; git tag -f y", ".git",
			"git rev-parse x y"},
		"a new branch goes": {repository, "git branch made", "git checkout -qb other", "", "test ! -e .git/refs/heads/made"},
		"a new branch that is checked out stays": {repository, "git branch made", "git checkout -q made", ".git",
			"git rev-parse --verify HEAD"},
		"a new packed branch that is checked out stays": {repository + "git pack-refs --all", "git branch made; git pack-refs --all", "git checkout -q made", ".git",
			"git rev-parse --verify HEAD"},
		"a new folder of objects stays": {repository, "mkdir -p .git/lfs/objects; echo 1 > .git/lfs/objects/x", "", "", "test -e .git/lfs/objects/x"},
		"a branch that was packed comes back": {repository + "git pack-refs --all", "git commit -q --allow-empty -m 2", "", "",
			`test "$(git log --format=%s)" = 1`},
		"an index that the user reset holds nothing up": {repository + "echo 22 > a", "git add a; git tag x", "git reset -q", "", "test ! -e .git/refs/tags/x"},
		"a checkout is reversed":                        {twoCommits, "git checkout -q next", "", "", `test "$(git branch --show-current)$(cat a)" = main1`},
		"a checkout stays whole": {twoCommits, "git checkout -q next", "echo 333 > a", ".git a b",
			`test "$(git branch --show-current)$(cat b)" = next22`},
		"a merge stays whole": {twoCommits, "git merge -q next", "echo 333 > a", ".git a b", `test "$(cat b)" = 22`},
		"an edit beside a commit is reversed": {repository, "echo 22 > a; echo 22 > b; git commit -qam 2", "echo 333 > a", "a",
			`test "$(cat b)" = 1`},
		"a clone that is in use stays whole": {"", "mkdir new; cd new\n" + repository, "git -C new branch kept", "new/.git new/a new/b",
			"test -e new/a"},
	})
}

func TestAReversalKeepsADatabaseWithItsLog(t *testing.T) {
	const database, written = "echo 1 > db; echo log1 > db-wal", "echo 2 > db; echo log2 > db-wal"
	runReversals(t, map[string]reversalCase{
		"a database goes with its log":    {database, written, "", "", `test "$(cat db)$(cat db-wal)" = 1log1`},
		"a database stays with its log":   {database, written, "echo 3 > db-wal", "db db-wal", `test "$(cat db)" = 2`},
		"a log stays with its database":   {database, written, "echo 3 > db", "db db-wal", `test "$(cat db-wal)" = log2`},
		"a database with a new log stays": {"echo 1 > db", "echo 2 > db", "echo log > db-journal", "db", `test "$(cat db)" = 2`},
		"a folder has no log":             {"", "mkdir d; echo 1 > d-wal", "echo 2 > d-wal", "d-wal", "test ! -e d"},
	})
}

func TestAReversalRemovesNoLastCopy(t *testing.T) {
	runReversals(t, map[string]reversalCase{
		"a rename needs no kept copy":            {"echo lost > a", "mv a b", "", "", "test -e a -a ! -e b"},
		"a rename stays whole":                   {"echo 1 > a", "mv a b", "echo 2 > a", "a b", `test "$(cat b)" = 1`},
		"a rename out of a removed folder stays": {"mkdir d; echo 1 > d/a", "mv d/a b", "rmdir d", "b d/a", "test -e b"},
		"an archive of a lost file stays":        {"echo lost > a", "echo archive > b; rm a", "", "a b", "test -e b"},
		"a mode needs no kept copy":              {"echo lost > a", "chmod +x a; mkdir d", "", "", "test ! -x a -a ! -e d"},
	})
}

func TestAReversalKeepsTheFoldersThatAreInUse(t *testing.T) {
	runReversals(t, map[string]reversalCase{
		"a new folder goes":                     {"", "mkdir d; echo 1 > d/a", "", "", "test ! -e d"},
		"a new folder with a user's file stays": {"", "mkdir d; echo 1 > d/a", "echo 2 > d/b", "", "test ! -e d/a -a -e d/b"},
		"a new folder with an edit stays":       {"", "mkdir d; echo 1 > d/a", "echo 2 > d/a", "d/a", `test "$(cat d/a)" = 2`},
		"a file does not replace a full folder": {"echo 1 > d", "rm d; mkdir d", "echo 2 > d/b", "d", "test -e d/b"},
		"a removed folder comes back":           {"mkdir d; echo 1 > d/a", "rm -r d", "", "", "test -e d/a"},
		"a file needs its folder":               {"mkdir d; echo 1 > d/a", "rm d/a", "rmdir d", "d/a", "test ! -e d"},
		"a file needs its folder back":          {"mkdir d; echo 1 > d/a", "rm -r d", "ln -s nowhere d", "d d/a", "test -h d"},
		"a folder's mode is reversed":           {"mkdir -m 755 d; echo 1 > d/a", "chmod 700 d", "", "", `test "$(stat -c %a d)" = 755`},
		"a pipe is never made":                  {"mkfifo p", "rm p", "", "", "test ! -e p"},
	})
}

func TestAReversalLeavesAFileThatTheUserChangedBetweenTwoLandings(t *testing.T) {
	p := newProject(t)
	p.save("a", "1\n")
	first := p.landed("echo 2 > a")
	p.save("a", "user\n")
	second := p.landed("echo 2 > a")
	first.Changes = Net(append(first.Changes, second.Changes...))
	if left := p.reverse(first); left != "a" {
		t.Errorf("left %q", left)
	}
	p.holds("a", "2\n")
}

func TestAReversalChangesNothingIfAKeptBranchCannotBeRead(t *testing.T) {
	p := newProject(t)
	p.shell("git init -q; git commit -q --allow-empty -m 1")
	reversal := p.landed("git commit -q --allow-empty -m 2")
	reversal.Kept = func(context.Context, string) Content {
		return func() (io.ReadCloser, error) { return nil, fs.ErrPermission }
	}
	p.shell("touch .git/HEAD")
	if list, _, err := reversal.Plan(t.Context()); err == nil {
		_ = p.land(list, allowAll) // it may fail, or have nothing to do
	}
	p.shell(`test "$(git log -1 --format=%s)" = 2`)
}

func TestAReversalKeepsWhatTheUserSetSince(t *testing.T) {
	p := newProject(t)
	p.save("a", "1\n")
	reversal := p.landed("chmod +x a")
	p.shell("touch -t 201001010000 a")
	p.reverse(reversal)
	p.shell(`test ! -x a -a "$(date -r a +%Y)" = 2010`)

	// The file had another owner when the change landed.
	reversal = p.landed("echo 2 > a")
	landed := &reversal.Changes[0]
	ownerNow := *landed.After.Owner
	landed.Before.Owner, landed.After.Owner, landed.After.Shown = &Owner{1234, 1234}, &Owner{1234, 1234}, "the text's hash"
	list, _, err := reversal.Plan(t.Context())
	if err != nil || len(list) != 1 || *list[0].After.Owner != ownerNow || list[0].Before.Shown != landed.After.Shown {
		t.Errorf("got %+v, %v", list, err)
	}
}

func TestAFileThatWasOnlyTouchedAndIsEditedSinceIsNotReported(t *testing.T) {
	p := newProject(t)
	p.save("a", "1\n")
	touched := Change{Path: p.at("a"), Before: p.states(map[string]string{})[p.at("a")]}
	touched.After = touched.Before
	touched.After.Modified = touched.After.Modified.Add(time.Hour)
	reversal := p.landed("true")
	reversal.Changes = []Change{touched}
	p.save("a", "user\n")
	if left := p.reverse(reversal); left != "" {
		t.Errorf("left %q", left)
	}
	p.holds("a", "user\n")
}

func TestAReversalFailsIfAPathCannotBeLookedAt(t *testing.T) {
	reversal := Reversal{Changes: []Change{{Path: newProject(t).at(strings.Repeat("a", 300)), After: State{Kind: File}}}}
	if _, _, err := reversal.Plan(t.Context()); err == nil {
		t.Error("it was planned")
	}
}
