package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func newRepository(t *testing.T, turns ...scripted.Turn) *stage {
	s := newStage(t, turns...)
	s.spec.ExtraWritableDirs = []string{"."}
	s.write("api/index.js", "export {}\n")
	s.write("api/AGENTS.md", "Return plain errors.\n")
	return s
}

func (s *stage) lastRequestText() string {
	requests := s.model.Requests()
	return requests[len(requests)-1].Text()
}

func TestASubfoldersNotesComeOnceWhenTheModelWorksThere(t *testing.T) {
	s := newRepository(t, readTurn("drafts/a.md"), readTurn("api/v1/a.js"), readTurn("api/index.js"), writeTurn("web/new.css", "a{}"))
	s.write("api/v1/a.js", "a\n")
	s.write("api/v1/claude.md", "\ufeffVersion one is frozen.\r\nSee @style.md\r\n")
	s.write("api/v1/style.md", "Use tabs.\n")
	s.write("web/CLAUDE.md", "No frameworks.\n")
	s.write("unvisited/AGENTS.md", "CANARY\n")
	s.run("go")
	lacks(t, s.model.Requests()[1].Text(), "plain errors", "frozen")
	holds(t, s.model.Requests()[2].Text(), "plain errors", "frozen", "Use tabs.")
	last := s.lastRequestText()
	same(t, "times told", strings.Count(last, "plain errors"), 1)
	holds(t, last, "No frameworks.")
	lacks(t, last, "CANARY")
}

func TestNotesNeverComeFromOthersOrFromDeniedOrPersonalFiles(t *testing.T) {
	folders := []string{"node_modules/left", "Vendor/x", ".venv/lib/site-packages/y", "deps/z", "sources/mail", "denied", "personal", "linked"}
	var turns []scripted.Turn
	for _, folder := range folders {
		turns = append(turns, readTurn(folder+"/file.txt"))
	}
	s := newRepository(t, append(turns, readTurn("api/index.js"))...)
	s.spec.DeniedPaths = []string{"denied/AGENTS.md"}
	s.write(".gitignore", "deps/\n")
	for _, folder := range folders {
		s.write(folder+"/file.txt", "content of "+folder+"\n")
	}
	for _, folder := range folders[:6] {
		s.write(folder+"/AGENTS.md", "CANARY in "+folder+"\n")
	}
	s.write("personal/CLAUDE.local.md", "CANARY\n")
	s.write("personal/CLAUDE.md", "@CLAUDE.local.md\n")
	if err := os.Symlink("../node_modules/left/AGENTS.md", filepath.Join(s.project, "linked", "AGENTS.md")); err != nil {
		t.Skip(err)
	}
	s.run("go")
	holds(t, s.lastRequestText(), "content of deps/z", "content of node_modules/left", "plain errors")
	lacks(t, s.model.Text(), "CANARY")
}

func TestRulesApplyAlwaysOrToTheirPaths(t *testing.T) {
	s := newRepository(t, readTurn("drafts/a.md"), readTurn("api/index.js"))
	s.write(".claude/rules/team/always.md", "Be brief.\n")
	s.write(".claude/rules/list.md", "---\r\npaths:\r\n  - \"api/**/*.{ts,js}\" # scripts\r\n---\r\nRule of the list.\r\n")
	s.write(".claude/rules/bare.md", "---\npaths: *.go, *.{js,jsx}\n---\nRule with no quotes.\n")
	s.write(".claude/rules/flow.md", "---\npaths: [\"lib/\", 'api/']\n---\nRule of the folder.\n")
	s.write(".claude/rules/other.md", "---\npaths: [\"**/*.py\"]\n---\nCANARY\n")
	s.run("go")
	holds(t, s.model.Requests()[0].Text(), "Be brief.")
	lacks(t, s.model.Requests()[1].Text(), "Rule ")
	holds(t, s.lastRequestText(), "Rule of the list.", "Rule with no quotes.", "Rule of the folder.")
	lacks(t, s.model.Text(), "CANARY")
}

func TestAResumedRunGetsTodaysNotes(t *testing.T) {
	s := newRepository(t, readTurn("api/index.js"), scripted.Say("1"), scripted.Say("2"), scripted.Say("3"), scripted.Say("4"), scripted.Say("5"))
	s.write("AGENTS.md", "Indent with spaces.\n")
	s.run("first")
	s.session.Continue = true
	s.run("unchanged")
	same(t, "times told", strings.Count(s.lastRequestText(), "Indent with")+strings.Count(s.lastRequestText(), "plain errors"), 2)

	s.write("AGENTS.md", "Indent with tabs.\n")
	s.write("api/AGENTS.md", "Wrap every error.\n")
	s.run("changed")
	s.run("unchanged again")
	same(t, "times told", strings.Count(s.lastRequestText(), "with tabs")+strings.Count(s.lastRequestText(), "Wrap every"), 2)

	s.write("AGENTS.md", "")
	s.write("api/AGENTS.md", "")
	s.run("removed")
	holds(t, s.lastRequestText(), "have been removed", `notes in "api" no longer apply`)
}

func TestNotesComeAgainAfterASummary(t *testing.T) {
	s := newRepository(t, readTurn("api/index.js"), scripted.Say("Read."), readTurn("api/index.js"))
	session := s.start()
	send(t.Context(), session, "go")
	if err := session.Compact(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	send(t.Context(), session, "again")
	holds(t, s.lastRequestText(), "A summary of the work", "plain errors")
}

func TestTheModelKnowsWhereTheUserStarted(t *testing.T) {
	s := newRepository(t)
	s.session.WorkingDir = filepath.Join(s.project, "api")
	session := s.start()
	send(t.Context(), session, "go")
	holds(t, session.Instructions().System, `started in the subfolder "api"`)
	holds(t, s.model.Requests()[0].Text(), "plain errors")
	holds(t, session.Exposure(), "api/AGENTS.md") // the agent can write it
}

func TestAHostsOwnModelGetsASubfoldersNotesOnce(t *testing.T) {
	s := newRepository(t)
	s.session.NoModel = true
	session := s.start()
	for _, want := range []int{1, 0} {
		result, err := session.Call(t.Context(), corral.Call{Tool: "Read", Input: []byte(`{"file_path":"api/index.js"}`)})
		if err != nil {
			t.Fatal(err)
		}
		same(t, "times told", strings.Count(result.Text, "plain errors"), want)
	}
}

func TestASubfoldersNotesImportOnlyWhatTheAgentMayRead(t *testing.T) {
	s := newStage(t, readTurn("drafts/a.md"))
	s.write("drafts/AGENTS.md", "See @../private/pay.md and @../sources/tides.txt\n")
	s.write("private/pay.md", "CANARY\n")
	holds(t, s.run("go").text(corral.Warning), "only what the agent may read")
	holds(t, s.lastRequestText(), "high water")
	lacks(t, s.model.Text(), "CANARY")
}

func TestOneStepBringsOnlySoManyNotes(t *testing.T) {
	s := newRepository(t, readTurn("api/v1/a.js"), readTurn("api/v1/a.js"))
	s.write("api/AGENTS.md", strings.Repeat("Long. ", 10_000))
	s.write("api/v1/AGENTS.md", "Version one is frozen.\n")
	s.run("go")
	lacks(t, s.model.Requests()[1].Text(), "frozen")
	holds(t, s.lastRequestText(), "frozen")
}
