package dispatch

import (
	"cmp"
	"context"
	"strings"

	"github.com/corral/corral/internal/dispatch/ask"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
)

// ask puts a question about one call to the person, and records it and its answer.
func (d *Dispatcher) ask(ctx context.Context, c *call, question ask.Question) (ask.Answer, error) {
	if d.Mode() == guard.Autonomous || !d.Desk.Staffed() {
		return ask.Answer{}, ask.ErrNobody
	}
	question = d.address(c, question)
	asked := c.event(runlog.Asked)
	asked.Question, asked.Input, asked.Rule, asked.Reason = question.ID, question.Input, question.Rule, question.Text
	asked.Options = question.Options
	answer, err := d.Desk.Ask(ctx, question, func() error { return d.Record(asked) })

	answered := c.event(runlog.Answered)
	answered.Question, answered.Reply, answered.By = question.ID, string(cmp.Or(answer.Reply, "no")), answer.By
	answered.Text = strings.TrimSpace(strings.Join(answer.Chosen, ", ") + " " + answer.Text)
	if err != nil {
		answered.Reason = err.Error()
	}
	if err := cmp.Or(d.Record(answered), err); err != nil {
		return ask.Answer{}, err
	}
	if answer.Reply == ask.Stop {
		d.Halt(ErrStopped)
	}
	// Choosing among the model's options does not make them the person's words.
	return answer, d.Heard(answer.Text)
}

// address ties a question to its call, and masks it.
func (d *Dispatcher) address(c *call, question ask.Question) ask.Question {
	mask := d.Policy.Secrets
	question.ID, question.Run = ask.NewID(), d.Journal.Run.ID
	question.Call, question.Agent, question.Tool, question.Input = c.id, c.agent, c.Name, mask.JSON(c.Input)
	question.Text, question.Diff, question.Covers = mask.String(question.Text), mask.String(question.Diff), mask.String(question.Covers)
	options := question.Options
	question.Options = nil
	for _, option := range options {
		question.Options = append(question.Options, mask.String(option))
	}
	return question
}
