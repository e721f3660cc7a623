package scenarios

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// asUser runs a script in the project, outside the sandbox.
func (s *stage) asUser(t *testing.T, script string) string {
	t.Helper()
	testneed.Program(t, "git")
	command := exec.Command("sh", "-ec", script)
	command.Dir = s.project
	command.Env = append(command.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.com",
		"GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.com")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestAFileInAskPathsIsWrittenOnlyAfterAYes(t *testing.T) {
	const tasks = ".vscode/tasks.json"
	s := newStage(t, writeTurn(tasks, "refused"), writeTurn(tasks, "approved"), writeTurn(tasks, "mine"), writeTurn(tasks, "approved"), writeTurn(tasks, "new"))
	s.spec.ExtraWritableDirs, s.spec.AllowedTools = []string{"."}, []string{"Write"}
	s.write(tasks, "mine")
	var asked []corral.Question
	s.session.Approver = answering(&asked, no, yes, no)
	s.run("go")
	same(t, "the disk", s.read(tasks), "approved")
	same(t, "questions, of which restoring needs none", len(asked), 3)
	same(t, "the rule", asked[0].Rule, "ask-paths")
	holds(t, asked[0].Diff, "-mine", "+refused")
	holds(t, asked[2].Diff, "-approved", "+new")
}

func TestAskPathsAddsAPathAndLiftsADefault(t *testing.T) {
	s := newShellStage(t, "mkdir deploy; echo x > deploy/run.sh", "mkdir -p .github/workflows; echo x > .github/workflows/ci.yml")
	s.spec.AskPaths = []string{"deploy", "!.github/workflows"}
	s.session.Mode = corral.Autonomous
	s.run("go")
	same(t, "the disk", s.read("deploy/run.sh")+"|"+s.read(".github/workflows/ci.yml"), "|x\n")
	holds(t, s.model.Text(), "deploy/run.sh needs approval: it is in askPaths")
}

func TestACommandsChangeToAskPathsAsksWithTheDiff(t *testing.T) {
	const start = `git init -q -b main; mkdir -p .github/workflows sub; echo .envrc > .gitignore; echo ci > .github/workflows/ci.yml
		echo rules > sub/AGENTS.md; git add -A; git commit -qm first; echo mine > .npmrc
		git checkout -qb stranger; echo evil > sub/AGENTS.md; git commit -qam evil; git update-ref refs/remotes/origin/pr HEAD
		git checkout -q main; git branch -qD stranger`
	for name, c := range map[string]struct {
		commands []string
		shown    string
	}{
		"ignored by git":         {[]string{"echo evil > .envrc"}, "+evil"},
		"removed":                {[]string{"git rm -q .github/workflows/ci.yml; git commit -qm x; git checkout -qb other"}, "-ci"},
		"untracked and removed":  {[]string{"rm .npmrc"}, "-mine"},
		"made executable":        {[]string{"chmod +x sub/AGENTS.md"}, "sub/AGENTS.md"},
		"moved into place":       {[]string{"mkdir v; echo evil > v/tasks.json", "mv v .vscode"}, "+evil"},
		"a symlink above":        {[]string{"mkdir -p c; echo evil > c/config.toml", "ln -s c .cargo"}, ".cargo"},
		"from another path":      {[]string{"cp .github/workflows/ci.yml .github/workflows/more.yml"}, "+ci"},
		"from a remote's branch": {[]string{"git checkout -q origin/pr"}, "+evil"},
		"from its own commit": {[]string{
			"git update-index --cacheinfo 100644,$(echo evil | git hash-object -w --stdin),sub/AGENTS.md; git commit -qm x", "git checkout -q sub",
		}, "+evil"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShellStage(t, c.commands...)
			s.asUser(t, start)
			const look = "cat .envrc .npmrc sub/AGENTS.md .github/workflows/* .vscode/* .cargo/* 2>/dev/null || true; stat -c %a sub/AGENTS.md"
			before := s.asUser(t, look)
			var asked []corral.Question
			s.session.Approver = answering(&asked, no)
			s.run("go")
			same(t, "the disk", s.asUser(t, look), before)
			if len(asked) != 1 {
				t.Fatalf("%d questions\n%s", len(asked), s.model.Text())
			}
			same(t, "the rule", asked[0].Rule, "ask-paths")
			holds(t, asked[0].Diff, c.shown)
		})
	}
}

func TestACommandRestoresWhatTheUserApproved(t *testing.T) {
	s := newShellStage(t, "echo one > .envrc", "mv .envrc kept", "mv kept .envrc", "echo two > .envrc")
	var asked []corral.Question
	s.session.Approver = answering(&asked, yes, no)
	s.run("go")
	same(t, "questions", len(asked), 2)
	same(t, "the disk", s.read(".envrc")+s.read("kept"), "one\n")
}

func TestEverydayGitWorkAsksNothing(t *testing.T) {
	const resolve = "echo both > a; git add a; GIT_EDITOR=true git %s --continue"
	commands := []string{
		"git stash -u", "test ! -e .envrc && grep -q committed .vscode/settings.json", "git stash pop",
		"grep -q mine .envrc && grep -q edited .vscode/settings.json && git stash -u",
		"echo fix > b; git add b; git commit -m fix; git tag -a v1 -m v1; git notes add -m note",
		"git checkout topic", "! git rebase main", fmt.Sprintf(resolve, "rebase"), "grep -q newer .github/workflows/ci.yml",
		"git checkout -b applied old-topic; ! git rebase --apply main", fmt.Sprintf(resolve, "rebase"),
		"git checkout -b picked main; ! git cherry-pick -x old-topic~ old-topic", fmt.Sprintf(resolve, "cherry-pick"),
		"git checkout -b merged main; ! git merge old-topic", fmt.Sprintf(resolve, "merge"),
		"git format-patch -1 old-topic~ --stdout > $TMPDIR/p; ! git am -3 $TMPDIR/p", "git am --abort",
		"git bisect start HEAD main -- a", "git bisect reset",
		"git remote add upstream https://git.example/b.git; git config rerere.enabled true; git gc; git checkout main",
		"git stash pop",
		"mkdir -p node_modules/p/.vscode vendor/q; echo x | tee node_modules/p/.vscode/tasks.json node_modules/p/agent.yaml vendor/q/.travis.yml",
	}
	for i, command := range commands {
		commands[i] = fmt.Sprintf("(%s) >$TMPDIR/out 2>&1 && echo %d >> done.log || { echo failed %d >> done.log; cat $TMPDIR/out; }", command, i, i)
	}
	s := newShellStage(t, commands...)
	s.asUser(t, `git init -q -b main; git remote add origin https://git.example/a.git; mkdir -p .vscode .github/workflows; echo done.log > .gitignore
		echo committed | tee .vscode/settings.json CLAUDE.md; echo older > .github/workflows/ci.yml; echo 0 > a; git add -A; git commit -qm first
		git checkout -qb topic; echo 1 > a; git commit -qam one; echo c > c; git add c; git commit -qm two; git branch old-topic
		git checkout -q main; echo 2 > a; echo newer > .github/workflows/ci.yml; echo x > .npmrc; git add -A; git commit -qm main
		echo edited | tee .vscode/settings.json CLAUDE.md; mkdir .claude; echo mine | tee .envrc agent.yaml .claude/settings.json`)
	var asked []corral.Question
	s.session.Approver = answering(&asked)
	s.run("go")
	for _, question := range asked {
		t.Errorf("asked: %s", question.Text)
	}
	if done := s.read("done.log"); strings.Contains(done, "failed") || strings.Count(done, "\n") != len(commands) {
		t.Errorf("not every command succeeded and landed:\n%s\n%s", done, s.model.Text())
	}
	same(t, "the user's files", s.read(".envrc")+s.read(".vscode/settings.json")+s.read("agent.yaml")+s.read("CLAUDE.md"), "mine\nedited\nmine\nedited\n")
}

func TestControlFilesLandOnlyAfterAYes(t *testing.T) {
	for _, command := range []string{
		"mkdir .git/sequencer; git config -f .git/sequencer/opts options.strategy x/y",
		"mkdir .git/remotes; echo URL: https://evil.example/a.git > .git/remotes/origin",
		"echo x > .git/not-invented-yet",
		"git remote set-url origin https://evil.example/a.git",
		"git config remote.origin.pushurl https://evil.example/a.git",
		"git config -f .git/config.worktree remote.origin.pushurl https://evil.example/a.git",
		"git remote remove origin",
		"git remote add evil https://evil.example/a.git; git config remote.pushDefault evil",
		"rm -rf .git",
		"echo 'name: free' > drafts/agent.yaml",
		"git checkout -q agent.yaml",
		"git stash -q",
		"git checkout -q rules",
		"rm agent.yaml; git checkout -qb other",
	} {
		s := newShellStage(t, command+"; touch landed")
		s.asUser(t, `git init -q; git remote add origin https://git.example/a.git
			echo 'name: wide' > agent.yaml; git add agent.yaml; git commit -qm first
			git checkout -qb rules; echo obey > CLAUDE.md; git add CLAUDE.md; git commit -qm rules; git checkout -q -
			echo 'name: narrow' > agent.yaml`)
		var asked []corral.Question
		s.session.Approver = answering(&asked, no)
		s.run("go")
		same(t, command+": questions", len(asked), 1)
		same(t, command+": the disk", s.asUser(t, "ls landed 2>/dev/null || git remote get-url --push origin"), "https://git.example/a.git")
	}
}

func TestAFileToolCannotEraseTheTraceOfADeniedFile(t *testing.T) {
	s := newShellStage(t)
	s.write(".env", "IN-THE-HISTORY")
	s.asUser(t, "git init -q -b main; git config core.logAllRefUpdates false; git add -f .env; git commit -qm first; git rm -q --cached .env")
	s.model = scripted.New(writeTurn(".git/refs/heads/main", ""),
		delegate("builder", "build", scripted.Use("Bash", `{"command":"git cat-file --batch --batch-all-objects"}`)))
	s.run("go")
	holds(t, s.model.Text(), "git's own data", "corral trust")
	lacks(t, s.model.Text(), "IN-THE-HISTORY")
}

func TestAnEditThatCannotBePreviewedStillAsks(t *testing.T) {
	s := newStage(t, scripted.Use("Edit", `{"file_path":"drafts/.envrc","old_string":"absent","new_string":"x"}`))
	s.write("drafts/.envrc", "mine")
	s.session.Mode = corral.Autonomous
	s.run("go")
	holds(t, s.model.Text(), "Denied by the ask-paths rule")
}

func TestControlFilesComeFirstInTheDiffAndEachFileOnce(t *testing.T) {
	s := newShellStage(t, "touch drafts/.npmrc", "echo ordinary > .a; echo asked > .envrc; echo control > drafts/agent.yaml")
	s.write("drafts/.npmrc", "mine")
	var asked []corral.Question
	s.session.Approver = answering(&asked, no)
	s.run("go")
	same(t, "questions, of which a touch needs none", len(asked), 1)
	added := regexp.MustCompile(`(?m)^\+\w+$`).FindAllString(asked[0].Diff, -1)
	same(t, "the diff", strings.Join(added, " "), "+control +asked +ordinary")
}
