package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// newRepositoryStage runs one command in a repository whose first commit holds a and d/b.
func newRepositoryStage(t *testing.T, setUp, command string) (*stage, *corral.Session) {
	testneed.Program(t, "git")
	s := newMainShellStage(t, bash(command), scripted.Say("Done."))
	plainShell(t, s.project, "set -e\n"+gitSetUp+"mkdir d gate; echo gate > .gitignore; echo 1 | tee a d/b; git add .; git commit -qm first\n"+setUp)
	return s, s.start()
}

func TestWhatTheUserDoesDuringACommand(t *testing.T) {
	for name, c := range map[string]struct {
		command, user, check string
		lands                bool
	}{
		"a deleted file that was appended to": {"echo 2 >> a", "rm a", "test ! -e a", false},
		"a renamed file that was replaced":    {"sed -i s/1/2/ a", "mv a c", "test ! -e a", false},
		"a deleted file in a renamed folder":  {"mv d e", "rm d/b", "test ! -e e", false},
		"a replaced folder":                   {"echo 2 > d/b", "mv d old; mv other d", "grep -q other d/b", false},
		"another file in the same folder":     {"echo 2 > d/new; mv a c", "rm d/b; echo 3 > d/mine", "test -e d/new -a -e c -a ! -e d/b", true},
		"both stage":                          {"echo 2 > a; git add a", "echo 3 > d/b; git add d", "git show :d/b | grep -q 3", false},
		"the command only refreshes":          {"touch d/b; git status; echo 2 > a", "git rm -q --cached d/b", "! git show :d/b && grep -q 2 a", true},
		"the user only refreshes":             {"echo 2 > a; git add a", "touch -d yesterday d/b; git status", "git show :a | grep -q 2", true},
		"the user's git is at work":           {"echo 2 > a; git add a", "touch .git/index.lock", "git show :a | grep -q 1", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, session := newRepositoryStage(t, "mkdir other; echo other > other/b", c.command+waitAtGate)
			result := s.whileItWaits(session, func() { plainShell(t, s.project, c.user) }).results("Bash")[0]
			same(t, result, !strings.Contains(result, "none of the command's changes"), c.lands)
			plainShell(t, s.project, c.check)
		})
	}
}

func TestWhatTheUserDoesBeforeAnUndo(t *testing.T) {
	const branch = "git checkout -qb other; echo other | tee a d/b; git commit -qam other; git checkout -q main"
	const stale = "echo old > out; touch -d '1 hour ago' out; touch -d '1 minute ago' a"
	for name, c := range map[string]struct{ setUp, command, user, left, check string }{
		"a commit after a refresh":   {"", "touch d/b; git status; echo 2 > a", "touch c; git add c; git commit -qm c", "", "grep -q 1 a && git diff --cached --quiet"},
		"a commit of what is staged": {"", "echo 2 > a; git add a", "git commit -qm 2", ".git", "grep -q 1 a && git diff --cached --quiet"},
		"nothing after staging":      {"", "echo 2 > a; git add a", "git status", "", `test -z "$(git status -s)"`},
		"nothing after a switch":     {branch, "git checkout -q other", "git status", "", `test "$(git branch --show-current)$(git status -s)" = main`},
		"a commit after a switch":    {branch, "git checkout -q other", "touch c; git add c; git commit -qm c", ".git a d/b", `test -z "$(git status -s)"`},
		"an edit after a switch":     {branch, "git checkout -q other", "echo mine >> a", ".git a d/b", `test "$(git status -s)" = " M a"`},
		"a commit after a merge":     {branch, "git merge -q other", "git commit -q --allow-empty -m c", ".git a d/b", `test -z "$(git status -s)"`},
		"an edit after a rename":     {"", "mv a c", "echo mine >> c", "a c", "test ! -e a"},
		"no build":                   {stale, "cp a out", "true", "", "test a -nt out"},
		"a build":                    {stale, "sed -i s/1/2/ a", "cp a out; sleep .02", "", "test a -nt out"},
		"an edit beside an output":   {stale + "; echo out >> .gitignore", "cp a out", "echo mine > d/b", "", "test a -nt out"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, session := newRepositoryStage(t, c.setUp+"\nsleep .02", c.command)
			lacks(t, send(t.Context(), session, "go").results("Bash")[0], "none of the command's changes")
			plainShell(t, s.project, c.user)
			left, err := takeBack(t, session, corral.UndoOptions{})
			same(t, "error", err, nil)
			same(t, "left", strings.Join(left, " "), c.left)
			plainShell(t, s.project, c.check)
		})
	}
}

func TestCommandsThatALayerMakesHard(t *testing.T) {
	const secret = "echo .env > d/.gitignore; echo K=1 > d/.env"
	const tagged = `python3 -Sc "import os; os.setxattr('d', 'user.tag', b'1')"`
	const isTagged = `python3 -Sc "import os, sys; os.getxattr(sys.argv[1], 'user.tag')" `
	testneed.Program(t, "python3")
	for name, c := range map[string]struct{ setUp, command, told, check string }{
		"a local clone":                          {"", "git clone -q . copy", "", "git -C copy fsck && grep -q 1 copy/a"},
		"a renamed folder with hard links":       {"ln d/b d/c", "mv d e", "", "test e/b -ef e/c"},
		"a write to one of two hard links":       {"ln a c", "echo 2 > a", "other hard links", "grep -q 1 c"},
		"a hard link to a control file":          {"touch agent.yaml", "ln agent.yaml c", "file-scope", "test ! -e c"},
		"a renamed folder with a denied file":    {secret, "git mv d e", "denied file", "test -e d/b -a ! -e e"},
		"a removed folder with a denied file":    {secret, "rm -r d", "denied file", "test ! -e d/b && git check-ignore d/.env"},
		"a folder with a tag and a denied file":  {secret + "; " + tagged, "echo 2 > d/b", "", isTagged + "d && grep -q 2 d/b"},
		"a renamed folder with a tag":            {tagged, "git mv d e", "", isTagged + "e"},
		"a temporary file in a read-only folder": {"", "touch sources/x; rm sources/x; echo 2 > a", "", "grep -q 2 a"},
		"the project's own mode":                 {"", "chmod 751 .", "", "test $(stat -c %a .) = 751"},
		"a removed set-user-id bit":              {"chmod 4755 a d/b", "chmod u-s a d/b; mv d/b c", "", "test ! -u a -a -x c -a ! -u c"},
		"an added set-user-id bit":               {"", "chmod u+s a", "without its set-user-id", "test ! -u a"},
		"a temporary name":                       {"", "mv a .corral-a.tmp", "Corral's own", "test -e a"},
		"a huge hole":                            {"", "truncate -s 900G hole; echo end >> hole", "", "test $(du -k hole | cut -f1) -lt 1000 && tail -c 4 hole | grep -q end"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, session := newRepositoryStage(t, c.setUp, c.command)
			send(t.Context(), session, "go")
			requests := s.model.Requests()
			holds(t, requests[len(requests)-1].Text(), c.told)
			plainShell(t, s.project, c.check)
		})
	}
}

func TestAFileToolDoesNotReplaceAnOpenLog(t *testing.T) {
	s := newStage(t, writeTurn("drafts/a.md", "agent"))
	log, err := os.OpenFile(filepath.Join(s.project, "drafts", "a.md"), os.O_WRONLY|os.O_APPEND, 0)
	same(t, "error", err, nil)
	defer log.Close()
	holds(t, s.run("go").text(corral.ToolResult), "drafts/a.md: process ", "open for writing")
	_, _ = log.WriteString("three\n")
	same(t, "the log", s.read("drafts/a.md"), "one\ntwo\nthree\n")
}
