package scenarios

import (
	"context"
	"os"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

// snapshot returns a home, and a function that fills it with what a crash at that moment would leave.
func snapshot(s *stage) (home string, take func()) {
	home, from := s.t.TempDir(), s.home
	return home, func() {
		if err := os.CopyFS(home, os.DirFS(from)); err != nil {
			s.t.Error(err)
		}
	}
}

func TestACallWithNoResultIsNeverRunAgain(t *testing.T) {
	s := newStage(t, scripted.Together(readTurn("sources/tides.txt"), scripted.Use("pay", `{}`), writeTurn("drafts/b.md", "x")))
	crashed, crash := snapshot(s)
	payments := 0
	s.spec.AllowedTools = []string{"pay"}
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "pay"}, func(context.Context, nothing) (string, error) {
		payments++
		crash()
		return "paid", nil
	})}
	s.run("go")

	s.home = crashed
	holds(t, s.stored(), `"usage":{"turns":1,`)

	s.write("drafts/b.md", "the user's")
	s.session.Continue = true
	same(t, "status", s.run("").last().Status, corral.Finished)
	same(t, "payments", payments, 1)
	same(t, "file", s.read("drafts/b.md"), "the user's")
	results := s.model.Results()
	holds(t, results[0].Text, "high water")
	holds(t, results[1].Text, "Interrupted")
	holds(t, results[2].Text, "Interrupted")
}

func TestAQuestionThatWasWaitingIsAskedAgain(t *testing.T) {
	for want, turn := range map[string]scripted.Turn{
		"drafts/b.md": writeTurn("drafts/b.md", "x"),
		"said yes":    scripted.Use("request_human_approval", `{"summary":"May I?"}`),
	} {
		s := newStage(t, turn)
		s.spec.AskTools = []string{"Write"}
		crashed, crash := snapshot(s)
		s.session.Approver = func(context.Context, corral.Question) (corral.Answer, error) {
			crash()
			return no, nil
		}
		s.run("go")

		var asked []corral.Question
		s.home, s.session = crashed, corral.SessionOptions{Continue: true, Approver: answering(&asked, yes)}
		same(t, "verdicts", s.run("").verdicts(), "allow")
		same(t, "questions", len(asked), 1)
		holds(t, s.model.Results()[0].Text, want)
	}
}

// interruptAtQuestion runs a session until its first question, which nobody answers.
func interruptAtQuestion(s *stage) *corral.Session {
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	s.session.Approver = func(ctx context.Context, _ corral.Question) (corral.Answer, error) {
		cancel()
		return no, ctx.Err()
	}
	session := s.start()
	same(s.t, "status", send(ctx, session, "go").last().Status, corral.Interrupted)
	return session
}

func TestAQuestionThatWasInterruptedIsAskedAgainOnResume(t *testing.T) {
	s := newStage(t, scripted.Together(scripted.Use("pay", `{}`), writeTurn("drafts/b.md", "x")))
	payments := 0
	s.spec.AskTools, s.options.Tools = []string{"Write"}, []corral.Tool{counter(corral.ToolInfo{Name: "pay"}, &payments)}
	same(t, "close", interruptAtQuestion(s).Close(), nil)
	same(t, "file before", s.read("drafts/b.md"), "")

	var asked []corral.Question
	s.session = corral.SessionOptions{Continue: true, Approver: answering(&asked, yes)}
	same(t, "status", s.run("").last().Status, corral.Finished)
	same(t, "questions", len(asked), 1)
	same(t, "file", s.read("drafts/b.md"), "x")
	same(t, "payments", payments, 1)
	holds(t, s.model.Results()[0].Text, "counted")
}

func TestASubagentThatWasWaitingGoesOnAndRepeatsNothing(t *testing.T) {
	pay := scripted.Use("pay", `{}`)
	for name, end := range map[string]func(*stage){
		"interrupted": func(s *stage) { same(t, "close", interruptAtQuestion(s).Close(), nil) },
		"killed": func(s *stage) {
			crashed, crash := snapshot(s)
			s.session.Approver = func(context.Context, corral.Question) (corral.Answer, error) {
				crash()
				return corral.Answer{Reply: corral.Stop}, nil
			}
			s.run("go")
			s.home = crashed
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, delegate("helper", "settle up", pay, scripted.Together(pay, writeTurn("drafts/b.md", "x")), scripted.Say("My report.")))
			payments := 0
			s.spec.Subagents, s.spec.AskTools, s.spec.AllowedTools = helper("pay", "Write"), []string{"Write"}, []string{"pay"}
			s.options.Tools = []corral.Tool{counter(corral.ToolInfo{Name: "pay"}, &payments)}
			end(s)
			s.session = corral.SessionOptions{Continue: true}
			same(t, "close after a second interruption", interruptAtQuestion(s).Close(), nil)
			same(t, "file before", s.read("drafts/b.md"), "")

			var asked []corral.Question
			s.session.Approver = answering(&asked, yes)
			got := s.run("")
			same(t, "status", got.last().Status, corral.Finished)
			same(t, "who asked", len(asked) == 1 && asked[0].Agent == "helper", true)
			same(t, "file", s.read("drafts/b.md"), "x")
			same(t, "payments", payments, 2)
			holds(t, got.text(corral.ToolResult), "My report.")
		})
	}
}

func TestASubagentThatWasNotWaitingIsNotStartedAgain(t *testing.T) {
	s := newStage(t, delegate("helper", "settle up", scripted.Use("pay", `{}`)))
	crashed, crash := snapshot(s)
	payments := 0
	s.spec.Subagents, s.spec.AskTools, s.session.Approver = helper("pay"), []string{"pay"}, answering(new([]corral.Question), yes, yes)
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "pay"}, func(context.Context, nothing) (string, error) {
		payments++
		crash()
		return "paid", nil
	})}
	s.run("go")
	s.home, s.session.Continue = crashed, true
	got := s.run("")
	same(t, "verdicts", got.verdicts(), "")
	same(t, "payments", payments, 1)
	holds(t, got.text(corral.ToolResult), "Interrupted")
}

func TestAQuestionThatWasInterruptedIsDroppedIfItsSessionGoesOn(t *testing.T) {
	s := newStage(t, writeTurn("drafts/b.md", "x"))
	s.spec.AskTools = []string{"Write"}
	got := send(t.Context(), interruptAtQuestion(s), "never mind")
	same(t, "status", got.last().Status, corral.Finished)
	same(t, "questions", len(got.of(corral.ApprovalRequested)), 0)
	holds(t, s.model.Results()[0].Text, "not approved")
}

func TestAQuestionAnsweredWithStopIsNotAskedAgain(t *testing.T) {
	var asked []corral.Question
	s := newStage(t, writeTurn("drafts/b.md", "x"))
	s.spec.AskTools, s.session.Approver = []string{"Write"}, answering(&asked, corral.Answer{Reply: corral.Stop}, yes)
	same(t, "status", s.run("go").last().Status, corral.Stopped)
	s.session.Continue = true
	same(t, "resumed", s.run("").last().Status, corral.Finished)
	same(t, "file", s.read("drafts/b.md"), "")
	holds(t, s.model.Results()[0].Text, "said no")
}

func TestAnInteractiveAgentResumedInPlanModeGoesBackToAsking(t *testing.T) {
	s := newStage(t, scripted.Say("Planning."), scripted.Use("present_plan", `{"plan":"Write."}`), writeTurn("drafts/b.md", "x"))
	s.spec.Mode = corral.Interactive
	session := s.start()
	same(t, "switch", session.SetMode(corral.Plan), nil)
	send(t.Context(), session, "go")
	same(t, "close", session.Close(), nil)

	var asked []corral.Question
	s.session = corral.SessionOptions{Continue: true, Approver: answering(&asked, yes, no)}
	same(t, "verdicts", s.run("on").verdicts(), "allow step")
	same(t, "file", s.read("drafts/b.md"), "")
}
