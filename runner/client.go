package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
)

// pollInterval is how often Follow and Cancel look at a run that is at work.
const pollInterval = 250 * time.Millisecond

// Scheduler decides where and when [Continue] runs. Implement it to use a job queue of your own. A scheduler must
// run at most one job at a time for each run.
type Scheduler interface {
	// Wake ensures that a job for the run starts after this call, even if another job for the run is in progress.
	Wake(ctx context.Context, run Run) error
	// Working reports whether a job for the run is in progress or about to start.
	Working(ctx context.Context, run Run) (bool, error)
	// Wait blocks until the run has no job in progress or about to start. It returns the last job's error, if that
	// is known.
	Wait(ctx context.Context, run Run) error
}

// Client sends prompts, answers and cancellations to an agent's runs, and follows their events. Call it from your
// request handlers. It is safe for concurrent use. To list runs and questions, or to delete a run, use
// corral.Agent.Runs.
//
// A method first writes to the store, and then wakes the run, which means that it schedules a job for the run.
// After an error or a crash, repeat the call: nothing is done twice. If only the waking failed, the next
// [Client.Sweep] wakes the run.
type Client struct {
	config    Config
	scheduler Scheduler
}

// NewClient returns a client that uses your own scheduler. Call the client's Sweep about once a minute.
func NewClient(config Config, scheduler Scheduler) *Client { return &Client{config, scheduler} }

// deliver stores something for a run, and wakes the run.
func (c *Client) deliver(ctx context.Context, run Run, what string, store func(*corral.Runs) error) error {
	runs, err := c.config.runs(ctx, run)
	if err != nil {
		return err
	}
	if err := store(runs); err != nil {
		return err
	}
	if err := c.scheduler.Wake(ctx, run); err != nil {
		return fmt.Errorf("the %s is stored, and waits for the next sweep, since the run could not be woken: %w", what, err)
	}
	return nil
}

// Prompt sends a prompt to the run, and starts the run if it is new. It returns once the prompt is durably stored,
// without waiting for the agent. Give the prompt an ID, so that a repeated delivery is ignored.
func (c *Client) Prompt(ctx context.Context, run Run, prompt corral.Prompt) error {
	return c.deliver(ctx, run, "prompt", func(runs *corral.Runs) error { return runs.Post(ctx, run.ID, prompt) })
}

// Answer answers one of the run's questions, and has a worker continue the run. It fails with corral.ErrNotWaiting
// if the question was already answered.
func (c *Client) Answer(ctx context.Context, run Run, question string, answer corral.Answer) error {
	err := c.deliver(ctx, run, "answer", func(runs *corral.Runs) error { return runs.Answer(ctx, run.ID, question, answer) })
	if errors.Is(err, corral.ErrNotWaiting) {
		// An earlier call may have stored its answer, and got no further.
		return cmp.Or(c.Wake(ctx, run), err)
	}
	return err
}

// Wake has a worker continue the run, unless the run has ended or has been deleted.
func (c *Client) Wake(ctx context.Context, run Run) error {
	runs, err := c.config.runs(ctx, run)
	if err != nil {
		return err
	}
	info, err := runs.Info(ctx, run.ID)
	if errors.Is(err, corral.ErrNoRun) {
		return nil
	}
	if err != nil || hasEnded(info.Status) {
		return err
	}
	return c.scheduler.Wake(ctx, run)
}

// Cancel interrupts the run, and drops its open calls, its questions and its queued prompts. Once the cancellation
// is stored, no further tool call starts. Cancel returns when a worker has ended the run. A later prompt continues
// the same conversation.
func (c *Client) Cancel(ctx context.Context, run Run) error {
	if err := c.deliver(ctx, run, "cancellation", func(runs *corral.Runs) error { return runs.Cancel(ctx, run.ID) }); err != nil {
		return err
	}
	options, err := c.config.options(ctx, run)
	if err != nil {
		return err
	}
	store, err := c.store(ctx, options)
	if err != nil {
		return err
	}
	return c.poll(ctx, run, func(bool) (bool, error) {
		queue, err := store.Queue(run.ID)
		return err == nil && !slices.ContainsFunc(queue, runlog.Posted.Cancels), err
	})
}

func (c *Client) store(ctx context.Context, options corral.SessionOptions) (runlog.Store, error) {
	store, err := setup.AgentOf(c.config.Agent).Runs(setup.Options{Tenant: options.Tenant, Home: options.Home, RunsDir: options.RunsDir})
	return store.WithContext(ctx), err
}

// Follow yields the run's stored events whose Seq is greater than after, and then each new event, until the run has
// ended or is waiting for an answer. Use it to stream a run to a web page. Each Text event is a whole message.
// Leaving the loop does not affect the run.
func (c *Client) Follow(ctx context.Context, run Run, after int64) iter.Seq2[corral.Event, error] {
	return func(yield func(corral.Event, error) bool) {
		if err := c.follow(ctx, run, after, func(event corral.Event) bool { return yield(event, nil) }); err != nil {
			yield(corral.Event{}, err)
		}
	}
}

func (c *Client) follow(ctx context.Context, run Run, after int64, yield func(corral.Event) bool) error {
	runs, err := c.config.runs(ctx, run)
	if err != nil {
		return err
	}
	return c.poll(ctx, run, func(idle bool) (done bool, err error) {
		var events []corral.Event
		events, after, err = runs.HistoryAfter(ctx, run.ID, after)
		for _, event := range events {
			if !yield(event) {
				return true, nil
			}
		}
		if !idle && (errors.Is(err, corral.ErrNoRun) || (after == 0 && errors.Is(err, corral.ErrDamaged))) {
			return false, nil // no worker has made the run yet, or one is making it
		}
		return false, err
	})
}

// poll calls look until that is done or fails, and for the last time once the run has no job.
func (c *Client) poll(ctx context.Context, run Run, look func(idle bool) (done bool, err error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- c.scheduler.Wait(ctx, run) }()
	for {
		var idle bool
		var outcome error
		select {
		case outcome = <-ended:
			idle = true
		case <-time.After(pollInterval):
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		done, err := look(idle && outcome == nil)
		if done {
			return nil
		}
		if idle || err != nil {
			return errors.Join(err, outcome)
		}
	}
}
