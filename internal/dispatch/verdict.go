package dispatch

import (
	"context"
	"fmt"
	"strings"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/ask"
)

// Every action takes the three steps in this file, whatever its kind: judge, confirm if the guard asks, and record.

// maxRefusedTarget keeps a program from filling the audit log with long URLs that are refused.
const maxRefusedTarget = 4000

// Authorize decides an action of a program that belongs to the session and to no call, such as a confined
// MCP server. The audit log names the program as the tool. The action may go ahead only if the error is nil.
func (d *Dispatcher) Authorize(ctx context.Context, program string, action guard.Action) error {
	return d.authorize(ctx, &call{Call: guard.Call{Name: program}, running: true}, action)
}

// authorize decides an action of a call that is running, or of a job that the call left behind.
// It is safe for concurrent use.
func (d *Dispatcher) authorize(ctx context.Context, c *call, action guard.Action) error {
	verdict := ruling{Verdict: d.judge(action)}
	for verdict.Decision == guard.Ask {
		verdict = d.confirm(ctx, c, action, verdict.Verdict, ask.Question{})
	}
	verdict, event := d.record(c, action, verdict)
	d.Journal.Show(event)
	return verdict.err()
}

// ruling is a verdict, and who answered its question if there was one.
type ruling struct {
	guard.Verdict
	by string
}

// err returns nil only if the action is allowed.
func (r ruling) err() error {
	if r.Decision == guard.Allow {
		return nil
	}
	return &denial{r.Verdict}
}

// denial is the error of an action that the guard or the user refused.
type denial struct{ guard.Verdict }

func (d *denial) Error() string { return deniedBy(d.Verdict) }

func deniedBy(v guard.Verdict) string {
	// The advice has its own line, because the reason may end with the user's words.
	return strings.TrimSuffix("Denied by the "+string(v.Rule)+" rule. "+v.Reason+"\n"+v.Advice, "\n")
}

// judge returns the guard's verdict. It counts an allowed call under the same lock, so that several at once cannot pass a limit.
// The count is stored later, in one step with the verdict: a call that was counted and has no verdict would be counted again after a crash.
func (d *Dispatcher) judge(action guard.Action) guard.Verdict {
	return Look(d.Meter, func(state *guard.State) guard.Verdict {
		verdict := guard.Judge(d.Policy, state, action)
		if c, isCall := action.(*call); isCall && verdict.Decision == guard.Allow {
			c.count = d.Meter.apply(guard.Allowed(d.Policy, &c.Call))
			d.Meter.presumeUnknown(c)
		}
		return verdict
	})
}

// confirm asks the user the guard's question. After an approval it judges the action again, because the session may
// have changed while the user was deciding.
func (d *Dispatcher) confirm(ctx context.Context, c *call, action guard.Action, asking guard.Verdict, question ask.Question) ruling {
	question.Kind, question.Rule, question.Advice = ask.Permission, string(asking.Rule), asking.Advice
	question.Text = strings.TrimSuffix(asking.Reason+"\n"+asking.Detail, "\n")
	if _, isCall := action.(*call); !isCall {
		question.Action, question.Target = action.Describe()
	}
	answer, err := d.Asker.ask(ctx, c, question)
	if err != nil || !answer.Agreed() {
		return refusal(asking, answer, err)
	}
	_ = d.Meter.Note(action.Approve(d.Policy, asking, answer.Reply == ask.YesForSession)) // a failure ends the run, and so denies the action
	verdict := d.judge(action)
	if verdict.Decision == guard.Allow {
		verdict.Rule, verdict.Reason = asking.Rule, "The user approved it."
	}
	return ruling{verdict, answer.By}
}

func refusal(asking guard.Verdict, answer ask.Answer, err error) ruling {
	why := "The user said no. Do not try to do the same in another way."
	switch {
	case err != nil:
		why = fmt.Sprintf("It was not approved: %v. Go on without it, and say what is left to do.", err)
	case answer.Text != "":
		why = "The user said no: " + answer.Text
	}
	return ruling{asking.Denied(why), answer.By}
}

// record writes a final verdict to the audit log. It returns the verdict in force, which is a denial if the write
// failed. It also returns the event, which the caller must show after releasing any lock.
func (d *Dispatcher) record(c *call, action guard.Action, verdict ruling) (ruling, Event) {
	event, step := c.event(runlog.Judged), runlog.Step{}
	if _, isCall := action.(*call); isCall {
		step.Line = c.count
		event.Kind, event.Input = runlog.Decided, c.Input
		event.Usage = new(d.Meter.Usage()) // a run that is killed has no other account of it
		// A call that is about to change something must be in the log even after a power cut.
		step.Durable = verdict.Decision == guard.Allow && !c.Tool.ReadOnly
	} else {
		event.Action, event.Target = action.Describe()
		if verdict.Decision == guard.Deny {
			event.Target = cut(d.Policy.Secrets.String(event.Target), maxRefusedTarget, "It was refused.")
		}
	}
	event.Time = runlog.Now()
	var err error
	if event.Seq, err = d.Journal.WriteNumbered(event.with(verdict), step); err != nil {
		verdict.Verdict = guard.Verdict{Decision: guard.Deny, Rule: ruleRecord, Reason: err.Error()}
	}
	return verdict, event.with(verdict)
}

func (e Event) with(verdict ruling) Event {
	e.Decision, e.Rule, e.By = string(verdict.Decision), string(verdict.Rule), verdict.by
	e.Reason, e.Advice = verdict.Reason, verdict.Advice
	return e
}
