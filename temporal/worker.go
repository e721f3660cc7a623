package temporal

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/contain"
)

// Register lets a worker run the agent. Call it before the worker starts, once for each agent.
//
// When the worker stops, each of its runs pauses at the next safe point, and another worker goes
// on with it. Set worker.Options.WorkerStopTimeout to the time that a call may take to finish.
func Register(registry worker.Registry, config Config) {
	a := newAgent(config)
	registry.RegisterWorkflowWithOptions(a.work, workflow.RegisterOptions{Name: a.runWorkflow()})
	registry.RegisterWorkflowWithOptions(a.deadline, workflow.RegisterOptions{Name: a.deadlineWorkflow()})
	registry.RegisterActivityWithOptions(a.activity(a.continueRun), activity.RegisterOptions{Name: a.continueActivity()})
	registry.RegisterActivityWithOptions(a.activity(a.cancelRun), activity.RegisterOptions{Name: a.cancelActivity()})
	registry.RegisterActivityWithOptions(a.activity(a.expire), activity.RegisterOptions{Name: a.expireActivity()})
}

type task func(context.Context, Run) error

// errUnwanted ends an activity that was cancelled, or that Temporal has given to another worker.
var errUnwanted = errors.New("the activity is no longer wanted")

// activity gives a task heartbeats, and keeps the words of its errors and panics out of the history.
func (a *agent) activity(do task) task {
	return func(ctx context.Context, run Run) error {
		ctx, end := context.WithCancelCause(ctx)
		defer end(nil)
		go heartbeat(ctx, end)
		err := (<-contain.Go(func() (struct{}, error) { return struct{}{}, do(ctx, run) })).Err
		if err == nil || errors.Is(context.Cause(ctx), errUnwanted) {
			return nil
		}
		if errors.Is(err, corral.ErrPaused) {
			return temporal.NewApplicationErrorWithOptions("the worker is stopping", "Paused",
				temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond, Category: temporal.ApplicationErrorCategoryBenign})
		}
		cmp.Or(a.Logger, slog.Default()).ErrorContext(ctx, "the run could not go on",
			"corral.tenant", run.Tenant, "gen_ai.conversation.id", run.ID, "error", err)
		const message = "the run could not go on; the worker's log has the cause"
		for kind, lasting := range lastingFaults {
			if errors.Is(err, lasting) {
				return temporal.NewNonRetryableApplicationError(message, kind, nil)
			}
		}
		return temporal.NewApplicationError(message, "Failed")
	}
}

// lastingFaults are those that no retry mends, by their type in the history.
var lastingFaults = map[string]error{"Damaged": corral.ErrDamaged, "Invalid": corral.ErrInvalid}

// heartbeat calls the server itself. By default the SDK would hold a heartbeat back for most of
// the timeout, and with it the news of a cancellation.
func heartbeat(ctx context.Context, end context.CancelCauseFunc) {
	ticker := time.NewTicker(heartbeatTimeout / 5)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := activity.GetClient(ctx).RecordActivityHeartbeat(ctx, activity.GetInfo(ctx).TaskToken)
		if _, gone := errors.AsType[*serviceerror.NotFound](err); gone || temporal.IsCanceledError(err) {
			end(errUnwanted)
		}
	}
}

// open takes the run over: Temporal starts an activity only once it has given the last one up.
func (a *agent) open(ctx context.Context, run Run) (*corral.Session, error) {
	options, err := a.options(ctx, run)
	if err != nil {
		return nil, err
	}
	options.ID, options.TakeOver = run.ID, true
	options.Approver, options.Inbox = corral.AnswerLater, true
	return a.Agent.Start(ctx, options)
}

func (a *agent) continueRun(ctx context.Context, run Run) error {
	session, err := a.open(ctx, run)
	if err != nil {
		return err
	}
	defer session.Close() // a run that stays held is taken over
	go func() {
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			session.Pause()
		case <-ctx.Done():
		}
	}()

	var status corral.Status
	for event, fault := range session.Continue(ctx) {
		if err = fault; err != nil {
			break
		}
		status = event.Status
		if a.OnEvent != nil {
			a.OnEvent(ctx, run, event)
		}
	}
	switch {
	case errors.Is(err, dispatch.ErrUnrecorded):
		return err
	case status == corral.Waiting:
		return a.setDeadline(ctx, run)
	case hasEnded(status):
		return nil // it is the run's outcome, and on record
	}
	return err
}

func (a *agent) cancelRun(ctx context.Context, run Run) error {
	session, err := a.open(ctx, run)
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Cancel()
}

// setDeadline has Temporal wake the run when the first of its questions expires.
func (a *agent) setDeadline(ctx context.Context, run Run) error {
	runs, err := a.runs(ctx, run)
	if err != nil {
		return err
	}
	questions, err := runs.Questions(ctx, run.ID)
	if err != nil {
		return err
	}
	var first time.Time
	for _, question := range questions {
		if !question.Deadline.IsZero() && (first.IsZero() || question.Deadline.Before(first)) {
			first = question.Deadline
		}
	}
	if first.IsZero() && len(questions) > 0 { // with none listed, the time is up already
		return nil
	}
	info := activity.GetInfo(ctx)
	_, err = activity.GetClient(ctx).ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:         a.workflowID(run) + "/deadline/" + info.WorkflowExecution.RunID + "/" + info.ActivityID, // the same for a retry
		TaskQueue:  info.TaskQueue,
		StartDelay: max(time.Until(first), time.Second), // the workers' clocks may differ
	}, a.deadlineWorkflow(), run)
	return err
}

func (a *agent) expire(ctx context.Context, run Run) error {
	return a.wakeUnlessEnded(ctx, activity.GetClient(ctx), activity.GetInfo(ctx).TaskQueue, run)
}
