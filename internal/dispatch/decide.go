package dispatch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/ask"
)

// Two grounds for a denial that are not the guard's.
const (
	ruleRecord      guard.Rule = "record"      // the transcript could not be written
	ruleInterrupted guard.Rule = "interrupted" // the run ended before the call could start
)

// decide returns the final verdict, allow or deny, once it is on record. For a call that it leaves open there is none.
func (d *Dispatcher) decide(ctx context.Context, c *call) guard.Verdict {
	verdict, refused := d.earlierRefusal(c)
	if !refused {
		c.leave(cmp.Or(d.reasonToWait(ctx, c), d.offline(c)))
	}
	if !refused && c.leftOpen() == nil {
		verdict = d.judge(c)
	}
	// The session may change while the person thinks, so the guard has the last word.
	for verdict.Decision == guard.Ask && ctx.Err() == nil {
		verdict = d.askPermission(ctx, c, verdict)
	}
	interrupted := ctx.Err() != nil && (verdict.Decision != guard.Deny || c.cutShort)
	if interrupted && !refused {
		c.leave(d.reasonToWait(ctx, c))
		verdict = guard.Verdict{Decision: guard.Deny, Rule: ruleInterrupted, Reason: "The run ended first, so the call did not run."}
	}
	if c.leftOpen() != nil {
		return guard.Verdict{Decision: guard.Deny}
	}
	// What is about to change something must be on record even after a power cut.
	durable := verdict.Decision == guard.Allow && !c.Tool.ReadOnly
	event := c.decided(verdict)
	event.Usage = new(d.Meter.Usage()) // a run that is killed has no other account of it
	if err := d.Journal.RecordWith(event, runlog.Step{Durable: durable}); err != nil {
		verdict = guard.Verdict{Decision: guard.Deny, Rule: ruleRecord, Reason: err.Error()}
		d.Journal.Show(c.decided(verdict))
	}
	if verdict.Rule == guard.RuleLimits {
		d.Journal.Halt(&guard.LimitError{Reason: verdict.Reason})
	}
	return verdict
}

// judge counts an allowed call under the same lock, so that several at once cannot pass a limit.
func (d *Dispatcher) judge(c *call) (verdict guard.Verdict) {
	_, _ = d.Meter.change(func(state *guard.State) (fact.Fact, error) { // a failure ends the run, and so denies the call
		verdict = guard.Judge(d.Policy, state, &c.Call)
		if verdict.Decision != guard.Allow {
			return fact.Fact{}, nil
		}
		return guard.Allowed(d.Policy, &c.Call), nil
	})
	return verdict
}

func (d *Dispatcher) askPermission(ctx context.Context, c *call, asking guard.Verdict) guard.Verdict {
	question := ask.Question{Kind: ask.Permission, Rule: string(asking.Rule), Text: asking.Reason, Covers: guard.Covers(d.Policy, &c.Call)}
	if c.Tool.Preview != nil && (d.Desk.Staffed() || c.resumed) {
		// The question shows the whole input in any case.
		question.Diff, _ = contain.Do(ctx, 0, func() (string, error) { return c.Tool.Preview(ctx, d.means(ctx, c)) })
		c.preview = &question.Diff
	}
	answer, err := d.ask(ctx, c, question)
	c.by = answer.By
	if err != nil || !answer.Agreed() {
		return refusal(asking, answer, err)
	}
	if answer.Reply == ask.YesForSession {
		_ = d.Meter.Note(guard.Grant(asking.Asking, d.Policy, &c.Call)) // as in judge
	}
	c.Approved = append(c.Approved, asking.Asking...)
	verdict := d.judge(c)
	if verdict.Decision == guard.Allow {
		verdict.Rule, verdict.Reason = asking.Rule, "The person approved it."
	}
	return verdict
}

func refusal(asking guard.Verdict, answer ask.Answer, err error) guard.Verdict {
	switch {
	case err != nil:
		return asking.Denied(fmt.Sprintf("It was not approved: %v. Go on without it, and say what is left to do.", err))
	case answer.Text != "":
		return asking.Denied("The person said no: " + answer.Text)
	}
	return asking.Denied("The person said no. Do not try to do the same in another way.")
}

// earlierRefusal returns the denial of a call that was refused while it was open. That holds even if the guard would not ask now.
func (d *Dispatcher) earlierRefusal(c *call) (guard.Verdict, bool) {
	for _, q := range c.questions.all {
		if q.Rule != "" && d.collect(c, q) && !q.outcome.Answer.Agreed() {
			answer, err := d.heed(q.outcome)
			c.by = answer.By
			return refusal(guard.Verdict{Rule: guard.Rule(q.Rule), Reason: q.Reason}, answer, err), true
		}
	}
	return guard.Verdict{}, false
}

func (c *call) event(kind runlog.Kind) Event {
	return Event{Entry: runlog.Entry{Kind: kind, Agent: c.agent, Call: c.id, Tool: c.Name}}
}

func (c *call) decided(verdict guard.Verdict) Event {
	event := c.event(runlog.Decided)
	event.Input, event.By = c.Input, c.by
	event.Decision, event.Rule, event.Reason = string(verdict.Decision), string(verdict.Rule), verdict.Reason
	return event
}
