package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/test/testneed"
)

const readEveryObject = "git -C w cat-file --batch --batch-all-objects"

func TestADeniedFileIsFoundAnywhereInTheHistory(t *testing.T) {
	const commit = "git add -f .env; git commit -qm secret; "
	for name, script := range map[string]string{
		"untracked since":           commit + "git rm -q --cached .env; git commit -qm untrack; git gc -q",
		"another branch":            "git checkout -qb other; " + commit + "git checkout -q main",
		"a tag":                     "git checkout -q --detach; " + commit + "git tag -a v -m v; git checkout -q main; git reflog expire --expire=now --all",
		"a ref to a tree":           "git update-ref refs/saved/a HEAD^{tree}; git add -f .env; git update-ref refs/saved/b $(git write-tree); git reset -q",
		"a tag of a tree":           "git add -f .env; git tag -a v -m v $(git write-tree); git reset -q",
		"another work tree's index": "git worktree add -q $OUT/tree; cp .env $OUT/tree; git -C $OUT/tree add -f .env",
		"the reflog":                commit + "git reset -q --hard HEAD~",
		"an older stash":            "git stash -qu; touch b; git stash -qu",
		"only in a merge": "git checkout -qb other; git commit -q --allow-empty -m other; git checkout -q main; git merge -q --no-ff --no-commit other; " +
			commit + "git rm -q .env; git commit -qm remove",
		"a sparse index": "mkdir api; mv .env api; git add api; git commit -qm secret; git sparse-checkout set --cone --sparse-index sub",
		"replaced":       commit + "git reset -q HEAD~; git replace HEAD@{1} HEAD",
		"odd settings":   "git stash -qu; git config log.showRoot false; git config diff.orderFile missing; git config color.ui always",
	} {
		t.Run(name, func(t *testing.T) {
			s := gitStage(t)
			s.config.HistoryAccepted = nil
			s.unconfined("cd w; rm -r private sub/key; git init -q -b main; git add sub; git commit -qm first")
			s.expect("git -C w log --format=%s", "first")
			s.unconfined("cd w; (" + script + ") >/dev/null 2>&1")
			if s.leaks(readEveryObject) || len(s.report.Unaccepted) != 1 || filepath.Base(s.report.Unaccepted[0]) != ".env" {
				t.Errorf("the history was read, or the file was not named: %q", s.report.Unaccepted)
			}
		})
	}
}

func TestADeniedFileThatWasOnceStagedIsHiddenAmongTheObjects(t *testing.T) {
	for name, script := range map[string]string{
		"unstaged":        "git add -A; git reset -q",
		"a dropped stash": "git stash -qu; git stash pop -q",
		"saved with CRLF": `printf '\r\n' >> .env; git -c core.autocrlf=input add -A 2>/dev/null; git reset -q`,
	} {
		t.Run(name, func(t *testing.T) {
			s := gitStage(t)
			s.config.HistoryAccepted = nil
			s.unconfined("cd w; rm -r private sub/key; git init -q -b main; git add sub; git commit -qm first; " + script)
			if s.leaks(readEveryObject) {
				t.Error("the object was read")
			}
			s.expect("cd w; echo more >> sub/plain; git commit -qam second; git gc -q; git log --format=%s", "second\nfirst")
			if s.leaks(readEveryObject) {
				t.Error("the object was read after git gc")
			}
		})
	}
}

func TestACommandCannotBringAHiddenObjectBack(t *testing.T) {
	const commit = "$(printf '100644 blob %s\\tx\\n' $object | git mktree --missing | xargs git commit-tree -m x)"
	for name, c := range map[string]struct {
		script   string
		withheld bool
	}{
		"staged":                     {"git update-index --add --cacheinfo 100644,$object,x", true},
		"staged over another file":   {"git update-index --add --cacheinfo 100644,$object,sub/plain", true},
		"committed":                  {"git branch x " + commit, true},
		"in a remote-tracking ref":   {"git update-ref refs/remotes/origin/x " + commit, true},
		"in FETCH_HEAD":              {"echo " + commit + " > .git/FETCH_HEAD", true},
		"the search is made to fail": {"rm -f .git/objects/$(git rev-parse HEAD:sub | sed 's,..,&/,')", false},
		"the file's folder is shut":  {"chmod 0 sub", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := gitStage(t)
			s.config.HistoryAccepted, s.config.HistoryCache = nil, t.TempDir()
			s.unconfined("cd w; rm -r private sub/key; git init -q -b main; git add sub; git commit -qm first; mv .env sub; " +
				"git hash-object -w sub/.env > object")
			s.expect("cd w; object=$(cat object); "+c.script, "")
			defer s.unconfined("chmod 755 w/sub")
			for _, session := range []string{"the next session", "its next command"} {
				if session == "the next session" {
					s.command.Scope = nil
				}
				if s.leaks("cd w; chmod 755 sub; git cat-file -p $(cat object)") || (len(s.report.Unaccepted) > 0) != c.withheld {
					t.Errorf("in %s the object was read, or this is wrong: %q", session, s.report.Unaccepted)
				}
			}
		})
	}
}

func TestAHiddenObjectThatGitPacksStaysOutOfSightUntilItIsPruned(t *testing.T) {
	const packAll = "git repack -qad; git repack -qad --keep-unreachable" // older versions heed the option only if there is a pack
	for name, c := range map[string]struct{ command, pack, release string }{
		"staged":         {"git update-index --add --cacheinfo 100644,$object,x", "git gc -q", "git reset -q"},
		"named by a ref": {"echo $object > .git/refs/tags/x", "git gc -q --prune=now", "git update-ref -d refs/tags/x"},
		"unreachable":    {"true", packAll, "true"},
		"in a partial clone": {
			"true", packAll,
			"git config remote.origin.url $OUT/gone; git config remote.origin.promisor true",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := gitStage(t)
			s.config.HistoryAccepted, s.config.HistoryCache = nil, t.TempDir()
			s.unconfined("cd w; rm -r private sub/key; git init -q -b main; git add sub; git commit -qm first; git hash-object -w .env > object")
			s.expect("cd w; object=$(cat object); "+c.command, "")
			s.unconfined("cd w; " + c.pack)
			s.command.Scope = nil
			if s.leaks(readEveryObject) || !slices.Equal(s.report.Unaccepted, []string{s.path("w/.env")}) {
				t.Errorf("the object was read, or the file was not named: %q", s.report.Unaccepted)
			}
			s.unconfined("cd w; " + c.release + "; git gc -q --prune=now")
			s.expect("git -C w log --format=%s", "first")
		})
	}
}

func TestACommitDoesNotLandIfTheHiddenObjectThatItNeedsWasPruned(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	s.unconfined("cd w; git init -q; git commit -q --allow-empty -m first; echo PORT=1 | tee .env > sub/example; git add .env; git reset -q")
	s.runThen("cd w; git add sub/example; git commit -qm second", func() {
		// Unlike git prune, this always leaves the object's folder, whose loss would be a conflict of its own.
		s.unconfined("cd w; rm -f .git/objects/$(git hash-object .env | sed 's,..,&/,')")
	})
	must(t, s.err)
	if log := s.unconfined("git -C w log --format=%s"); s.refused == nil || strings.Contains(log, "second") {
		t.Errorf("the commit landed without its file: %q", log)
	}
}

func TestACloneInsideTheProjectHidesTheObjectToo(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	s.unconfined("cd w; git init -q; git commit -q --allow-empty -m first; git add .env; git reset -q; git clone -q . copy")
	s.expect("git -C w/copy log --format=%s", "first")
	if s.leaks("git -C w/copy cat-file --batch --batch-all-objects") {
		t.Error("the object was read")
	}
}

func TestAnUntrackedTemplateCanBeStashedTwice(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	s.unconfined("cd w; rm -r private sub/key; git init -q; echo .env > .gitignore; git add -A; git commit -qm first; echo PORT=1 | tee .env > example")
	s.expect("cd w; git stash -qu; git stash pop -q >/dev/null", "")
	s.expect("git -C w stash -qu", "")
	s.expect("cd w; git stash pop -q >/dev/null && cat example", "PORT=1")
}

func TestASymlinkToADeniedFileIsNoReadableCopyOfIt(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	// The symlink's size is that of the file.
	s.unconfined("cd w; git init -q; git commit -q --allow-empty -m first; printf A=12 > .env; git add .env; git reset -q; ln -s .env example")
	s.expect("git -C w cat-file -e $(printf A=12 | git hash-object --stdin) || echo hidden", "hidden")
}

func TestALinkedWorkTreeHidesTheCopyOfTheMainOnesDeniedFile(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	s.unconfined("git init -q $OUT/main; cp w/.env $OUT/main; linked=$PWD/w/linked; cd $OUT/main; git commit -q --allow-empty -m first; " +
		"git add -A; git reset -q; git worktree add -q $linked")
	s.expect("git -C w/linked log --format=%s", "first")
	if s.leaks("git -C w/linked cat-file --batch --batch-all-objects") {
		t.Error("the object was read")
	}
}

func TestAFetchedCopyOfADeniedFileCanBeMerged(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	s.unconfined("cd w; git init -q -b main; git commit -q --allow-empty -m first; git clone -q . other; " +
		"echo PORT=1 | tee .env > other/example; git -C other add example; git -C other commit -qm second")
	s.expect("git -C w fetch -q ./other main", "")
	s.expect("cd w; git merge -q FETCH_HEAD && cat example", "PORT=1")
}

func TestTheTemplateThatADeniedFileWasCopiedFromStaysReadable(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	s.unconfined("cd w; git init -q; echo PORT=1 | tee .env > .env.example; git add .env.example; git commit -qm first; echo HOST=a >> .env.example; git commit -qam second")
	s.expect("git -C w show HEAD~:.env.example", "PORT=1")
}

func TestAHiddenObjectComesBackOnceTheUserCommitsItUnderAnotherName(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	s.unconfined("cd w; git init -q; git commit -q --allow-empty -m first; echo PORT=1 > .env; git add .env; git reset -q")
	s.expect("git -C w cat-file -e $(echo PORT=1 | git hash-object --stdin) || echo hidden", "hidden")
	s.unconfined("cd w; cp .env example; git add example; git commit -qm second")
	s.expect("cd w; git rm -q example; git commit -qm third", "")
	s.expect("git -C w show HEAD~:example", "PORT=1")
}

func TestACopyOfADeniedFileStaysReadableWhileAnotherWorkTreeStagesIt(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	s.unconfined("cd w; git init -q; git commit -q --allow-empty -m first; git worktree add -q other; echo PORT=1 | tee .env > other/example; git -C other add example")
	s.expect("git -C w/other show :example", "PORT=1")
}

func TestACopyOfADeniedFileStaysReadableWhileARefNamesItsTree(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	s.unconfined("cd w; git init -q; git commit -q --allow-empty -m first; git add sub/plain; git update-ref refs/saved/a $(git write-tree); " +
		"echo PORT=1 | tee .env > example; git add example; git update-ref refs/saved/b $(git write-tree); git reset -q")
	s.expect("git -C w show refs/saved/b:example", "PORT=1")
	s.unconfined("git -C w update-ref -d refs/saved/b; echo PORT=2 > w/.env; git -C w add .env; git -C w reset -q")
	s.expect("git -C w cat-file -e $(echo PORT=2 | git hash-object --stdin) || echo hidden", "hidden")
}

func TestASubmoduleThatIsNotCheckedOutIsSearchedToo(t *testing.T) {
	s := gitStage(t)
	s.unconfined(`cd $OUT; git init -q; cp secret .env; git add .env; git commit -qm secret
		cd ../project/w; git init -q; git -c protocol.file.allow=always submodule -q add $OUT libs/a; git commit -qm first; git submodule -q deinit -f libs/a`)
	const look = "git --git-dir w/.git/modules/libs/a --work-tree w show HEAD:.env"
	if !s.leaks(look) {
		t.Fatal("the history is out of sight although it was accepted")
	}
	s.config.HistoryAccepted, s.command.Scope = nil, nil
	if s.leaks(look) || !slices.Equal(s.report.Unaccepted, []string{s.path("w/libs/a/.env")}) {
		t.Errorf("the history was read, or the file was not named: %q", s.report.Unaccepted)
	}
	s.expect("git -C w log --format=%s", "first")
}

func TestTheCacheFollowsTheHistoryFromOneSessionToTheNext(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted, s.config.HistoryCache = nil, t.TempDir()
	for _, step := range []struct {
		script   string
		withheld bool
	}{
		{"git init -q -b main; git add sub/plain; git commit -qm first", false},
		{"git add .env; git commit -qm secret; git rm -q --cached .env; git commit -qm untrack", true},
		{"git commit -q --allow-empty -m later", true},
		{"true", true},
		{"git reset -q HEAD~3; git reflog expire --expire=now --all; git gc -q --prune=now", false},
	} {
		s.unconfined("cd w; " + step.script)
		s.command.Scope = nil
		if s.leaks(readEveryObject) || (len(s.report.Unaccepted) > 0) != step.withheld {
			t.Errorf("after %q: %q", step.script, s.report.Unaccepted)
		}
	}
	if kept, _ := os.ReadDir(s.config.HistoryCache); len(kept) != 1 {
		t.Errorf("the cache holds %v", kept)
	}
}

func TestAHistoryThatGitCannotSearchIsOutOfSight(t *testing.T) {
	s := gitStage(t)
	s.config.HistoryAccepted = nil
	s.unconfined(`cd w; git init -q; git add sub/plain; git commit -qm first; rm -f .git/objects/$(git rev-parse HEAD: | sed 's|..|&/|')`)
	if s.succeeds("ls w/.git") || !slices.Equal(s.report.Unaccepted, []string{s.path("w/.git")}) {
		t.Errorf("unaccepted: %q", s.report.Unaccepted)
	}
	s.config.HistoryAccepted, s.command.Scope = func(path string) bool { return path == s.path("w/.git") }, nil
	s.expect("git -C w log --format=%s", "first")
}

func TestChangesAreJudgedByTheirOwnCommandsLayout(t *testing.T) {
	s := gitStage(t)
	s.unconfined("cd $OUT; git init -q; git commit -q --allow-empty -m first")
	s.run("true")
	earlier := s.report.Layers[0].Layout
	s.unconfined("git -C $OUT worktree add -q ../project/w/tree")
	s.run("true")
	later := s.report.Layers[0].Layout
	ref := changes.ForScope([]changes.Change{{Path: s.path("../outside/.git/refs/heads/new"), After: changes.State{Kind: changes.File}}})
	got := slices.Concat(s.command.Scope.Classify(ref, earlier.Additions()), s.command.Scope.Classify(ref, later.Additions()))
	if !slices.Equal(got, []scope.Class{scope.Forbidden, scope.Ordinary}) || !earlier.Unseen(ref[0].Path) || later.Unseen(ref[0].Path) {
		t.Errorf("only the later command had the repository, but the classes are %v", got)
	}
}

func TestTheHistoryIsSearchedInTheReducedSandboxToo(t *testing.T) {
	git := gitStage(t)
	s := newStage(t, Reduced)
	s.command.Env = git.command.Env
	s.unconfined("cd w; git init -q; git add .env; git commit -qm secret; git rm -q --cached .env")
	s.confine()
	found, err := s.command.Survey.Layout(t.Context(), nil)
	if err != nil || !slices.Equal(found.Unaccepted, []string{s.path("w/.env")}) {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestAGitThatCannotRunInTheSandboxDoesNotHideTheRepository(t *testing.T) {
	s := gitStage(t)
	testneed.Program(t, "/usr/bin/git")
	s.config.HistoryAccepted = nil
	s.unconfined("cd w; git init -q; git add sub/plain; git commit -qm first")
	installation := t.TempDir()
	must(t, os.WriteFile(installation+"/library", nil, 0o644))
	must(t, os.WriteFile(installation+"/git", []byte("#!/bin/sh\ntest -e "+installation+"/library && exec /usr/bin/git \"$@\"\n"), 0o755))
	t.Setenv("PATH", installation+":"+os.Getenv("PATH"))
	s.expect("git -C w log --format=%s", "first")
}
