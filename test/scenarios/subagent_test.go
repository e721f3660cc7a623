package scenarios

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func helper(tools ...string) map[string]corral.Subagent {
	return map[string]corral.Subagent{"helper": {Description: "Helps.", Prompt: "You help.", Tools: tools}}
}

func TestOnlyDeclaredSubagentsStart(t *testing.T) {
	s := newStage(t, delegate("general-purpose", "one"), delegate("Helper", "two"), scripted.Use("Agent", `{"description":"x","prompt":"three"}`))
	s.spec.Subagents = helper("Read")
	same(t, "verdicts", s.run("go").verdicts(), "subagent-type subagent-type subagent-type")
	lacks(t, s.model.Text(), "You help.")
}

func TestASubagentHasItsOwnToolsAndTheSameRules(t *testing.T) {
	s := newStage(t, scripted.Use("Agent", `{"prompt":"the task","subagent_type":"helper","model":"haiku","isolation":"worktree","run_in_background":true}`,
		readTurn("sources/tides.txt"), readTurn("private.txt"), scripted.Use("Edit", `{}`), scripted.Use("Bash", `{"command":"true"}`),
		delegate("helper", "deeper"), writeTurn("drafts/b.md", "x"), scripted.Say("My report.")))
	s.write("private.txt", "CANARY")
	var asked []corral.Question
	s.spec.Subagents, s.spec.AskTools, s.session.Approver = helper("Read", "Write", "Agent", "Ba*"), []string{"Write"}, answering(&asked)
	got := s.run("the walrus")

	same(t, "verdicts", got.verdicts(), "allow allow file-scope tool-set tool-set tool-set approval")
	child := s.model.Requests()[1]
	same(t, "tools", strings.Join(child.ToolNames(), " "), "Read Write")
	same(t, "model", child.Model, s.model.Requests()[0].Model)
	lacks(t, child.Text(), "walrus")
	lacks(t, s.model.Text(), "CANARY")
	same(t, "report", s.model.Results()[0].Text, "My report.")
	same(t, "named", asked[0].Agent+" "+got.of(corral.ToolDecision)[1].Agent, "helper helper")
}

func TestASubagentIsHeldToPlanMode(t *testing.T) {
	s := newStage(t, delegate("helper", "one", writeTurn("drafts/b.md", "x")))
	s.spec.Subagents, s.spec.Mode = helper("Write"), corral.Plan
	same(t, "verdicts", s.run("go").verdicts(), "allow plan")
	same(t, "file", s.read("drafts/b.md"), "")
}

func TestSubagentsOfOneTurnRunSideBySide(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	meet := scripted.Use("meet", `{}`)
	s := newStage(t, scripted.Together(delegate("helper", "one", meet), delegate("helper", "two", meet)))
	s.spec.Subagents = helper("meet")
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "meet"}, func(context.Context, nothing) (string, error) {
		both.Done()
		both.Wait()
		return "met", nil
	})}
	same(t, "verdicts", s.run("go").verdicts(), "allow allow allow allow")
}

func TestASubagentsOwnTurnLimitEndsOnlyItsTask(t *testing.T) {
	s := newStage(t, delegate("helper", "one", writeTurn("drafts/b.md", "1"), writeTurn("drafts/b.md", "2")))
	s.spec.Subagents = map[string]corral.Subagent{"helper": {Description: "Helps.", Tools: []string{"Write"}, MaxTurns: 1}}
	same(t, "status", s.run("go").last().Status, corral.Finished)
	same(t, "file", s.read("drafts/b.md"), "1")
	holds(t, s.model.Results()[0].Text, "maxTurns")
}

func TestASubagentMayInheritTheModelByName(t *testing.T) {
	s := newStage(t, delegate("reader", "Read it."))
	s.spec.Model, s.spec.Subagents = "claude-haiku-5-5", map[string]corral.Subagent{"reader": {Description: "Reads.", Model: "inherit"}}
	s.run("go")
	same(t, "model", s.model.Requests()[1].Model, s.spec.Model)
}
