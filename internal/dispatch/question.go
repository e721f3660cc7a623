package dispatch

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/dispatch/ask"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/spec"
)

// ask puts a question about one call to the person, and records it and its answer.
func (d *Dispatcher) ask(ctx context.Context, c *call, question ask.Question) (ask.Answer, error) {
	if d.Meter.Mode() == spec.Autonomous || !d.Desk.Staffed() {
		return ask.Answer{}, ask.ErrNobody
	}
	question = d.address(c, question)
	asked := c.event(runlog.Asked)
	asked.Question, asked.Input, asked.Rule, asked.Reason = question.ID, question.Input, question.Rule, question.Text
	asked.Options = question.Options
	resume := d.Meter.wait()
	answer, err := d.Desk.Ask(ctx, question, func() error { return d.Journal.Record(asked) })
	resume()

	answered := c.event(runlog.Answered)
	answered.Question, answered.Reply, answered.By = question.ID, string(cmp.Or(answer.Reply, "no")), answer.By
	answered.Text = strings.TrimSpace(strings.Join(answer.Chosen, ", ") + " " + answer.Text)
	if err != nil {
		answered.Reason = err.Error()
	}
	if errors.Is(err, ask.ErrEnded) {
		answered.Cause = runlog.RunEnded
	}
	if err := cmp.Or(d.Journal.Record(answered), err); err != nil {
		return ask.Answer{}, err
	}
	if answer.Reply == ask.Stop {
		d.Journal.Halt(ErrStopped)
	}
	// Choosing among the model's options does not make them the person's words.
	return answer, d.Prompted(answer.Text, false)
}

// address masks a question, and ties it to its call.
func (d *Dispatcher) address(c *call, question ask.Question) ask.Question {
	question.Call, question.Tool, question.Input = c.id, c.Name, c.Input
	masked := redact.Fields(d.Policy.Secrets, question)
	masked.ID, masked.Run, masked.Agent = ask.NewID(), d.Journal.Run, c.agent
	masked.Kind, masked.Rule = question.Kind, question.Rule
	return masked
}
