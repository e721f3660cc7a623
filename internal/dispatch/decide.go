package dispatch

import (
	"context"
	"fmt"

	"github.com/corral/corral/internal/dispatch/ask"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/store/runlog"
)

// Two grounds for a denial that are not the guard's.
const (
	ruleRecord      guard.Rule = "record"      // the transcript could not be written
	ruleInterrupted guard.Rule = "interrupted" // the run ended before the call could start
)

// decide returns the final verdict, allow or deny, once it is on record.
func (d *Dispatcher) decide(ctx context.Context, c *call) guard.Verdict {
	verdict := d.judge(c)
	// The session may change while the person thinks, so the guard has the last word.
	for verdict.Decision == guard.Ask && ctx.Err() == nil {
		verdict = d.askPermission(ctx, c, verdict)
	}
	if verdict.Decision != guard.Deny && ctx.Err() != nil {
		verdict = guard.Verdict{Decision: guard.Deny, Rule: ruleInterrupted, Reason: "The run ended first, so the call did not run."}
	}
	// What is about to change something must be on record even after a power cut.
	durable := verdict.Decision == guard.Allow && !c.Tool.ReadOnly
	event := c.decided(verdict)
	event.Usage = new(d.Meter.Usage()) // a run that is killed has no other account of it
	if err := d.Journal.record(event, durable); err != nil {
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
	if c.Tool.Preview != nil && d.Desk.Staffed() {
		// The question shows the whole input in any case.
		question.Diff, _ = contain.Do(ctx, 0, func() (string, error) { return c.Tool.Preview(ctx, d.means(c)) })
	}
	answer, err := d.ask(ctx, c, question)
	c.by = answer.By
	switch {
	case err != nil:
		return asking.Denied(fmt.Sprintf("It was not approved: %v. Go on without it, and say what is left to do.", err))
	case !answer.Agreed() && answer.Text != "":
		return asking.Denied("The person said no: " + answer.Text)
	case !answer.Agreed():
		return asking.Denied("The person said no. Do not try to do the same in another way.")
	case answer.Reply == ask.YesForSession:
		_ = d.Meter.Note(guard.Grant(asking.Asking, d.Policy, &c.Call)) // as in judge
	}
	c.Approved = append(c.Approved, asking.Asking...)
	verdict := d.judge(c)
	if verdict.Decision == guard.Allow {
		verdict.Rule, verdict.Reason = asking.Rule, "The person approved it."
	}
	return verdict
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
