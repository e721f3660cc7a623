package dispatch

import (
	"cmp"
	"context"
	"slices"

	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/ask"
)

// Dispatch denies under these two rules itself. All other rules are the guard's.
const (
	ruleRecord      guard.Rule = "record"      // the audit log could not be written
	ruleInterrupted guard.Rule = "interrupted" // the run ended before the call could start
)

// decide returns the final verdict, allow or deny, once it is in the audit log. A call that is left open
// gets no verdict. The denial of a call that had already started is returned, but not recorded.
func (d *Dispatcher) decide(ctx context.Context, c *call) guard.Verdict {
	verdict, refused := d.earlierRefusal(c)
	if !refused {
		c.leave(cmp.Or(d.Journal.reasonToWait(ctx, c), d.offline(c)))
	}
	if !refused && c.leftOpen() == nil {
		verdict.Verdict = d.judge(c)
	}
	if slices.Contains(verdict.Asking, guard.RuleAskPaths) {
		c.Proposed = d.proposed(ctx, c)
		verdict.Verdict = d.judge(c)
	}
	for verdict.Decision == guard.Ask && ctx.Err() == nil {
		if c.started {
			verdict.Reason = "This call has already started once with another input, and may have had its effect. " + verdict.Reason
		}
		verdict = d.confirm(ctx, c, c, verdict.Verdict, d.preview(ctx, c))
	}
	interrupted := ctx.Err() != nil && (verdict.Decision != guard.Deny || c.cutShort)
	if interrupted && !refused {
		c.leave(d.Journal.reasonToWait(ctx, c))
		verdict.Verdict = guard.Verdict{Decision: guard.Deny, Rule: ruleInterrupted, Reason: "The run ended first, so the call did not run."}
	}
	if c.leftOpen() != nil {
		return guard.Verdict{Decision: guard.Deny}
	}
	verdict = d.announce(c, verdict)
	if verdict.Rule == guard.RuleLimits {
		d.Journal.Halt(&guard.LimitError{Reason: verdict.Reason})
	}
	return verdict.Verdict
}

// announce writes a call's verdict to the audit log and emits its event. It returns the verdict in force, which is
// a denial if the write failed.
func (d *Dispatcher) announce(c *call, verdict ruling) ruling {
	if c.started && verdict.Decision != guard.Allow {
		return verdict
	}
	verdict, event := d.record(c, c, verdict)
	switch {
	case !c.started:
		c.started, c.inTotals = verdict.Decision == guard.Allow, verdict.Rule == ""
	case verdict.Decision != guard.Allow: // the audit log has failed, which ends the run
		c.leave(ErrUnrecorded)
		return verdict
	}
	d.Journal.Show(event)
	return verdict
}

// preview returns what a question about a call shows beside the guard's reason.
func (d *Dispatcher) preview(ctx context.Context, c *call) ask.Question {
	question := ask.Question{Covers: guard.Covers(d.Policy, &c.Call)}
	if c.Tool.Preview != nil && (d.Asker.Desk.CanReachUser() || c.resumed) {
		// Without a diff, the question still shows the whole input.
		question.Diff, _ = contain.Do(ctx, 0, func() (string, error) { return c.Tool.Preview(ctx, d.toolCall(ctx, c)) })
		c.preview = &question.Diff
	}
	return question
}

// earlierRefusal returns the denial of a call that the user refused while the call was open. The refusal applies
// even if the guard would no longer ask.
func (d *Dispatcher) earlierRefusal(c *call) (ruling, bool) {
	for _, q := range c.questions.all {
		if q.Rule != "" && d.Asker.collect(c, q) && !q.outcome.Answer.Agreed() {
			answer, err := d.Asker.applyAnswer(q.outcome)
			return refusal(guard.Verdict{Rule: guard.Rule(q.Rule), Reason: q.Reason, Advice: q.Advice}, answer, err), true
		}
	}
	return ruling{}, false
}

func (c *call) event(kind runlog.Kind) Event {
	return Event{Entry: runlog.Entry{Kind: kind, Agent: c.agent, Call: c.id, Tool: c.Name}}
}
