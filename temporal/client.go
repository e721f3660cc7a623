package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/corral/corral"
)

// followInterval is how often Follow reads a run that is at work.
const followInterval = 250 * time.Millisecond

// Client drives an agent's runs from any process. It is safe for concurrent use. To list runs and
// questions, or delete a run, use corral.Agent.Runs.
//
// A call first writes to the store and then tells Temporal. After an error or a crash, make the
// call again: what it did the first time is not done twice.
type Client struct {
	agent    *agent
	temporal client.Client
	queue    string
}

// NewClient returns a client for the workers on a task queue.
func NewClient(temporal client.Client, taskQueue string, config Config) *Client {
	return &Client{agent: newAgent(config), temporal: temporal, queue: taskQueue}
}

// Prompt gives the run a prompt, and starts the run if it is new. It returns once the prompt cannot be
// lost. Give the prompt an ID, so that a second delivery is dropped.
func (c *Client) Prompt(ctx context.Context, run Run, prompt corral.Prompt) error {
	runs, err := c.agent.runs(ctx, run)
	if err != nil {
		return err
	}
	if err := runs.Post(ctx, run.ID, prompt); err != nil {
		return err
	}
	_, err = c.agent.signal(ctx, c.temporal, c.queue, run, wakeSignal)
	return err
}

// Answer answers one of the run's questions, and has a worker go on. It fails with
// corral.ErrNotWaiting if the question has its answer already.
func (c *Client) Answer(ctx context.Context, run Run, question string, answer corral.Answer) error {
	runs, err := c.agent.runs(ctx, run)
	if err != nil {
		return err
	}
	err = runs.Answer(ctx, run.ID, question, answer)
	switch {
	case err == nil:
		_, err = c.agent.signal(ctx, c.temporal, c.queue, run, wakeSignal)
	case errors.Is(err, corral.ErrNotWaiting):
		// An earlier call may have stored its answer, and got no further.
		err = cmp.Or(c.agent.wakeUnlessEnded(ctx, c.temporal, c.queue, run), err)
	}
	return err
}

// Cancel interrupts the run, denies its open calls, and drops its questions and the prompts that it has
// not begun. It returns once a worker has done so. A later prompt goes on with the conversation.
func (c *Client) Cancel(ctx context.Context, run Run) error {
	runs, err := c.agent.runs(ctx, run)
	if err != nil {
		return err
	}
	_, err = runs.Verify(ctx, run.ID)
	if errors.Is(err, corral.ErrNoRun) && c.isWorking(ctx, run) {
		err = nil // no worker has made it yet
	}
	if err != nil {
		return err
	}
	workflow, err := c.agent.signal(ctx, c.temporal, c.queue, run, cancelSignal)
	if err != nil {
		return err
	}
	return explain(workflow.Get(ctx, nil))
}

func (c *Client) isWorking(ctx context.Context, run Run) bool {
	state, err := c.temporal.DescribeWorkflow(ctx, c.agent.workflowID(run), "")
	return err == nil && state.WorkflowCloseTime == nil
}

// Follow yields the run's history, less its first skip events, and then each event that is recorded
// until the run has finished or waits. Text comes as whole messages. Leaving does not affect the run.
func (c *Client) Follow(ctx context.Context, run Run, skip int) iter.Seq2[corral.Event, error] {
	return func(yield func(corral.Event, error) bool) {
		if err := c.follow(ctx, run, max(skip, 0), func(event corral.Event) bool { return yield(event, nil) }); err != nil {
			yield(corral.Event{}, err)
		}
	}
}

func (c *Client) follow(ctx context.Context, run Run, seen int, yield func(corral.Event) bool) error {
	runs, err := c.agent.runs(ctx, run)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- c.temporal.GetWorkflow(ctx, c.agent.workflowID(run), "").Get(ctx, nil) }()
	for working := true; working; {
		var outcome error
		select {
		case outcome = <-done:
			working, outcome = false, explain(outcome)
		case <-time.After(followInterval):
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		events, err := runs.History(ctx, run.ID)
		if errors.Is(err, corral.ErrNoRun) && (working || outcome != nil) {
			err = nil // no worker has made it
		}
		for ; err == nil && seen < len(events); seen++ {
			if !yield(events[seen]) {
				return nil
			}
		}
		if err = errors.Join(err, outcome); err != nil {
			return err
		}
	}
	return nil
}

// explain turns a workflow's error into Corral's. It is no error that Temporal has forgotten an old run.
func explain(err error) error {
	if _, unknown := errors.AsType[*serviceerror.NotFound](err); unknown {
		return nil
	}
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && lastingFaults[failure.Type()] != nil {
		return fmt.Errorf("%w: %s", lastingFaults[failure.Type()], failure.Message())
	}
	return err
}
