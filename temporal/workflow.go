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
func (a *agent) work(ctx workflow.Context, run Run) (err error) {
	ctx = withActivityOptions(ctx)
	wake, cancel := workflow.GetSignalChannel(ctx, wakeSignal), workflow.GetSignalChannel(ctx, cancelSignal)
	if workflow.GetInfo(ctx).ContinuedExecutionRunID != "" { // for the wake that the last one left
		err = a.stretch(ctx, run, cancel)
	}
	for {
		switch {
		case drain(cancel):
			err = workflow.ExecuteActivity(ctx, a.cancelActivity(), run).Get(ctx, nil)
		case !drain(wake):
			return err
		case workflow.GetInfo(ctx).GetContinueAsNewSuggested():
			return workflow.NewContinueAsNewError(ctx, a.runWorkflow(), run)
		default:
			err = a.stretch(ctx, run, cancel)
		}
	}
}

// stretch goes on with the run until it has finished or waits, or until it is to be cancelled.
func (a *agent) stretch(ctx workflow.Context, run Run, cancel workflow.ReceiveChannel) error {
	working, interrupt := workflow.WithCancel(ctx)
	defer interrupt()
	activity := workflow.ExecuteActivity(working, a.continueActivity(), run)
	if err := workflow.Await(ctx, func() bool { return activity.IsReady() || cancel.Len() > 0 }); err != nil {
		return err
	}
	interrupt()
	return activity.Get(ctx, nil)
}

// drain takes every signal, and reports whether there was one.
func drain(signals workflow.ReceiveChannel) (found bool) {
	for signals.ReceiveAsync(nil) {
		found = true
	}
	return found
}

// deadline is the workflow that Temporal starts when a question's time is up.
func (a *agent) deadline(ctx workflow.Context, run Run) error {
	return workflow.ExecuteActivity(withActivityOptions(ctx), a.expireActivity(), run).Get(ctx, nil)
}
