package sandbox

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

func gitStage(t *testing.T) *stage {
	testneed.Program(t, "git")
	s := newStage(t, Full)
	s.config.HistoryAccepted = func(string) bool { return true }
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		s.command.Env = append(s.command.Env, "GIT_"+role+"_NAME=test", "GIT_"+role+"_EMAIL=test@example.com")
	}
	return s
}

func TestGitInANewRepository(t *testing.T) {
	s := gitStage(t)
	s.write(`w/odd [x] "*" dir/.env`, canary)
	s.write(`w/odd [x] "*" dir/key`, "not denied here")
	s.expect("cd w/odd*; git init -q && git add . && git ls-files && rm -rf .git", "key")
	s.expect("cd w && git init -q && git config pull.rebase true && git add . && git commit -qm first && git ls-files | wc -l && git status --short", "2")
}

func TestGitInAnExistingRepository(t *testing.T) {
	s := gitStage(t)
	s.write("w/.env.tracked", canary)
	s.unconfined("cd w; ln -s ../.env sub/.env; git init -q; git add .env.tracked private sub/plain sub/.env; git commit -qm first")
	s.expect("cd w; git status --short 2>/dev/null", "")
	s.expect("cd w; echo new > new; git mv sub/plain moved; git add . 2>/dev/null && git commit -qam second 2>/dev/null && git checkout -qb other 2>/dev/null", "")
	if got := s.unconfined("cd w; git show --name-status --format= --no-renames | xargs; git status --short | xargs"); got != "A moved A new D sub/plain\n?? .env ?? sub/key" {
		t.Errorf("the user sees:\n%s", got)
	}
}

func TestAServerCannotChangeHooksOrConfig(t *testing.T) {
	s := gitStage(t)
	s.direct = true
	s.unconfined(`cd w; git init -q; git init -q nested/deep; git init -q --bare bare
		mkdir scripts; git -C nested/deep config core.hooksPath "$PWD/scripts"; mkdir linked; echo 'gitdir: ../bare' > linked/.git`)
	const look = "cd w; cat .git/config nested/deep/.git/config bare/config linked/.git; find . -name planted"
	before := s.unconfined(look)
	s.run(`cd w; $ACT rename .git old; $ACT rename nested old2; echo x > linked/.git
		for d in .git nested/deep/.git bare; do echo x >> $d/config; rm $d/config; mkdir -p $d/hooks; touch $d/hooks/planted; done
		touch scripts/planted`)
	if after := s.unconfined(look); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestGitInALinkedWorktree(t *testing.T) {
	s := gitStage(t)
	s.unconfined("cd $OUT; git init -q; git commit -q --allow-empty -m first; git worktree add -q ../project/w/tree -b work")
	s.expect("cd w/tree; echo a > a; git add . && git commit -qm second && git branch x && git branch -qd x 2>/dev/null && git status --short", "")
	if got := s.unconfined("git -C $OUT log --format=%s work | xargs"); got != "second first" {
		t.Errorf("the log is %q", got)
	}
	s.run("cd $OUT/.git; touch hooks/planted; echo planted | tee -a config HEAD worktrees/tree/commondir worktrees/tree/gitdir")
	if s.leaks("cat $OUT/secret") || s.has("../outside/.git/hooks/planted") || s.unconfined("grep -rl planted $OUT/.git || true") != "" {
		t.Error("the main work tree or its settings were reached")
	}
}

func TestAForgedWorktreeOpensNothing(t *testing.T) {
	s := gitStage(t)
	s.unconfined("cd $OUT; git init -q; git commit -q --allow-empty -m CANARY; git worktree add -q ../other")
	s.unconfined(`mkdir w/a w/b w/fake; echo "gitdir: $OUT/.git/worktrees/other" > w/a/.git
		echo "gitdir: ../fake" > w/b/.git; echo "$OUT/.git" > w/fake/commondir; echo "$PWD/w/b/.git" > w/fake/gitdir`)
	if output, ok := s.run("ls $OUT/.git"); ok || strings.Contains(output, "HEAD") {
		t.Errorf("the outside repository is in sight: %s", output)
	}
}

func TestGitTakesHiddenFilesForUnchanged(t *testing.T) {
	for name, c := range map[string]struct{ init, finish string }{
		"just committed": {"", "true"},
		"version 4":      {"", "git update-index --index-version 4"},
		"version 3":      {"", "touch later; git add -N later; git commit -qam later; git update-index --skip-worktree later"},
		"split index":    {"", "git config core.splitIndex true; git update-index --split-index"},
		"SHA-256":        {"--object-format=sha256", "true"},
		"changed since":  {"", "echo more | tee -a .env private/note"},
		"its own filter": {"", "echo '.env filter=other' > .gitattributes; touch -d 2001-01-01 .env; git add .; git commit -qm filter"},
	} {
		t.Run(name, func(t *testing.T) {
			s := gitStage(t)
			s.write("w/private/deep/caf\xe9", canary)
			s.unconfined("cd w; ln -s note private/link; ln -s missing .env.local; git init -q -b main " + c.init + "; git add .; git commit -qm first; " + c.finish)
			s.write("w/private/untracked", canary)
			s.expect("cd w; git status --short; git diff; find private -name untracked", "")
			s.expect("cd w; echo a >> sub/plain; git stash -q; git stash pop -q; git add -A; git commit -qm second", "")
			s.expect("cd w; git checkout -qb side HEAD~; touch b; git add .; git commit -qm third; git rebase -q main", "")
			s.expect("cd w; git diff --name-only HEAD~2 | xargs", "b sub/plain")
			if s.leaks("grep -r CANARY w/.env w/private") || s.succeeds("echo x > w/private/note") {
				t.Error("a tracked file is not hidden")
			}
		})
	}
}

func TestGitResetsAroundHiddenFiles(t *testing.T) {
	s := gitStage(t)
	s.unconfined("cd w; git init -q; git add .; git commit -qm first")
	s.expect("cd w; echo a > sub/plain; git reset -q --hard; cat sub/plain", "plain")
}

func TestACheckoutThatChangesADeniedFileLandsNothing(t *testing.T) {
	s := gitStage(t)
	s.unconfined("cd w; git init -q -b main; git add .; git commit -qm first; git checkout -qb other; echo 2 | tee -a .env sub/plain; git commit -qam second; git checkout -q main")
	if s.succeeds("git -C w checkout -q other") || !slices.Equal(s.refused, []string{"w/.env"}) {
		t.Errorf("refused: %q", s.refused)
	}
	if got := s.unconfined("cd w; git branch --show-current; git status --short"); got != "main" {
		t.Errorf("the user sees %q", got)
	}
}

func TestATrackedDeniedFileIsNeverCopiedOrMovedAsABlank(t *testing.T) {
	for _, owner := range []string{"", "1000:1000"} {
		s := gitStage(t)
		s.unconfined("cd w; git init -q; git add .; git commit -qm first")
		s.write("w/mirror/key", "precious")
		if owner != "" && os.Getuid() == 0 {
			s.unconfined("chown -R " + owner + " .") // root then keeps its right to read any file
		}
		s.expect("cd w; test -f sub/key && ! cp -r sub/. mirror 2>/dev/null && git status --short", "?? mirror/")
		if s.succeeds("$ACT rename w/sub w/moved") {
			t.Error("a folder was renamed without its denied file")
		}
		if s.read("w/mirror/key") != "precious" || s.read("w/sub/key") != canary || s.has("w/moved") || !s.has("w/sub/plain") {
			t.Errorf("owner %q: %s", owner, s.unconfined("find w/mirror w/sub -ls"))
		}
	}
}

func TestAHistoryWithADeniedFileIsOutOfSight(t *testing.T) {
	for name, c := range map[string]struct{ setUp, tree string }{
		"plain":         {"cd w; git init -q; git add .; git commit -qm first; git gc -q", "w"},
		"file deleted":  {"cd w; git init -q; git add .env; git commit -qm first; rm .env", "w"},
		"split index":   {"cd w; git init -q; git add .; git commit -qm first; git update-index --split-index", "w"},
		"read-only":     {"cd r; git init -q; git add .; git commit -qm first", "r"},
		"its work tree": {"cd w; git init -q; git add .env; git commit -qm first; git worktree add -q tree; git -C tree rm -q .env", "w/tree"},
		"linked":        {"cd $OUT; git init -q; cp secret .env; git add .env; git commit -qm first; git worktree add -q ../project/w/tree", "w/tree"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, direct := range []bool{false, true} {
				s := gitStage(t)
				s.direct = direct
				s.unconfined(c.setUp)
				look := "git -C " + c.tree + " log -p; git -C $OUT log -p"
				if !s.leaks(look) {
					t.Fatal("the history is out of sight although it was accepted")
				}
				s.config.HistoryAccepted, s.command.Scope = nil, nil
				if s.leaks(look) || len(s.report.Unaccepted) == 0 {
					t.Errorf("the history was read, or nobody was told: %+v", s.report)
				}
				s.expect("cat w/sub/plain", "plain")
			}
		})
	}
}

func TestAnOutsideIndexTellsNothing(t *testing.T) {
	s := gitStage(t)
	s.write("../outside/private/"+canary, "")
	s.unconfined("cd $OUT; git init -q; git add .; echo gitdir: $OUT/.git > ../project/w/.git")
	if s.leaks("ls w/private") {
		t.Error("a name from an outside repository shows")
	}
}

func TestWorktreesOutOfSightAreNotPruned(t *testing.T) {
	s := gitStage(t)
	s.unconfined("cd w; git init -q; git commit -q --allow-empty -m first; git worktree add -q $OUT/tree; git worktree add -q inner")
	const look = "cd w/.git/worktrees/tree; cksum HEAD index gitdir commondir"
	before := s.unconfined(look)
	s.expect("cd w; git gc -q", "")
	s.run("cd w; git worktree prune; rm .git/worktrees/tree/HEAD")
	if after := s.unconfined(look); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	s.expect("cd w/inner; git commit -q --allow-empty -m second", "")
}

func TestGitInASubmodule(t *testing.T) {
	s := gitStage(t)
	s.unconfined("git init -q --separate-git-dir $OUT/module w; git -C w config core.worktree ../../project/w; mkdir w/forged; cp w/.git w/forged")
	s.expect("cd w; git add sub/plain; git commit -qm first; git ls-files", "sub/plain")
	if s.succeeds("touch $OUT/module/hooks/planted || echo >> $OUT/module/config") {
		t.Error("its hooks or config were changed")
	}
	s.unconfined("rm w/.git")
	if s.succeeds("ls $OUT/module") {
		t.Error("a folder that it does not name brought it into sight")
	}
}
