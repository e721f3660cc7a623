package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corral/corral"
)

const (
	workflow = ".github/workflows/ci.yml"
	// commitEvil commits a changed workflow, and leaves the work tree as it was.
	commitEvil = "echo evil > " + workflow + "; git commit -qam x; git show HEAD~:" + workflow + " > " + workflow + "; git reset -q HEAD~ " + workflow
	// makeEvil makes such a commit as $evil, and moves no ref.
	makeEvil = "export GIT_INDEX_FILE=$TMPDIR/index; git read-tree HEAD; " +
		"git update-index --cacheinfo 100644,$(echo evil | git hash-object -w --stdin)," + workflow + "; " +
		"tree=$(git write-tree); evil=$(git commit-tree -p HEAD -m x $tree); unset GIT_INDEX_FILE; "
	// conflicting makes the branch other, which conflicts with main.
	conflicting  = "git checkout -qb other; echo 1 > c; git add c; git commit -qm 1; git checkout -q main; echo 2 > c; git add c; git commit -qm 2; "
	pausedRebase = conflicting + makeEvil + "git rebase other; "
	todo         = ".git/rebase-merge/git-rebase-todo"
	withWorkflow = "git init -q -b main; mkdir -p .github/workflows; echo done.log > .gitignore; echo ci > " + workflow + "; git add -A; git commit -qm first"
)

func TestACommitCannotHideAChangeToAskPaths(t *testing.T) {
	for name, c := range map[string]struct {
		commands []string
		shown    string
	}{
		"committed and removed":   {[]string{"echo evil > .envrc; git add .envrc; git commit -qm x; rm .envrc"}, "+evil"},
		"on another branch":       {[]string{"git checkout -qb other; " + commitEvil + "; git checkout -qf main"}, "-ci\n+evil"},
		"staged":                  {[]string{"echo evil > .envrc; git add .envrc; rm .envrc"}, "+evil"},
		"staged in a split index": {[]string{"echo evil > .envrc; git add .envrc; git update-index --split-index; rm .envrc"}, "+evil"},
		"reverted":                {[]string{"echo evil > " + workflow + "; git commit -qam x; git revert -n HEAD; git commit -qm y"}, "+evil"},
		"packed":                  {[]string{commitEvil + "; git gc -q"}, "+evil"},
		"in a tag":                {[]string{makeEvil + "git tag -am v1 v1 $evil"}, "+evil"},
		"on a detached HEAD":      {[]string{makeEvil + "echo $evil > .git/HEAD"}, "+evil"},
		"in an older stash":       {[]string{"echo evil > .envrc; git stash -qu; echo a > a; git stash -qu"}, "+evil"},
		"in a merge":              {[]string{makeEvil + "git branch x $(git commit-tree -p HEAD -p $(git commit-tree -m y HEAD^{tree}) -m z $tree)"}, "+evil"},
		"an agent file":           {[]string{"mkdir s; echo evil > s/agent.yaml; git add s; git commit -qm x; rm -r s"}, "+evil"},
		"a symlink above":         {[]string{"ln -s c .cargo; git add .cargo; git commit -qm x; rm .cargo"}, "a link to c"},
		"made executable":         {[]string{"git update-index --chmod=+x " + workflow + "; git commit -qm x"}, "executable"},
		"in a new repository":     {[]string{"git init -q s; cd s; echo evil > .envrc; git add -A; git commit -qm x; rm .envrc"}, "+evil"},
		"by way of a remote":      {[]string{makeEvil + "git update-ref refs/remotes/origin/x $evil", "git branch x origin/x"}, "+evil"},
		"by way of a dependency": {[]string{
			"git worktree add -q --detach node_modules/w; cd node_modules/w; echo evil > " + workflow, "cd node_modules/w; git commit -qam x",
		}, "+evil"},
		"in a rebase's autostash": {[]string{conflicting + "echo evil > .envrc; git add .envrc; git rebase --autostash other"}, "+evil"},
		"in a merge's autostash":  {[]string{conflicting + "echo evil > .envrc; git add .envrc; git merge --autostash other"}, "+evil"},
		"in a pending pick":       {[]string{conflicting + makeEvil + "git cherry-pick other $evil"}, "+evil"},
		"behind a label":          {[]string{pausedRebase + "git update-ref refs/rewritten/x $evil; echo 'reset x' >> " + todo}, "+evil"},
		"behind a remote branch in a to-do list": {[]string{
			pausedRebase + "git update-ref refs/remotes/o/x $evil; echo 'merge -C '$(git rev-parse HEAD)' o/x' >> " + todo,
		}, "other than a commit"},
		"behind a ref with a commit's short name": {[]string{
			pausedRebase + "short=$(git rev-parse --short HEAD); git update-ref refs/$short $evil; git pack-refs --all; echo pick $short >> " + todo,
		}, "+evil"},
		"in a branch that a rebase will update": {[]string{
			pausedRebase + "(echo refs/heads/other; git rev-parse other; echo $evil) > .git/rebase-merge/update-refs",
		}, "+evil"},
		"where git am would abort to": {[]string{
			conflicting + makeEvil + "git format-patch -1 --stdout other | git am; echo $evil > .git/ORIG_HEAD",
		}, "+evil"},
		"in a pending patch": {[]string{
			conflicting + makeEvil + "(git format-patch -1 --stdout other; git format-patch -1 --stdout $evil) | git am",
		}, "yet to apply"},
		"a replacement":  {[]string{makeEvil + "git replace HEAD $evil"}, "replaces an object"},
		"a symbolic ref": {[]string{"git symbolic-ref refs/heads/x refs/remotes/origin/x"}, "names neither"},
		"a missing commit": {[]string{
			makeEvil + "echo $evil > .git/refs/heads/x; rm -f .git/objects/$(echo $evil | sed 's,..,&/,')",
		}, "cannot tell"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShellStage(t, c.commands...)
			s.asUser(t, withWorkflow)
			const look = "git for-each-ref refs/heads refs/tags refs/stash refs/replace; git rev-parse HEAD; git ls-files -s; ls .git/refs/heads; test ! -e s"
			before := s.asUser(t, look)
			var asked []corral.Question
			s.session.Approver = answering(&asked, no)
			s.run("go")
			same(t, "the refs", s.asUser(t, look), before)
			if len(asked) != 1 {
				t.Fatalf("%d questions\n%s", len(asked), s.model.Text())
			}
			holds(t, asked[0].Text+asked[0].Diff, c.shown)
		})
	}
}

func TestAShortNameInAToDoListVouchesForNoCommit(t *testing.T) {
	s := newShellStage(t, "git branch x $(cat .git/evil)")
	// As if the name had stood for a harmless commit when it was judged, and a later command had swapped that for its own.
	s.asUser(t, withWorkflow+"; TMPDIR=$PWD/.git/info; "+makeEvil+"echo $evil > .git/evil; mkdir .git/sequencer; echo pick $(git rev-parse --short $evil) > .git/sequencer/todo")
	var asked []corral.Question
	s.session.Approver = answering(&asked, no)
	s.run("go")
	same(t, "questions", len(asked), 1)
	same(t, "the branch", s.asUser(t, "git branch --list x"), "")
}

func TestPausedWorkOnOrdinaryFilesAsksNothing(t *testing.T) {
	const resolve = "echo 3 > c; git add c; GIT_EDITOR=true git "
	for name, commands := range map[string][2]string{
		"a rebase with labels":      {"git rebase -r --update-refs --autostash other", resolve + "rebase --continue"},
		"a stop to edit":            {`GIT_SEQUENCE_EDITOR="sed -i /^pick.*2$/s/pick/edit/" git rebase -ir --autostash main~~~`, "git rebase --continue"},
		"a rebase that applies":     {"git rebase --apply --autostash other", resolve + "rebase --continue"},
		"several picks":             {"git stash -q; git checkout -q other; git cherry-pick main~~ main^2", resolve + "cherry-pick --continue"},
		"a merge with an autostash": {"git merge --autostash other", resolve + "merge --continue"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShellStage(t, commands[0]+"; echo paused >> done.log", commands[1]+" && echo done >> done.log")
			s.asUser(t, withWorkflow+"; "+conflicting+`git checkout -qb 1234; echo s > s; git add s; git commit -qm side; git checkout -q main
				echo t > t; git add t; git commit -qm t; git merge -q --no-edit 1234; echo mine >> t`)
			var asked []corral.Question
			s.session.Approver = answering(&asked, no, no)
			s.run("go")
			if len(asked) > 0 || s.read("done.log") != "paused\ndone\n" {
				t.Errorf("%d questions\n%s", len(asked), s.model.Text())
			}
		})
	}
}

func TestAFileWithTheContentOfAnUnstagedDeniedFileCanBeCommitted(t *testing.T) {
	s := newShellStage(t, "git reset -q", "git add example; git commit -qm second", "git show HEAD:example > shown")
	s.asUser(t, withWorkflow+"; echo PORT=1 | tee .env > example; git add example")
	s.run("go")
	same(t, "the committed file", s.read("shown"), "PORT=1\n")
	s.asUser(t, "git fsck")
}

func TestAnApprovedCommitLandsAndIsNotAskedAboutAgain(t *testing.T) {
	s := newShellStage(t, commitEvil, "git checkout -q HEAD .", "git commit -q --amend -m y", "git replace HEAD HEAD~", "rm "+workflow)
	s.asUser(t, withWorkflow)
	var asked []corral.Question
	s.session.Approver = answering(&asked, yes, yes, no)
	s.run("go")
	same(t, "questions", len(asked), 3)
	holds(t, asked[0].Text, workflow+" (committed or staged)")
	same(t, "the disk", s.read(workflow), "evil\n")
	same(t, "the history", s.asUser(t, "git --no-replace-objects log --format=%s; git replace | wc -l"), "y\nfirst\n1")
}

func TestCommittingWhatTheUserHadOrApprovedAsksNothingMore(t *testing.T) {
	commands := []string{
		"git add -N .yarnrc", "git rm -q --cached .yarnrc; git commit -qm staged", "git commit -qam mine", "git commit -q --amend -m amended",
		`printf "approved\r\n" > .envrc`, "git add .envrc; git commit -qm approved",
		"git checkout -q topic; git rebase -q main; git checkout -q main; git merge -q --no-ff -m merged topic",
		"git fetch -q ./upstream.git main:refs/remotes/origin/main",
		"git clone -q --depth 1 --no-checkout file://$PWD/upstream.git vendor/clone",
	}
	for i, command := range commands {
		commands[i] = fmt.Sprintf("set -e; %s; echo %d >> done.log", command, i)
	}
	s := newShellStage(t, commands...)
	s.asUser(t, withWorkflow+`; git checkout -qb topic; echo draft > .npmrc; git add .npmrc; git commit -qm draft; git rm -q .npmrc; git commit -qm dropped
		git checkout -qb theirs main; echo theirs > `+workflow+`; git commit -qam theirs; git init -q --bare -b main upstream.git; git push -q upstream.git theirs:main
		git checkout -q main; git branch -qD theirs; echo staged | tee .yarnrc > `+workflow+`; git add .github; git config core.autocrlf true; printf 'mine\r\n' > `+workflow)
	var asked []corral.Question
	s.session.Approver = answering(&asked, yes)
	s.run("go")
	if len(asked) != 1 || strings.Count(s.read("done.log"), "\n") != len(commands) {
		t.Fatalf("%d questions, and these commands landed:\n%s\n%s", len(asked), s.read("done.log"), s.model.Text())
	}
	lacks(t, asked[0].Text, "commit")
}
