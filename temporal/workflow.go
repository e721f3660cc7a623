package temporal

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// heartbeatTimeout is how long a worker may be silent before another takes its runs over.
const heartbeatTimeout = 10 * time.Second

func withActivityOptions(ctx workflow.Context) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 365 * 24 * time.Hour, // Temporal wants one; the agent's limits bound a run
		HeartbeatTimeout:    heartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{BackoffCoefficient: 1.5, MaximumInterval: 10 * time.Second},
	})
}

// work is the run's workflow. It ends once the run has finished or waits, and the next signal
// starts it again. One that stayed open would keep a goroutine in some worker's cache.
func (a agent) work(ctx workflow.Context, run Run) (err error) {
	ctx = withActivityOptions(ctx)
	wake := workflow.GetSignalChannel(ctx, wakeSignal)
	if workflow.GetInfo(ctx).ContinuedExecutionRunID != "" { // for the wake that the last one left
		err = workflow.ExecuteActivity(ctx, a.continueActivity(), run).Get(ctx, nil)
	}
	for drain(wake) {
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return workflow.NewContinueAsNewError(ctx, a.runWorkflow(), run)
		}
		err = workflow.ExecuteActivity(ctx, a.continueActivity(), run).Get(ctx, nil)
	}
	return err
}

// drain takes every signal, and reports whether there was one.
func drain(signals workflow.ReceiveChannel) (found bool) {
	for signals.ReceiveAsync(nil) {
		found = true
	}
	return found
}

// deadline is the workflow that Temporal starts when a question's time is up.
func (a agent) deadline(ctx workflow.Context, run Run) error {
	return workflow.ExecuteActivity(withActivityOptions(ctx), a.expireActivity(), run).Get(ctx, nil)
}

// sweep is the workflow that Temporal starts on sweepSchedule.
func (a agent) sweep(ctx workflow.Context) error {
	return workflow.ExecuteActivity(withActivityOptions(ctx), a.sweepActivity(), Run{}).Get(ctx, nil)
}
