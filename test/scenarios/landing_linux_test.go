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
		"a deleted file that was appended to":   {"echo 2 >> a", "rm a", "test ! -e a", false},
		"a renamed file that was replaced":      {"sed -i s/1/2/ a", "mv a c", "test ! -e a", false},
		"a deleted file in a renamed folder":    {"mv d e", "rm d/b", "test ! -e e", false},
		"a replaced folder":                     {"echo 2 > d/b", "mv d old; mv other d", "grep -q other d/b", false},
		"another file in the same folder":       {"echo 2 > d/new; mv a c", "rm d/b; echo 3 > d/mine", "test -e d/new -a -e c -a ! -e d/b", true},
		"a database's new write-ahead log":      {"echo 2 > a", "echo rows > a-wal", "grep -q 1 a", false},
		"a folder moved to a new folder's name": {"mkdir e; echo 2 > e/b", "mv other e", "grep -q other e/b", false},
		"the same new folder for other files":   {"mkdir e; echo 2 > e/new", "mv other e", "test -e e/new -a -e e/b", true},
		"both stage":                            {"echo 2 > a; git add a", "echo 3 > d/b; git add d", "git show :d/b | grep -q 3", false},
		"the command only refreshes":            {"touch d/b; git status; echo 2 > a", "git rm -q --cached d/b", "! git show :d/b && grep -q 2 a", true},
		"the user only refreshes":               {"echo 2 > a; git add a", "touch -d yesterday d/b; git status", "git show :a | grep -q 2", true},
		"the user's git is at work":             {"echo 2 > a; git add a", "touch .git/index.lock", "git show :a | grep -q 1", false},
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
		"a commit after a refresh":    {"", "touch d/b; git status; echo 2 > a", "touch c; git add c; git commit -qm c", "", "grep -q 1 a && git diff --cached --quiet"},
		"a commit of what is staged":  {"", "echo 2 > a; git add a", "git commit -qm 2", ".git", "grep -q 1 a && git diff --cached --quiet"},
		"nothing after staging":       {"", "echo 2 > a; git add a", "git status", "", `test -z "$(git status -s)"`},
		"nothing after a switch":      {branch, "git checkout -q other", "git status", "", `test "$(git branch --show-current)$(git status -s)" = main`},
		"a commit after a switch":     {branch, "git checkout -q other", "touch c; git add c; git commit -qm c", ".git a d/b", `test -z "$(git status -s)"`},
		"an edit after a switch":      {branch, "git checkout -q other", "echo mine >> a", ".git a d/b", `test "$(git status -s)" = " M a"`},
		"a commit after a merge":      {branch, "git merge -q other", "git commit -q --allow-empty -m c", ".git a d/b", `test -z "$(git status -s)"`},
		"an edit after a rename":      {"", "mv a c", "echo mine >> c", "a c", "test ! -e a"},
		"an edit after a stash":       {"echo mine | tee a d/b", "git stash -q", "echo later >> a", ".git a d/b", "git show stash:a | grep -q mine"},
		"nothing after a stash":       {"echo mine > a", "git stash -q", "git status", "", `grep -q mine a && test -z "$(git stash list)"`},
		"a switch to a new branch":    {"", "git branch new", "git checkout -q new", ".git", "git rev-parse HEAD"},
		"a switch to a moved branch":  {branch, "git branch -f other main", "git checkout -q other", ".git", `test -z "$(git status -s)"`},
		"a work tree on a new branch": {"", "git branch new", "git worktree add -q gate/new new", ".git", "git -C gate/new rev-parse HEAD"},
		"a switch to another branch":  {branch, "git branch new", "git checkout -q other", "", "! git rev-parse new"},
		"a commit in a new clone":     {"", "git clone -q . c", "git -C c tag mine", "c/.git c/.gitignore c/a c/d c/d/b c/drafts c/drafts/a.md c/sources c/sources/tides.txt", `test -z "$(git -C c status -s)"`},
		"a write-ahead log":           {"", "echo 2 | tee a d/b", "echo rows > a-wal", "a", "grep -q 2 a && grep -q 1 d/b"},
		"an edit of a database":       {"echo old > a-wal", "echo 2 | tee a a-wal", "echo 3 > a", "a a-wal", "grep -q 2 a-wal"},
		"nothing after an unlink":     {"ln a c", "rm c", "true", "", "test a -ef c"},
		"a new file after an unlink":  {"ln a c", "rm c", "touch new", "", "test a -ef c"},
		"a write to a hard link":      {"ln a c", "echo 2 > c", "true", "", "test a -ef c && grep -q 1 c"},
		"an edit of the other link":   {"ln a c", "rm c", "echo mine > a", "", "grep -q mine a && grep -q 1 c"},
		"no build":                    {stale, "cp a out", "true", "", "test a -nt out"},
		"a build":                     {stale, "sed -i s/1/2/ a", "cp a out; sleep .02", "", "test a -nt out"},
		"an edit beside an output":    {stale + "; echo out >> .gitignore", "cp a out", "echo mine > d/b", "", "test a -nt out"},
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
		"a denied file and a long diff":          {secret + "; seq 2000 > d/long", "rm -r d", "denied file", "test ! -e d/long"},
		"a write to an ignored hard link":        {"ln a gate/c", "echo 2 > gate/c", "other hard links", "grep -q 1 a"},
		"a renamed file that is too big to keep": {"truncate -s 2G big", "mv big moved", "", "test -e moved -a ! -e big"},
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

// These commands of git's trust the stat data in the index, and refuse to touch a file that does not match it.
func TestGitKnowsTheFilesThatHaveLanded(t *testing.T) {
	const diverge = "git checkout -qb other; echo other | tee a d/b; ln -s a l; git add .; git commit -qm other; git checkout -q main; echo main > a; git commit -qam main"
	for name, c := range map[string]struct{ setUp, command, check string }{
		"a merge that stopped":        {diverge, "git merge other", "git merge --abort"},
		"a cherry-pick that stopped":  {diverge, "git cherry-pick other", "git cherry-pick --abort"},
		"a commit":                    {"", "echo 2 > a; git mv d e; git commit -qam 2", "git diff-index --quiet HEAD"},
		"a clone":                     {"", "git clone -q . copy", "git -C copy diff-index --quiet HEAD && git -C copy fsck"},
		"a work tree":                 {"", "git worktree add -q copy", "git -C copy diff-index --quiet HEAD"},
		"an edit after it was staged": {"", "echo 2 > a; git add a; echo 3 > a", "! git diff --quiet"},
		"an edit that hides its time": {"", "echo 2 > a; touch -d @1000 a; git add a; sleep 1.1; echo 3 > a; touch -d @1000 a", "! git diff --quiet"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, session := newRepositoryStage(t, c.setUp, c.command)
			lacks(t, send(t.Context(), session, "go").results("Bash")[0], "none of the command's changes")
			plainShell(t, s.project, c.check)
		})
	}
}

func TestACommandAppendsToALogThatAServerHasOpen(t *testing.T) {
	for name, c := range map[string]struct {
		setUp, command, want string
		lands                bool
	}{
		"an append":             {"", "echo agent >> log", "first\nagent\nlast\n", true},
		"a copy and an append":  {"", "cp -p log copy; echo agent >> log", "first\nagent\nlast\n", true},
		"a longer rewrite":      {"", "echo written anew > log", "first\nlast\n", false},
		"a change of mode too":  {"", "echo agent >> log; chmod 600 log", "first\nlast\n", false},
		"a log with other name": {"ln log other", "echo agent >> log", "first\nlast\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, session := newRepositoryStage(t, "echo first > log\n"+c.setUp, "echo 2 > a; "+c.command)
			log, err := os.OpenFile(filepath.Join(s.project, "log"), os.O_WRONLY|os.O_APPEND, 0)
			same(t, "error", err, nil)
			defer log.Close()
			result := send(t.Context(), session, "go").results("Bash")[0]
			same(t, result, s.read("a") == "2\n", c.lands)
			if c.lands {
				left, err := takeBack(t, session, corral.UndoOptions{})
				same(t, "error", err, nil)
				holds(t, strings.Join(left, " "), "log")
			}
			_, _ = log.WriteString("last\n")
			same(t, "the log and a", s.read("log")+s.read("a"), c.want+"1\n")
			plainShell(t, s.project, "! grep -s agent copy")
		})
	}
}
