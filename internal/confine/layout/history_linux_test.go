package layout

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/corral/corral/internal/confine/gitquery"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/test/testneed"
)

// The other tests of this package are in package sandbox, where they look at what a command can read.

func shell(t *testing.T, dir, script string) {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// changesInCopy returns what is new or different in a changed copy of a folder.
func changesInCopy(dir, copied string) (all []realpath.Change) {
	_ = filepath.WalkDir(copied, func(path string, _ fs.DirEntry, _ error) error {
		var disk realpath.Disk
		change := realpath.Change{Path: dir + path[len(copied):], Is: disk.Kind(path), Content: path}
		before, _ := os.ReadFile(change.Path)
		after, _ := os.ReadFile(path)
		if change.Was = disk.Kind(change.Path); change.Was != change.Is || !bytes.Equal(before, after) {
			all = append(all, change)
		}
		return nil
	})
	return all
}

func TestACommandsOwnCommitsNeedNoSearchAndHideNothing(t *testing.T) {
	testneed.Program(t, "git")
	const (
		ordinary = "echo 2 >> a; git commit -qam ordinary; "
		secret   = "touch .env; git add .env; git commit -qm secret; git rm -q .env; git commit -qm removed; "
	)
	for name, c := range map[string]struct {
		userFirst, userBefore, command, userAfter string
		refused, searches, denied                 bool
	}{
		"a commit":                    {command: ordinary},
		"a branch and a stash":        {command: "git checkout -qb b; " + ordinary + "echo 3 > a; git stash -q"},
		"a denied file":               {command: secret, denied: true},
		"a refused command":           {command: secret, refused: true},
		"only in the reflog":          {command: secret + "git reset -q --hard HEAD~2; " + ordinary, searches: true, denied: true},
		"in a remote-tracking branch": {command: secret + "git update-ref refs/remotes/o/x HEAD; git reset -q --hard HEAD~2; git reflog expire --expire=now --all; " + ordinary, searches: true, denied: true},
		"in a tagged tree":            {command: ordinary + "touch .env; git add .env; git tag tree $(git write-tree); git rm -qf .env", searches: true, denied: true},
		"in a merge that was paused": {
			userFirst: "git checkout -qb b; " + secret + "git checkout -q -; git merge -q --no-ff --no-commit b; git branch -qD b; git reflog expire --expire=now --all",
			command:   "git commit -qm merged", searches: true, denied: true,
		},
		"the user's, before": {command: ordinary, userBefore: secret, searches: true, denied: true},
		"the user's, after":  {command: ordinary, userAfter: secret, searches: true, denied: true},
	} {
		t.Run(name, func(t *testing.T) {
			base := realpath.Follow(t.TempDir())
			top, copied := base+"/project", base+"/copy"
			shell(t, base, "git init -q project; cd project; echo 1 > a; git add a; git commit -qm first; "+c.userFirst)
			granted, err := scope.New(scope.Config{Project: top, Writable: []string{top}, UserHome: base + "/home"})
			if err != nil {
				t.Fatal(err)
			}
			var runs atomic.Int32
			survey := NewSurvey(granted, func(ctx context.Context, call gitquery.Call) error {
				runs.Add(1)
				command := exec.CommandContext(ctx, "git", call.Args...)
				command.Env, command.Dir, command.Stdin, command.Stdout = call.Env, call.Temp, call.Stdin, call.Stdout
				return command.Run()
			})
			first, err := survey.Layout(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			shell(t, top, c.userBefore+"cp -R . ../copy; cd ../copy; "+c.command)
			all := changesInCopy(top, copied)
			first.NewCommits(t.Context(), all, func() realpath.Disk { return realpath.After(all) })
			if !c.refused {
				shell(t, top, "cp -Rf ../copy/. .; "+c.userAfter)
			}

			runs.Store(0)
			next, err := survey.Layout(t.Context(), nil)
			if err != nil || slices.Contains(next.InHistory, top+"/.env") != c.denied || (runs.Load() > 0) != c.searches {
				t.Errorf("%d runs of git found %q, %v", runs.Load(), next.InHistory, err)
			}
		})
	}
}
