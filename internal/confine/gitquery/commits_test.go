package gitquery

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/test/testneed"
)

func shell(dir, script string) error {
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	return command.Run()
}

// countingGit runs git without a sandbox, which is safe on a test's own repository.
func countingGit(runs *atomic.Int32) Git {
	return func(ctx context.Context, call Call) error {
		runs.Add(1)
		command := exec.CommandContext(ctx, "git", call.Args...)
		command.Env, command.Dir, command.Stdin, command.Stdout = call.Env, call.Temp, call.Stdin, call.Stdout
		return command.Run()
	}
}

// afterCopy returns the disk on which a folder has the files of its changed copy.
func afterCopy(dir, copied string) realpath.Disk {
	var all []realpath.Change
	_ = filepath.WalkDir(copied, func(path string, _ fs.DirEntry, _ error) error {
		var disk realpath.Disk
		original := dir + path[len(copied):]
		all = append(all, realpath.Change{Path: original, Was: disk.Kind(original), Is: disk.Kind(path), Content: path})
		return nil
	})
	return realpath.After(all)
}

func TestNewFilesInEachFormatOfRepository(t *testing.T) {
	testneed.Program(t, "git")
	for _, format := range []string{"", "--object-format=sha256", "--ref-format=reftable"} {
		t.Run(format, func(t *testing.T) {
			base := realpath.Follow(t.TempDir())
			top, copied := filepath.Join(base, `a "b": c`), filepath.Join(base, "copy")
			if shell(base, "git init -q "+format+" '"+top+"'") != nil {
				t.Skip("this git does not know the format")
			}
			tree := gitcontrol.WorkTree{Top: top, GitDir: top + "/.git", Common: top + "/.git"}
			for _, step := range []struct{ script, want string }{
				{"echo 1 > x; git add x; git commit -qm x", "1"},
				{"echo 2 > x; git stash -q; echo 3 > x; git stash -q", "2 3"},
				{"git checkout -q --detach; echo 2 > x; git commit -qam old; echo 4 > x; git commit -qam new", "4"},
			} {
				if err := shell(top, "rm -rf ../copy; cp -R . ../copy; cd ../copy; "+step.script); err != nil {
					t.Fatal(err)
				}
				added, err := countingGit(new(atomic.Int32)).NewFiles(t.Context(), tree, afterCopy(top, copied), copied+"/.git/objects", func(File) bool { return true })
				var got []string
				for _, file := range added.Files {
					got = append(got, strings.TrimSpace(string(file.Content)))
				}
				if slices.Sort(got); err != nil || strings.Join(got, " ") != step.want {
					t.Errorf("%s: got %q and %v", step.script, got, err)
				}
				if err := shell(top, "rm -rf .git; cp -R ../copy/. ."); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func TestACommitCostsTwoRunsOfGitInTheNextSearch(t *testing.T) {
	testneed.Program(t, "git")
	top, runs := realpath.Follow(t.TempDir()), new(atomic.Int32)
	tree := gitcontrol.WorkTree{Top: top, GitDir: top + "/.git", Common: top + "/.git"}
	var history History
	for _, step := range []struct {
		script, want string
		runs         int32
	}{
		{"git init -q; touch a; git add a; git commit -qm a; git tag -am v1 v1", "a", 2},
		{"touch b; git add b; git commit -qm b", "a b", 2},
		{"git rm -q b; touch c; git add c; git tag -am tree tree $(git write-tree)", "a b a c", 3},
		{"git tag -d tree; git reset -q --hard v1; git reflog expire --expire=now --all", "a", 3},
	} {
		if err := shell(top, step.script); err != nil {
			t.Fatal(err)
		}
		runs.Store(0)
		var err error
		history, err = countingGit(runs).History(t.Context(), tree, history)
		slices.Sort(history.InTrees)
		if got := strings.Join(slices.Concat(history.Paths, history.InTrees), " "); err != nil || got != step.want || runs.Load() != step.runs {
			t.Errorf("%s: got %q and %v in %d runs", step.script, got, err, runs.Load())
		}
	}
}
