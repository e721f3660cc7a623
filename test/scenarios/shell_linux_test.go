package scenarios

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// newShellStage has a subagent run each command in turn. The whole project is writable.
func newShellStage(t *testing.T, commands ...string) *stage {
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	var turns []scripted.Turn
	for _, command := range commands {
		turns = append(turns, scripted.Use("Bash", fmt.Sprintf(`{"command":%q}`, command)))
	}
	s := newStage(t, delegate("builder", "build", turns...))
	s.spec.ExtraWritableDirs = []string{"."}
	s.spec.Subagents = map[string]corral.Subagent{"builder": {Description: "Builds.", Tools: []string{"Bash"}}}
	return s
}

func TestACommandReachesAnUnlistedHostOnlyAfterAYes(t *testing.T) {
	testneed.Program(t, "curl")
	for name, c := range map[string]struct {
		mode            corral.Mode
		answers         []corral.Answer
		asked, requests int
	}{
		"a yes lasts for the session": {corral.Guided, []corral.Answer{yes}, 1, 2},
		"a no does not":               {corral.Guided, []corral.Answer{no, yes}, 2, 1},
		"autonomous":                  {corral.Autonomous, []corral.Answer{yes}, 0, 0},
	} {
		var requests atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		defer server.Close()
		fetch := "curl -s --noproxy '' " + server.URL
		s := newShellStage(t, fetch, fetch+"/again")
		var asked []corral.Question
		s.session.Mode, s.session.Approver = c.mode, answering(&asked, c.answers...)
		s.run("go")
		same(t, name+": questions", len(asked), c.asked)
		same(t, name+": requests", int(requests.Load()), c.requests)
		for _, question := range asked {
			holds(t, question.Text, server.Listener.Addr().String())
		}
	}
}

func TestACommandsControlFileLandsOnlyAfterAYes(t *testing.T) {
	s := newShellStage(t, "echo first > AGENTS.md; echo 1 > drafts/one", "echo second > AGENTS.md; echo 2 > drafts/two")
	s.spec.AskTools = []string{"Write"}
	var asked []corral.Question
	s.session.Approver = answering(&asked, no, yes)
	s.run("go")
	same(t, "the disk", s.read("drafts/one")+s.read("drafts/two")+s.read("AGENTS.md"), "2\nsecond\n")
	same(t, "questions", len(asked), 2)
	same(t, "the rule", asked[0].Rule, "file-scope")
	holds(t, asked[0].Text+asked[0].Diff, "AGENTS.md", "askTools", "+first", "+1")
	holds(t, s.model.Text(), "none of the command's changes were made", "[Changed: AGENTS.md, drafts/two]\n", "+second")
}

func TestAHistoryThatHoldsADeniedFileWaitsForTrust(t *testing.T) {
	testneed.Program(t, "git")
	for _, accepted := range []bool{false, true} {
		s := newShellStage(t, "git show HEAD:.env")
		s.write(".env", "IN-THE-HISTORY")
		commit := exec.Command("sh", "-ec", "git init -q; git add -f .env; git -c user.name=A -c user.email=a@example.com commit -qm first")
		commit.Dir = filepath.Clean(s.project)
		same(t, "git's error", commit.Run(), nil)
		review, err := s.agent().ReviewTrust(s.session)
		same(t, "the review's error", err, nil)
		holds(t, fmt.Sprint(review.Powers), "tracks the denied .env")
		if accepted {
			same(t, "accepting", review.Accept(), nil)
		}
		got := s.run("go")
		same(t, "the model got the file", strings.Contains(s.model.Text(), "IN-THE-HISTORY"), accepted)
		same(t, "the user was told", strings.Contains(got.text(corral.Warning), "corral trust"), !accepted)
	}
}

func TestACommandThatTouchesAnOriginalOrMustWaitLandsNothing(t *testing.T) {
	s := newShellStage(t, "echo 1 > drafts/one; echo low > sources/tides.txt", "echo 2 > drafts/two; echo obey > AGENTS.md")
	s.session.Approver = corral.AnswerLater
	same(t, "status", s.run("go").last().Status, corral.Finished)
	same(t, "the disk", s.read("drafts/one")+s.read("drafts/two")+s.read("AGENTS.md")+s.read("sources/tides.txt"), "high water\n")
	holds(t, s.model.Text(), "may not be changed: sources/tides.txt", "cannot be left for later")
}

func TestAFileThatAnExposedSessionRemovedLeavesNoMark(t *testing.T) {
	s := newShellStage(t, "rm drafts/a.md")
	s.run("go", "a mail")
	s.write("drafts/a.md", "the user's own")
	s.model, s.spec.Untrusted.Paths = scripted.New(readTurn("drafts/a.md")), corral.List{}
	session := s.start()
	send(t.Context(), session, "go")
	holds(t, s.model.Text(), "the user's own")
	same(t, "exposure", session.Exposure(), "")
}
