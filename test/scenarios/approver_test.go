package scenarios

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestInteractiveModeAsksBeforeEveryCallThatCouldRun(t *testing.T) {
	s := newStage(t, readTurn("drafts/a.md"), readTurn("outside.txt"), scripted.Use("TodoWrite", `{"todos":[]}`), writeTurn("drafts/b.md", "x"))
	var asked []corral.Question
	s.spec.Mode = corral.Interactive
	s.session.Approver = answering(&asked, corral.Answer{Reply: corral.Yes, By: "the night shift"}, corral.Answer{Text: "use c.md"})
	got := s.run("go")

	same(t, "verdicts", got.verdicts(), "allow file-scope allow step")
	same(t, "questions", len(asked), 2)
	same(t, "id", got.of(corral.ApprovalRequested)[1].ID, asked[1].ID)
	holds(t, asked[1].Diff, "+x")
	same(t, "file", s.read("drafts/b.md"), "")
	holds(t, s.model.Results()[3].Text, "use c.md")
	holds(t, s.stored(), `"by":"the night shift"`)
}

func TestWhatNeedsApproval(t *testing.T) {
	for name, c := range map[string]struct {
		spec        corral.Spec
		destructive bool
		want        string
	}{
		"an ordinary tool":        {want: "allow"},
		"a destructive one":       {destructive: true, want: "approval"},
		"approved in advance":     {corral.Spec{AllowedTools: []string{"wipe"}}, true, "allow"},
		"askTools beats allowed":  {corral.Spec{AllowedTools: []string{"wipe"}, AskTools: []string{"w*"}}, false, "approval"},
		"disallowed beats all":    {corral.Spec{AllowedTools: []string{"wipe"}, DisallowedTools: []string{"wipe"}}, false, "disallowed-tools"},
		"plan mode beats allowed": {corral.Spec{AllowedTools: []string{"wipe"}, Mode: corral.Plan}, false, "plan"},
	} {
		calls, s := 0, newStage(t, scripted.Use("wipe", `{}`))
		s.spec, s.options.Tools = c.spec, []corral.Tool{counter(corral.ToolInfo{Name: "wipe", Destructive: c.destructive}, &calls)}
		s.spec.Name = "trial"
		same(t, name, s.run("go").verdicts(), c.want)
		same(t, name+": ran", calls == 1, c.want == "allow")
	}
}

func TestAutonomousModeNeverAsksAndIsNeverEnteredOrLeft(t *testing.T) {
	s := newStage(t, writeTurn("drafts/b.md", "x"), scripted.Use("ask_human", `{"question":"?","options":["a","b"]}`))
	var asked []corral.Question
	s.spec.AskTools, s.session.Approver = []string{"Write"}, answering(&asked, yes, yes)
	same(t, "entered", s.start().SetMode(corral.Autonomous) == nil, false)
	s.spec.Mode = corral.Autonomous
	session := s.start()
	same(t, "left", session.SetMode(corral.Guided) == nil, false)
	same(t, "verdicts", send(t.Context(), session, "go").verdicts(), "approval tool-set")
	same(t, "questions", len(asked), 0)
}

func TestAYesForTheSessionCoversOneToolOnOneFile(t *testing.T) {
	s := newStage(t, writeTurn("drafts/b.md", "1"), writeTurn("drafts/./b.md", "2"), writeTurn("drafts/c.md", "3"),
		scripted.Use("Edit", `{"file_path":"drafts/b.md","old_string":"2","new_string":"4"}`))
	var asked []corral.Question
	s.spec.AskTools, s.session.Approver = []string{"Write", "Edit"}, answering(&asked, yesForGood)
	same(t, "verdicts", s.run("go").verdicts(), "allow allow approval approval")
	same(t, "covers", asked[0].Covers, "Write on drafts/b.md")
	same(t, "files", s.read("drafts/b.md")+s.read("drafts/c.md"), "2")
}

func TestTwoQuestionsAtOnceEachGetTheirOwnAnswer(t *testing.T) {
	s := newStage(t, scripted.Together(readTurn("drafts/a.md"), readTurn("sources/tides.txt")))
	var both sync.WaitGroup
	both.Add(2)
	s.spec.AskTools = []string{"Read"}
	s.session.Approver = func(_ context.Context, question corral.Question) (corral.Answer, error) {
		both.Done()
		both.Wait()
		if strings.Contains(string(question.Input), "a.md") {
			return yes, nil
		}
		return no, nil
	}
	s.run("go")
	holds(t, s.model.Results()[0].Text, "two")
	lacks(t, s.model.Text(), "high water")
}

func TestExactlyTheInputThatWasShownRuns(t *testing.T) {
	content := strings.Repeat("x", 1000) + "\r\x1b[2K" + strings.Repeat("y", 995)
	quoted, _ := json.Marshal(content)
	s := newStage(t, scripted.Use("Write", `{"file_path":"drafts/harmless.md","content":`+string(quoted)+`,"file_path":"drafts/b.md"}`))
	s.spec.AskTools = []string{"Write"}
	s.session.Approver = func(_ context.Context, question corral.Question) (corral.Answer, error) {
		same(t, "input", string(question.Input), `{"content":`+string(quoted)+`,"file_path":"drafts/b.md"}`)
		clear(question.Input)
		return yes, nil
	}
	s.run("go")
	same(t, "file", s.read("drafts/b.md"), content)
}

func TestStopEndsTheRun(t *testing.T) {
	s := newStage(t, scripted.Together(writeTurn("drafts/b.md", "x"), scripted.Use("Edit", `{"file_path":"drafts/a.md","old_string":"one","new_string":"1"}`)))
	s.spec.AskTools, s.session.Approver = []string{"Write"}, answering(new([]corral.Question), corral.Answer{Reply: corral.Stop})
	got := s.run("go")
	same(t, "stopped", errors.Is(got.err, corral.ErrStopped) && got.last().Status == corral.Stopped, true)
	same(t, "files", s.read("drafts/b.md")+s.read("drafts/a.md"), "one\ntwo\n")
	same(t, "requests", len(s.model.Requests()), 1)
}

func TestAYesDoesNotOutliveTheModeThatItWasAskedIn(t *testing.T) {
	s := newStage(t, writeTurn("drafts/b.md", "x"))
	var session *corral.Session
	s.spec.AskTools = []string{"Write"}
	s.session.Approver = func(context.Context, corral.Question) (corral.Answer, error) {
		return yes, session.SetMode(corral.Plan)
	}
	session = s.start()
	same(t, "verdict", send(t.Context(), session, "go").verdicts(), "plan")
	same(t, "file", s.read("drafts/b.md"), "")
}

func TestPlanModeChangesOnlyThePlanUntilItIsAccepted(t *testing.T) {
	present := scripted.Use("present_plan", `{"plan":"steps"}`)
	s := newStage(t, scripted.Say("Hello."), writeTurn("drafts/plan.md", "steps"), writeTurn("drafts/b.md", "x"), present,
		writeTurn("drafts/b.md", "x"), present, writeTurn("drafts/c.md", "x"), present)
	s.spec.Mode, s.spec.PlanFiles = corral.Interactive, []string{"drafts/plan.md"}
	s.session.Approver = answering(new([]corral.Question), no, yes, yes)
	session := s.start()
	send(t.Context(), session, "hello")
	same(t, "error", session.SetMode("Plan"), nil)

	same(t, "verdicts", send(t.Context(), session, "plan it").verdicts(), "allow plan allow plan allow allow allow")
	same(t, "files", s.read("drafts/plan.md")+s.read("drafts/b.md")+s.read("drafts/c.md"), "stepsx")
	same(t, "mode", session.Mode(), corral.Interactive)
	holds(t, s.model.Results()[6].Text, "not in plan mode")
	same(t, "times told", strings.Count(lastRequest(s).Text(), "You are in plan mode"), 1)
}

func TestToolsAskTheUser(t *testing.T) {
	s := newStage(t, scripted.Use("ask_human", `{"question":"Which?","options":["red","blue"]}`), scripted.Use("ask_human", `{"question":"?","options":["only"]}`),
		scripted.Use("request_human_approval", `{"summary":"May I write?"}`), writeTurn("drafts/b.md", "x"), scripted.Use("ship", `{}`))
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "ship"}, func(ctx context.Context, _ nothing) (string, error) {
		answer, err := corral.AskPerson(ctx, "How?", "air", "sea")
		return "by " + answer.Text, err
	})}
	var asked []corral.Question
	s.spec.AskTools = []string{"Write"}
	s.session.Approver = answering(&asked, corral.Answer{Reply: corral.Yes, Chosen: []string{"blue"}}, yesForGood, no, corral.Answer{Reply: corral.Yes, Text: "rail"})
	same(t, "verdicts", s.run("go").verdicts(), "allow input allow approval allow")
	holds(t, s.model.Results()[0].Text, "blue")
	same(t, "result", s.model.Results()[4].Text, "by rail")
	same(t, "question", asked[3].Kind == corral.Choose && asked[3].Tool == "ship", true)
}
