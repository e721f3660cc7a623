package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/runstore"
)

const recordedNo = "no"

var (
	errWithdrawn  = errors.New("the question no longer applies")
	errCannotWait = errors.New("the question came in the middle of the call, and so cannot be left for later")
)

// Asker asks the user a session's questions, writes the questions and their answers to the audit log, and stores
// the questions that wait. It makes no decisions: the dispatcher acts on the answers.
type Asker struct {
	Desk    desk.Desk
	Journal *Journal
	Meter   *Meter
}

// ask puts a question about one call to the user, and records it and its answer. A call that
// is resumed gets the answer that the same question has received meanwhile, if there is one.
func (a *Asker) ask(ctx context.Context, c *call, question ask.Question) (ask.Answer, error) {
	question.Call, question.Tool, question.Input = c.id, c.Name, c.Input
	digest := a.digest(c, question)
	q := c.questions.take(digest)
	if q != nil && a.collect(c, q) {
		return a.applyAnswer(q.outcome)
	}
	if q == nil || q.outcome != nil {
		a.withdrawQuestions(c) // they showed something else
		q = a.newQuestion(digest)
	}
	if !guard.MayAsk(a.Meter.Mode()) || (!a.Desk.CanReachUser() && !q.deferred) {
		if q.stored {
			c.questions.giveBack(q)
		}
		return ask.Answer{}, desk.ErrNobody
	}
	return a.put(ctx, c, q, a.prepare(c, q, question))
}

// digest hashes everything that the user is shown, so that an answer applies to exactly that question.
func (a *Asker) digest(c *call, question ask.Question) string {
	// Earlier releases had the advice in the text, and their stored questions must keep their digests.
	question.Text, question.Advice = strings.TrimSuffix(question.Text+" "+question.Advice, " "), ""
	// Nor had they an action or a target, which the text and the diff tell too.
	question.Action, question.Target = "", ""
	shown, _ := json.Marshal(question) // its input is JSON
	return a.Journal.Log.Digest(append(shown, c.key...))
}

func (a *Asker) newQuestion(digest string) *asked {
	q := &asked{Entry: runlog.Entry{Question: ask.NewID(), Time: runlog.Now(), Digest: digest}}
	if a.Desk.Timeout > 0 {
		q.Deadline = q.Time.Add(a.Desk.Timeout)
	}
	return q
}

// prepare masks a question, and gives it its id and its deadline.
func (a *Asker) prepare(c *call, q *asked, question ask.Question) ask.Question {
	masked := redact.Fields(a.Journal.Mask, question)
	masked.ID, masked.Asked, masked.Deadline = q.Question, q.Time, q.Deadline
	masked.Run, masked.Agent, masked.Kind, masked.Rule = a.Journal.Log.ID, c.agent, question.Kind, question.Rule
	masked.Action = question.Action
	return masked
}

// put records and asks a question, and waits until there is an answer or the question is left open.
func (a *Asker) put(ctx context.Context, c *call, q *asked, question ask.Question) (ask.Answer, error) {
	event := c.event(runlog.Asked)
	event.Question, event.Deadline, event.Digest = q.Question, q.Deadline, q.Digest
	event.Input, event.Options = question.Input, question.Options
	event.Rule, event.Reason, event.Advice = question.Rule, question.Text, question.Advice
	if !q.stored {
		event.Time = q.Time
	}
	var step runlog.Step
	if a.Desk.UsesInbox(ctx) {
		step.Ask, q.stored = inboxItem(question), true
	}
	if err := a.Journal.RecordWith(event, step); err != nil {
		return ask.Answer{}, err
	}
	canWait := !c.running || asksFirst(c.Tool)
	outcome := a.await(ctx, q, question, canWait)
	later := outcome.Err == nil && outcome.Answer.Reply == ask.Later
	switch {
	case later && !canWait:
		outcome = &desk.Outcome{Err: errCannotWait}
	case later && q.stored && a.collect(c, q):
		return a.applyAnswer(q.outcome)
	case later:
		return ask.Answer{}, a.postpone(c, q, question)
	case canWait && errors.Is(outcome.Err, desk.ErrEnded):
		if reason := a.Journal.reasonToWait(ctx, c); reason != nil {
			c.leave(reason)
			return ask.Answer{}, reason
		}
	}
	a.settle(c, q, outcome)
	return a.applyAnswer(q.outcome)
}

func (a *Asker) await(ctx context.Context, q *asked, question ask.Question, canWait bool) *desk.Outcome {
	if !a.Desk.CanReachUser() { // it goes on waiting, for a session that has somebody to ask or for the inbox
		return &desk.Outcome{Answer: ask.Answer{Reply: ask.Later}}
	}
	if canWait {
		var done func()
		ctx, done = a.Journal.Pausable(ctx)
		defer done()
	}
	var inbox *runlog.Run
	if q.stored {
		inbox = a.Journal.Log
	}
	defer a.Meter.wait()()
	answer, err := a.Desk.Await(ctx, question, inbox)
	return &desk.Outcome{Answer: answer, Err: err}
}

func inboxItem(question ask.Question) *runstore.Item {
	data, _ := json.Marshal(question) // its input is JSON
	return &runstore.Item{ID: question.ID, Data: data}
}

// postpone leaves a question in the inbox, and its call open.
func (a *Asker) postpone(c *call, q *asked, question ask.Question) error {
	event := c.event(runlog.Deferred)
	event.Question = q.Question
	if err := a.Journal.WriteWith(event, runlog.Step{Ask: inboxItem(question), Durable: true}); err != nil {
		return err
	}
	q.stored = true
	c.questions.giveBack(q)
	c.leave(ErrWaiting)
	return ErrWaiting
}

// collect settles a question that was answered in the inbox or has expired, and reports whether the question now
// has a valid outcome.
func (a *Asker) collect(c *call, q *asked) bool {
	if q.outcome == nil {
		stored, err := desk.Stored(a.Journal.Log, q.Question)
		_ = a.Journal.haltOn(err) // the question is then still open when the run ends
		switch {
		case stored != nil:
			a.recordAnswer(c, q, stored)
		case q.question().Expired():
			a.settle(c, q, &desk.Outcome{Err: ask.Silence(q.question())})
		}
	}
	return q.outcome != nil && !errors.Is(q.outcome.Err, desk.ErrEnded)
}

// settle ends a question with this outcome, unless an answer in the inbox came first.
func (a *Asker) settle(c *call, q *asked, outcome *desk.Outcome) {
	if q.stored {
		earlier, err := desk.Close(a.Journal.Log, q.Question)
		if err != nil {
			q.outcome = &desk.Outcome{Err: a.Journal.haltOn(err)}
			return
		}
		outcome = cmp.Or(earlier, outcome)
	}
	a.recordAnswer(c, q, outcome)
}

func (a *Asker) recordAnswer(c *call, q *asked, outcome *desk.Outcome) {
	answer, event := outcome.Answer, c.event(runlog.Answered)
	event.Question, event.Reply, event.By, event.Chosen = q.Question, string(cmp.Or(answer.Reply, recordedNo)), answer.By, answer.Chosen
	event.Text = strings.TrimSpace(strings.Join(answer.Chosen, ", ") + " " + answer.Text)
	if outcome.Err != nil {
		event.Reason = outcome.Err.Error()
	}
	switch {
	case errors.Is(outcome.Err, desk.ErrEnded):
		event.Cause = runlog.RunEnded
	case errors.Is(outcome.Err, errWithdrawn):
		event.Cause = runlog.Withdrawn
	}
	var step runlog.Step
	if q.stored {
		step = runlog.Step{Settled: q.Question, Durable: true}
	}
	q.outcome = outcome
	if err := a.Journal.WriteWith(event, step); err != nil {
		q.outcome = &desk.Outcome{Err: err}
	}
}

// applyAnswer applies an answer's effect on the whole run: Stop ends the run, and the text of an approval counts as
// typed by the user.
func (a *Asker) applyAnswer(outcome *desk.Outcome) (ask.Answer, error) {
	if outcome.Err != nil {
		return ask.Answer{}, outcome.Err
	}
	if outcome.Answer.Reply == ask.Stop {
		a.Journal.Halt(ErrStopped)
	}
	if !outcome.Answer.Agreed() { // the words of a refusal must not approve what was refused
		return outcome.Answer, nil
	}
	// Choosing among the model's options does not make them the user's words.
	return outcome.Answer, a.Meter.Prompted(outcome.Answer.Text, false)
}

// withdrawQuestions ends a call's questions that are still waiting.
func (a *Asker) withdrawQuestions(c *call) {
	for _, q := range c.questions.takeWaiting() {
		a.recordAnswer(c, q, &desk.Outcome{Err: errWithdrawn})
	}
}

// WithdrawAll empties the run's inbox, once none of its calls is open.
func (a *Asker) WithdrawAll() error { return a.Withdraw("") }

// Withdraw removes from the inbox the questions of a call that will not be resumed. An id of "" means every call.
func (a *Asker) Withdraw(id string) error {
	waiting, err := desk.Inbox{Runs: a.Journal.Log.Store()}.Unanswered(a.Journal.Log.ID)
	if err != nil {
		return fmt.Errorf("withdrawing the run's questions: %w", err)
	}
	for _, question := range waiting {
		if id != "" && question.Call != id {
			continue
		}
		c := &call{id: question.Call, agent: question.Agent}
		c.Name = question.Tool
		a.recordAnswer(c, &asked{Entry: runlog.Entry{Question: question.ID}, stored: true}, &desk.Outcome{Err: errWithdrawn})
	}
	return nil
}
