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

// ask puts a question about one call to the person, and records it and its answer. A call that
// is taken up again gets the answer that the very same question has had meanwhile.
func (d *Dispatcher) ask(ctx context.Context, c *call, question ask.Question) (ask.Answer, error) {
	question.Call, question.Tool, question.Input = c.id, c.Name, c.Input
	digest := d.digest(c, question)
	q := c.questions.take(digest)
	if q != nil && d.collect(c, q) {
		return d.heed(q.outcome)
	}
	if q == nil || q.outcome != nil {
		d.withdrawQuestions(c) // they showed something else
		q = d.newQuestion(digest)
	}
	if !guard.MayAsk(d.Meter.Mode()) || (!d.Desk.Staffed() && !q.deferred) {
		if q.stored {
			c.questions.giveBack(q)
		}
		return ask.Answer{}, desk.ErrNobody
	}
	return d.put(ctx, c, q, d.address(c, q, question))
}

// digest covers all that the person is shown, so that an answer holds for nothing else.
func (d *Dispatcher) digest(c *call, question ask.Question) string {
	shown, _ := json.Marshal(question) // its input is JSON
	return d.Journal.Log.Digest(append(shown, c.key...))
}

func (d *Dispatcher) newQuestion(digest string) *asked {
	q := &asked{Entry: runlog.Entry{Question: ask.NewID(), Time: runlog.Now(), Digest: digest}}
	if d.Desk.Timeout > 0 {
		q.Deadline = q.Time.Add(d.Desk.Timeout)
	}
	return q
}

// address masks a question, and gives it its id and its deadline.
func (d *Dispatcher) address(c *call, q *asked, question ask.Question) ask.Question {
	masked := redact.Fields(d.Policy.Secrets, question)
	masked.ID, masked.Asked, masked.Deadline = q.Question, q.Time, q.Deadline
	masked.Run, masked.Agent, masked.Kind, masked.Rule = d.Journal.Log.ID, c.agent, question.Kind, question.Rule
	return masked
}

// put asks, and waits until there is an answer or the question is left open.
func (d *Dispatcher) put(ctx context.Context, c *call, q *asked, question ask.Question) (ask.Answer, error) {
	event := c.event(runlog.Asked)
	event.Question, event.Deadline, event.Digest = q.Question, q.Deadline, q.Digest
	event.Input, event.Rule, event.Reason, event.Options = question.Input, question.Rule, question.Text, question.Options
	if !q.stored {
		event.Time = q.Time
	}
	var step runlog.Step
	if d.Desk.Inbox {
		step.Ask, q.stored = inboxItem(question), true
	}
	if err := d.Journal.RecordWith(event, step); err != nil {
		return ask.Answer{}, err
	}
	canWait := !c.running || asksFirst(c.Tool)
	outcome := d.await(ctx, q, question, canWait)
	later := outcome.Err == nil && outcome.Answer.Reply == ask.Later
	switch {
	case later && !canWait:
		outcome = &desk.Outcome{Err: errCannotWait}
	case later && q.stored && d.collect(c, q):
		return d.heed(q.outcome)
	case later:
		return ask.Answer{}, d.postpone(c, q, question)
	case canWait && errors.Is(outcome.Err, desk.ErrEnded):
		if reason := d.reasonToWait(ctx, c); reason != nil {
			c.leave(reason)
			return ask.Answer{}, reason
		}
	}
	d.settle(c, q, outcome)
	return d.heed(q.outcome)
}

func (d *Dispatcher) await(ctx context.Context, q *asked, question ask.Question, canWait bool) *desk.Outcome {
	if !d.Desk.Staffed() { // it goes on waiting, for a session that has somebody to ask or for the inbox
		return &desk.Outcome{Answer: ask.Answer{Reply: ask.Later}}
	}
	if canWait {
		var done func()
		ctx, done = d.Journal.Pausable(ctx)
		defer done()
	}
	var inbox *runlog.Run
	if q.stored {
		inbox = d.Journal.Log
	}
	defer d.Meter.wait()()
	answer, err := d.Desk.Await(ctx, question, inbox)
	return &desk.Outcome{Answer: answer, Err: err}
}

func inboxItem(question ask.Question) *runstore.Item {
	data, _ := json.Marshal(question) // its input is JSON
	return &runstore.Item{ID: question.ID, Data: data}
}

// postpone leaves a question in the inbox, and its call open.
func (d *Dispatcher) postpone(c *call, q *asked, question ask.Question) error {
	event := c.event(runlog.Deferred)
	event.Question = q.Question
	if err := d.Journal.WriteWith(event, runlog.Step{Ask: inboxItem(question), Durable: true}); err != nil {
		return err
	}
	q.stored = true
	c.questions.giveBack(q)
	c.leave(ErrWaiting)
	return ErrWaiting
}

// collect settles a question that was answered in the inbox or has expired, and reports whether
// it has an outcome that holds.
func (d *Dispatcher) collect(c *call, q *asked) bool {
	if q.outcome == nil {
		stored, err := desk.Stored(d.Journal.Log, q.Question)
		_ = d.Journal.haltOn(err) // the question is then still open when the run ends
		switch {
		case stored != nil:
			d.recordAnswer(c, q, stored)
		case q.question().Expired():
			d.settle(c, q, &desk.Outcome{Err: q.question().Silence()})
		}
	}
	return q.outcome != nil && !errors.Is(q.outcome.Err, desk.ErrEnded)
}

// settle ends a question with this outcome, unless an answer in the inbox came first.
func (d *Dispatcher) settle(c *call, q *asked, outcome *desk.Outcome) {
	if q.stored {
		earlier, err := desk.Close(d.Journal.Log, q.Question)
		if err != nil {
			q.outcome = &desk.Outcome{Err: d.Journal.haltOn(err)}
			return
		}
		outcome = cmp.Or(earlier, outcome)
	}
	d.recordAnswer(c, q, outcome)
}

func (d *Dispatcher) recordAnswer(c *call, q *asked, outcome *desk.Outcome) {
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
	if err := d.Journal.WriteWith(event, step); err != nil {
		q.outcome = &desk.Outcome{Err: err}
	}
}

// heed does what an answer means for the whole run.
func (d *Dispatcher) heed(outcome *desk.Outcome) (ask.Answer, error) {
	if outcome.Err != nil {
		return ask.Answer{}, outcome.Err
	}
	if outcome.Answer.Reply == ask.Stop {
		d.Journal.Halt(ErrStopped)
	}
	if !outcome.Answer.Agreed() { // the words of a refusal must not approve what was refused
		return outcome.Answer, nil
	}
	// Choosing among the model's options does not make them the person's words.
	return outcome.Answer, d.Prompted(outcome.Answer.Text, false)
}

// withdrawQuestions ends those of a call that still wait.
func (d *Dispatcher) withdrawQuestions(c *call) {
	for _, q := range c.questions.takeWaiting() {
		d.recordAnswer(c, q, &desk.Outcome{Err: errWithdrawn})
	}
}

// WithdrawAll empties the run's inbox, once none of its calls is open.
func (d *Dispatcher) WithdrawAll() error {
	waiting, err := desk.Inbox{Runs: d.Journal.Log.Store()}.Unanswered(d.Journal.Log.ID)
	if err != nil {
		return fmt.Errorf("withdrawing the run's questions: %w", err)
	}
	for _, question := range waiting {
		c := &call{id: question.Call, agent: question.Agent}
		c.Name = question.Tool
		d.recordAnswer(c, &asked{Entry: runlog.Entry{Question: question.ID}, stored: true}, &desk.Outcome{Err: errWithdrawn})
	}
	return nil
}
