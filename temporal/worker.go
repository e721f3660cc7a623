package temporal

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/runner"
)

const (
	sweepSchedule = "@every 1m"
	// maxAttempts bounds an activity that keeps failing, so that a client which waits for it hears
	// of the failure. The next sweep starts the run's workflow again.
	maxAttempts = 6
)

// Register adds the agent's workflows and activities to a worker. Call it once for each agent, before the worker
// starts.
//
// When the worker stops, each of its runs pauses at the next safe point, and another worker continues the run. Set
// worker.Options.WorkerStopTimeout to the time that a tool call may need to finish.
//
// When it handles its first run, a worker starts the cron workflow corral/AGENT/sweep, unless that workflow is
// already running. The workflow calls [Client.Sweep] once a minute.
func Register(registry worker.Registry, config Config) {
	w := &agentWorker{agent: newAgent(config)}
	registry.RegisterWorkflowWithOptions(w.work, workflow.RegisterOptions{Name: w.runWorkflow()})
	registry.RegisterWorkflowWithOptions(w.deadline, workflow.RegisterOptions{Name: w.deadlineWorkflow()})
	registry.RegisterWorkflowWithOptions(w.sweep, workflow.RegisterOptions{Name: w.sweepWorkflow()})
	registry.RegisterActivityWithOptions(w.activity(w.continueRun), activity.RegisterOptions{Name: w.continueActivity()})
	registry.RegisterActivityWithOptions(w.activity(w.expire), activity.RegisterOptions{Name: w.expireActivity()})
	registry.RegisterActivityWithOptions(w.activity(w.wakeStranded), activity.RegisterOptions{Name: w.sweepActivity()})
}

type agentWorker struct {
	agent
	sweeping atomic.Bool // this worker has seen to it that the sweep is scheduled
}

// task is the body of an activity. Pause is closed when it should stop at its next safe point.
type task func(ctx context.Context, run Run, pause <-chan struct{}) error

// errUnwanted ends an activity that was cancelled, or that Temporal has given to another worker.
var errUnwanted = errors.New("the activity is no longer wanted")

// activity gives a task heartbeats, and keeps the words of its errors and panics out of the history.
func (w *agentWorker) activity(do task) func(context.Context, Run) error {
	return func(ctx context.Context, run Run) error {
		ctx, end := context.WithCancelCause(ctx)
		defer end(nil)
		pausing, pause := context.WithCancel(context.WithoutCancel(ctx))
		defer pause()
		go heartbeat(ctx, end, pause)
		err := (<-contain.Go(func() (struct{}, error) { return struct{}{}, do(ctx, run, pausing.Done()) })).Err
		if err == nil || errors.Is(context.Cause(ctx), errUnwanted) {
			return nil
		}
		if errors.Is(err, corral.ErrPaused) {
			return temporal.NewApplicationErrorWithOptions("the run has paused", "Paused",
				temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond, Category: temporal.ApplicationErrorCategoryBenign})
		}
		cmp.Or(w.Logger, slog.Default()).ErrorContext(ctx, "the run could not go on",
			"corral.tenant", run.Tenant, "gen_ai.conversation.id", run.ID, "error", err)
		const message = "the run could not go on; the worker's log has the cause"
		for kind, lasting := range lastingFaults {
			if errors.Is(err, lasting) {
				return temporal.NewNonRetryableApplicationError(message, kind, nil)
			}
		}
		return temporal.NewApplicationErrorWithOptions(message, "Failed",
			temporal.ApplicationErrorOptions{NonRetryable: activity.GetInfo(ctx).Attempt >= maxAttempts})
	}
}

// lastingFaults are those that no retry mends, by their type in the history.
var lastingFaults = map[string]error{"Damaged": corral.ErrDamaged, "Invalid": corral.ErrInvalid}

// heartbeat calls the server itself. By default the SDK would hold a heartbeat back for most of
// the timeout, and with it the news that the activity was cancelled, paused or reset.
func heartbeat(ctx context.Context, end context.CancelCauseFunc, pause func()) {
	ticker := time.NewTicker(heartbeatTimeout / 5)
	defer ticker.Stop()
	stopping := activity.GetWorkerStopChannel(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-stopping:
			pause()
			stopping = nil
		case <-ticker.C:
			err := activity.GetClient(ctx).RecordActivityHeartbeat(ctx, activity.GetInfo(ctx).TaskToken)
			switch {
			case errors.Is(err, activity.ErrActivityPaused), errors.Is(err, activity.ErrActivityReset):
				pause()
			case isNotFound(err), temporal.IsCanceledError(err):
				end(errUnwanted)
			}
		}
	}
}

func (w *agentWorker) continueRun(ctx context.Context, run Run, pause <-chan struct{}) error {
	if err := w.scheduleSweep(ctx); err != nil {
		return err
	}
	deadline, err := runner.Continue(ctx, w.Config, run, pause)
	if err != nil {
		return err
	}
	return w.setDeadline(ctx, run, deadline)
}

func (w *agentWorker) scheduleSweep(ctx context.Context) error {
	if w.sweeping.Load() {
		return nil
	}
	_, err := activity.GetClient(ctx).ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: w.sweepWorkflow(), TaskQueue: activity.GetInfo(ctx).TaskQueue, CronSchedule: sweepSchedule,
	}, w.sweepWorkflow())
	w.sweeping.Store(err == nil)
	return err
}

// setDeadline has Temporal wake the run at a time, or for zero at none. A run has at most one such workflow.
func (w *agentWorker) setDeadline(ctx context.Context, run Run, deadline time.Time) error {
	id := w.workflowID(run) + "/deadline"
	if deadline.IsZero() {
		return unlessNotFound(activity.GetClient(ctx).TerminateWorkflow(ctx, id, "", "the run waits no longer"))
	}
	_, err := activity.GetClient(ctx).ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: activity.GetInfo(ctx).TaskQueue,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
		StartDelay:               max(time.Until(deadline), time.Second), // the workers' clocks may differ
	}, w.deadlineWorkflow(), run)
	return err
}

func (w *agentWorker) client(ctx context.Context) *Client {
	return NewClient(activity.GetClient(ctx), activity.GetInfo(ctx).TaskQueue, w.Config)
}

func (w *agentWorker) expire(ctx context.Context, run Run, _ <-chan struct{}) error {
	return w.client(ctx).Wake(ctx, run)
}

func (w *agentWorker) wakeStranded(ctx context.Context, _ Run, _ <-chan struct{}) error {
	_, err := w.client(ctx).Sweep(ctx)
	return err
}
