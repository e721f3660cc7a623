package scenarios

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestAQuestionStaysThroughSessionsThatDoNotAnswerIt(t *testing.T) {
	for want, visit := range map[corral.Status]func(*till) outcome{
		corral.Waiting: func(s *till) outcome {
			s.session.Approver = nil
			return s.goOn()
		},
		corral.Interrupted: func(s *till) outcome {
			ctx, cancel := context.WithCancel(t.Context())
			s.session.Approver = func(ctx context.Context, _ corral.Question) (corral.Answer, error) {
				cancel()
				return no, ctx.Err()
			}
			session := s.start()
			defer session.Close()
			return gather(session.Continue(ctx))
		},
		corral.Paused: func(s *till) outcome {
			var session *corral.Session
			s.session.Approver = func(ctx context.Context, _ corral.Question) (corral.Answer, error) {
				session.Pause()
				<-ctx.Done()
				return no, ctx.Err()
			}
			session = s.start()
			defer session.Close()
			return gather(session.Continue(t.Context()))
		},
	} {
		s := newTill(t, refundTurn("a"))
		s.run("go")
		question := s.onlyQuestion()
		same(t, "status", visit(s).last().Status, want)
		s.must(s.reply(question, yes))
		s.goOn()
		s.did("refund a")
	}
}

func TestAQuestionThatNoLongerAppliesIsWithdrawn(t *testing.T) {
	t.Run("the tool is disallowed", func(t *testing.T) {
		s := newTill(t, refundTurn("a"))
		s.run("go")
		s.spec.DisallowedTools = []string{"refund"}
		same(t, "verdicts", s.goOn().verdicts(), "disallowed-tools")
		same(t, "questions", len(s.pending()), 0)
	})
	t.Run("another takes its place", func(t *testing.T) {
		s := newTill(t, refundTurn("first"))
		s.run("go")
		s.options.Hooks = []corral.Hook{replacing("first", "second")}
		s.goOn()
		s.must(s.reply(s.onlyQuestion(), yes))
		s.goOn()
		s.did("refund second")
	})
	for name, stubborn := range map[string]bool{"the tool goes on without it": true, "nobody can be asked now": false} {
		t.Run(name, func(t *testing.T) {
			s := newTill(t, scripted.Use("repay", `{}`))
			s.options.Tools = append(s.options.Tools, corral.NewTool(corral.ToolInfo{Name: "repay"}, func(ctx context.Context, _ nothing) (string, error) {
				if _, err := corral.AskPerson(ctx, "Sure?"); !stubborn {
					return "", err
				}
				return "repaid", nil
			}))
			s.run("go")
			s.session.Mode = corral.Autonomous
			same(t, "status", s.goOn().last().Status, corral.Finished)
			same(t, "questions", len(s.pending()), 0)
		})
	}
}

func TestANoHoldsEvenIfTheCallWouldNoLongerAsk(t *testing.T) {
	s := newTill(t, refundTurn("a"))
	s.run("go")
	s.must(s.reply(s.onlyQuestion(), no))
	s.spec.AllowedTools = []string{"refund"}
	same(t, "verdicts", s.goOn().verdicts(), "approval")
	s.did("")
}

func TestAQuestionExpiresWithNobodyThere(t *testing.T) {
	s := newTill(t, refundTurn("a"))
	s.spec.Limits.ApprovalTimeout = corral.Duration(300 * time.Millisecond)
	s.run("go")
	time.Sleep(300 * time.Millisecond)
	s.session.Approver = nil
	same(t, "status", s.goOn().last().Status, corral.Finished)
	history, err := s.runs().History(t.Context(), "ticket-1")
	s.must(err)
	holds(t, outcome{events: history}.of(corral.ApprovalAnswered)[0].Reason, "nobody answered within 300ms")
}

func TestAnAnswerInTheInboxReachesALiveSession(t *testing.T) {
	for _, approver := range []corral.Approver{nil, corral.AnswerLater} {
		s := newTill(t, refundTurn("a"))
		s.session.Approver, s.session.Inbox = approver, true
		for event, err := range s.start().Send(t.Context(), "go") {
			s.must(err)
			if event.Type == corral.ApprovalRequested {
				s.must(s.reply(s.onlyQuestion(), yes))
			}
		}
		s.did("refund a")
	}
}

func TestAnInterruptedToolMayHaveActedAndRunsAgainOnlyIfIdempotent(t *testing.T) {
	for idempotent, want := range map[bool]int{false: 1, true: 2} {
		ctx, cancel := context.WithCancel(t.Context())
		calls, s := 0, newStage(t, scripted.Use("pay", `{}`))
		s.session.ID = "ticket-1"
		s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "pay", Idempotent: idempotent}, func(ctx context.Context, _ nothing) (string, error) {
			calls++
			cancel()
			return "paid", ctx.Err()
		})}
		session := s.start()
		send(ctx, session, "go")
		s.must(session.Close())
		s.goOn()
		same(t, "calls", calls, want)
		same(t, "the model is warned", strings.Contains(s.model.Text(), "may have had part of its effect"), !idempotent)
	}
}
