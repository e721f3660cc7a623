package scenarios

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/postgres"
	"github.com/corral/corral/test/testpostgres"
)

var signingKey = bytes.Repeat([]byte("k"), 32)

// till is a stage whose agent can refund, which needs approval, and notify. Each step is a session of its own.
type till struct {
	*stage
	effects []string
}

func newTill(t *testing.T, turns ...scripted.Turn) *till {
	type input struct {
		Note string `json:"note"`
	}
	s := &till{stage: newStage(t, turns...)}
	for _, name := range []string{"refund", "notify"} {
		info := corral.ToolInfo{Name: name, Destructive: name == "refund"}
		s.options.Tools = append(s.options.Tools, corral.NewTool(info, func(_ context.Context, in input) (string, error) {
			s.effects = append(s.effects, name+" "+in.Note)
			return "done", nil
		}))
	}
	s.spec.AllowedTools = []string{"notify"}
	s.session = corral.SessionOptions{ID: "ticket-1", Approver: corral.AnswerLater}
	return s
}

func refundTurn(note string) scripted.Turn { return scripted.Use("refund", `{"note":"`+note+`"}`) }
func notifyTurn(note string) scripted.Turn { return scripted.Use("notify", `{"note":"`+note+`"}`) }

func (s *stage) usePostgres() {
	store, err := postgres.Connect(s.t.Context(), testpostgres.URL(s.t))
	s.must(err)
	s.t.Cleanup(store.Close)
	s.options.Store, s.options.SigningKey = store, signingKey
}

func onEachStore(t *testing.T, test func(t *testing.T, s *till), turns ...scripted.Turn) {
	t.Parallel()
	t.Run("files", func(t *testing.T) { test(t, newTill(t, turns...)) })
	t.Run("postgres", func(t *testing.T) {
		s := newTill(t, turns...)
		s.usePostgres()
		test(t, s)
	})
}

func (s *till) did(want string) {
	s.t.Helper()
	same(s.t, "effects", strings.Join(s.effects, ", "), want)
}

func gather(events iter.Seq2[corral.Event, error]) (o outcome) {
	for event, err := range events {
		if o.err = err; err == nil {
			o.events = append(o.events, event)
		}
	}
	return o
}

func (s *stage) goOn() outcome {
	s.t.Helper()
	session := s.start()
	defer session.Close()
	return gather(session.Continue(s.t.Context()))
}

func (s *stage) runs() *corral.Runs {
	s.t.Helper()
	runs, err := s.agent().Runs(s.session)
	s.must(err)
	return runs
}

func (s *stage) pending() []corral.Question {
	s.t.Helper()
	questions, err := s.runs().Questions(s.t.Context(), "")
	s.must(err)
	return questions
}

func (s *stage) onlyQuestion() corral.Question {
	s.t.Helper()
	questions := s.pending()
	if len(questions) != 1 {
		s.t.Fatalf("the questions that wait: %+v", questions)
	}
	return questions[0]
}

func (s *stage) reply(question corral.Question, answer corral.Answer) error {
	return s.runs().Answer(s.t.Context(), question.Run, question.ID, answer)
}

func fails(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func TestARunWaitsWithTheRestOfItsTurnAndGoesOnOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		got := s.run("go")
		same(t, "status", got.last().Status, corral.Waiting)
		fails(t, got.err, corral.ErrWaiting)
		same(t, "verdicts", got.verdicts(), "allow")
		question := s.onlyQuestion()
		same(t, "input", string(question.Input), `{"note":"b"}`)

		same(t, "status with no answer", s.goOn().last().Status, corral.Waiting)
		same(t, "the question's id", s.onlyQuestion().ID, question.ID)
		s.did("notify a")

		s.must(s.reply(question, corral.Answer{Reply: corral.Yes, By: "the desk"}))
		fails(t, s.reply(question, no), corral.ErrNotWaiting)
		for range 2 {
			same(t, "answer", s.goOn().last().Answer, scripted.Final)
		}
		fails(t, s.reply(question, yes), corral.ErrNotWaiting)
		s.did("notify a, refund b, notify c")
		same(t, "requests", len(s.model.Requests()), 2)

		history, err := s.runs().History(t.Context(), "ticket-1")
		s.must(err)
		past := outcome{events: history}
		same(t, "questions in the history", len(past.of(corral.ApprovalRequested)), 1)
		same(t, "who answered", past.of(corral.ApprovalAnswered)[0].By, "the desk")
		same(t, "prompt", past.text(corral.Prompted), "go")
		for _, event := range append(history, got.events...) {
			same(t, "the time of "+string(event.Type)+" is zero", event.Time.IsZero(), false)
		}
	}, scripted.Together(notifyTurn("a"), refundTurn("b"), notifyTurn("c")))
}

func TestExactlyOneOfManyAnswersWins(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		var group sync.WaitGroup
		accepted, runs := make(chan string, 5), s.runs()
		s.session.Inbox = true
		s.session.Approver = func(_ context.Context, q corral.Question) (corral.Answer, error) {
			for i := range 4 {
				group.Go(func() {
					if by := strconv.Itoa(i); runs.Answer(t.Context(), q.Run, q.ID, corral.Answer{Reply: corral.Yes, By: by}) == nil {
						accepted <- by
					}
				})
			}
			return corral.Answer{By: "terminal"}, nil
		}
		for round := range 10 {
			s.session.ID = "round-" + strconv.Itoa(round)
			decided := s.run("go").of(corral.ToolDecision)[0]
			group.Wait()
			if len(accepted) == 0 {
				accepted <- "terminal"
			}
			same(t, "who decided", decided.By, <-accepted)
			same(t, "others who were told that they had", len(accepted), 0)
			same(t, "allowed", decided.Decision == corral.Allow, decided.By != "terminal")
		}
	}, refundTurn("a"))
}

func TestALaterNoReachesTheModelAndStopEndsTheRun(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.session.Secrets = map[string]string{"CRM_TOKEN": secret}
		s.run("go")
		fails(t, s.reply(s.onlyQuestion(), corral.Answer{Reply: corral.Later}), corral.ErrInvalid)
		s.must(s.reply(s.onlyQuestion(), corral.Answer{Text: "too much for " + secret}))
		lacks(t, s.stored(), secret)
		same(t, "verdicts", s.goOn().verdicts(), "approval")
		holds(t, s.model.Results()[0].Text, "too much for "+mask)

		s.must(s.reply(s.onlyQuestion(), corral.Answer{Reply: corral.Stop}))
		for range 2 {
			fails(t, s.goOn().err, corral.ErrStopped)
		}
		s.did("")
	}, refundTurn("a"), scripted.Together(refundTurn("b"), notifyTurn("c")))
}

func TestAQuestionKeepsItsDeadline(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		var asked []corral.Question
		s.spec.Limits.ApprovalTimeout = corral.Duration(500 * time.Millisecond)
		s.session.Approver = answering(&asked, corral.Answer{Reply: corral.Later}, yes)
		s.run("go")
		time.Sleep(time.Until(asked[0].Deadline))
		same(t, "questions", len(s.pending()), 0)
		fails(t, s.reply(asked[0], yes), corral.ErrNotWaiting)

		s.spec.Limits.ApprovalTimeout = corral.Duration(time.Hour)
		same(t, "status", s.goOn().last().Status, corral.Finished)
		holds(t, s.model.Results()[0].Text, "nobody answered within")
		s.did("")
	}, refundTurn("a"))
}

func TestLimitsHoldAcrossWaits(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.spec.Limits.MaxTurns = 2
		got := s.run("go")
		for got.last().Status == corral.Waiting {
			s.must(s.reply(s.onlyQuestion(), yes))
			got = s.goOn()
		}
		fails(t, got.err, corral.ErrLimit)
		fails(t, s.goOn().err, corral.ErrLimit)
		same(t, "requests", len(s.model.Requests()), 2)
	}, refundTurn("a"), refundTurn("b"), refundTurn("c"))
}

func TestAStoredYesCoversOnlyWhatWasShown(t *testing.T) {
	t.Run("the input", func(t *testing.T) {
		s := newTill(t, refundTurn("a"))
		s.run("go")
		s.must(s.reply(s.onlyQuestion(), yes))
		s.options.Hooks = []corral.Hook{func(context.Context, corral.Call) (corral.HookResult, error) {
			return corral.HookResult{Input: []byte(`{"note":"other"}`)}, nil
		}}
		same(t, "status", s.goOn().last().Status, corral.Waiting)
		holds(t, string(s.onlyQuestion().Input), "other")
		s.did("")
	})
	t.Run("the diff", func(t *testing.T) {
		s := newTill(t, scripted.Use("Edit", `{"file_path":"drafts/a.md","old_string":"one","new_string":"1","replace_all":true}`))
		s.spec.AskTools = []string{"Edit"}
		s.run("go")
		s.must(s.reply(s.onlyQuestion(), yes))
		s.write("drafts/a.md", "one\nanother one\n")
		same(t, "status", s.goOn().last().Status, corral.Waiting)
		holds(t, s.onlyQuestion().Diff, "another 1")
		same(t, "file", s.read("drafts/a.md"), "one\nanother one\n")

		s.must(s.reply(s.onlyQuestion(), yes))
		s.goOn()
		same(t, "file", s.read("drafts/a.md"), "1\nanother 1\n")
	})
}

func TestACallThatWaitedNeverRunsWithItsInputMasked(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1B2", 9)
	s := newTill(t, refundTurn(token))
	s.run("go")
	s.must(s.reply(s.onlyQuestion(), yes))
	same(t, "verdicts", s.goOn().verdicts(), "input")
	holds(t, s.model.Results()[0].Text, "held a secret")
	s.did("")
	lacks(t, s.stored(), token)
}

func TestAPromptSentWhileAQuestionWaitsReachesTheModelOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.run("go")
		prompt := corral.Prompt{ID: "mail/7", Words: "use the walrus account"}
		deliver := func() corral.Status {
			session := s.start()
			defer session.Close()
			return gather(session.SendPrompt(t.Context(), prompt)).last().Status
		}
		same(t, "status", deliver(), corral.Waiting)
		s.must(s.runs().Post(t.Context(), "ticket-1", prompt))
		s.must(s.reply(s.onlyQuestion(), yes))
		same(t, "status", s.goOn().last().Status, corral.Finished)

		s.must(s.runs().Post(t.Context(), "ticket-1", prompt))
		same(t, "status", deliver(), corral.Finished)
		same(t, "requests", len(s.model.Requests()), 2)
		same(t, "deliveries", strings.Count(lastRequest(s.stage).Text(), "walrus"), 1)
	}, refundTurn("a"))
}

func TestAPromptOutlivesTheInterruptionOfAResumedQuestion(t *testing.T) {
	s := newTill(t, refundTurn("a"))
	s.must(interruptAtQuestion(s.stage).Close())
	ctx, cancel := context.WithCancel(t.Context())
	s.session.Approver = func(ctx context.Context, _ corral.Question) (corral.Answer, error) {
		cancel()
		return no, ctx.Err()
	}
	session := s.start()
	same(t, "status", send(ctx, session, "use the walrus account").last().Status, corral.Interrupted)
	s.must(session.Close())

	s.session.Approver = answering(new([]corral.Question), yes)
	s.goOn()
	holds(t, lastRequest(s.stage).Text(), "walrus")
	s.did("refund a")
}

func TestAskPersonCanWaitOrBeInterrupted(t *testing.T) {
	for name, leave := range map[string]func(*till){
		"later": func(s *till) {
			s.run("go")
			s.must(s.reply(s.onlyQuestion(), corral.Answer{Reply: corral.Yes, Chosen: []string{"card"}}))
		},
		"interrupted": func(s *till) {
			s.must(interruptAtQuestion(s.stage).Close())
			s.session.Approver = answering(new([]corral.Question), corral.Answer{Reply: corral.Yes, Chosen: []string{"card"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTill(t, scripted.Use("repay", `{}`))
			s.options.Tools = append(s.options.Tools, corral.NewTool(corral.ToolInfo{Name: "repay"}, func(ctx context.Context, _ nothing) (string, error) {
				answer, err := corral.AskPerson(ctx, "How?", "cash", "card")
				if err != nil {
					return "", err
				}
				s.effects = append(s.effects, answer.Chosen...)
				return "repaid", nil
			}))
			leave(s)
			same(t, "status", s.goOn().last().Status, corral.Finished)
			s.did("card")
		})
	}
}

func TestASubagentWaitsAndRepeatsNothing(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.spec.Subagents = helper("refund", "notify")
		got := s.run("go")
		for range 2 {
			same(t, "status", got.last().Status, corral.Waiting)
			same(t, "who asks", s.onlyQuestion().Agent, "helper")
			s.must(s.reply(s.onlyQuestion(), yes))
			got = s.goOn()
		}
		holds(t, got.text(corral.ToolResult), "My report.")
		s.did("notify a, refund b, refund c")
	}, delegate("helper", "settle up", notifyTurn("a"), refundTurn("b"), refundTurn("c"), scripted.Say("My report.")))
}

func TestCancelWithdrawsQuestionsAndPrompts(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.run("go")
		question := s.onlyQuestion()
		s.must(s.runs().Post(t.Context(), "ticket-1", corral.Prompt{Words: "the walrus"}))
		session := s.start()
		s.must(errors.Join(session.Cancel(), session.Close()))
		fails(t, s.reply(question, yes), corral.ErrNotWaiting)
		fails(t, s.goOn().err, corral.ErrStopped)

		same(t, "status of a new prompt", s.run("thanks").last().Status, corral.Finished)
		lacks(t, s.model.Text(), "walrus")
		s.did("")
	}, refundTurn("a"))
}
