package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/ask"
)

// Sweep wakes the stranded runs of every tenant, and returns how many it woke. A run is stranded if it has work
// left but no job. That happens if waking the run failed after a prompt, an answer or a cancellation was stored, if
// a question has expired, or if a job was lost. [Start] and package temporal call Sweep once a minute; with your
// own scheduler, call it yourself.
//
// Sweep skips a run whose last session was not started by a runner, such as a run of the corral command. A run from
// a release that had no runner counts as a runner's if the host chose its ID. Sweep does not see runs in files for
// which Config.Options sets another Home or a RunsDir.
func (c *Client) Sweep(ctx context.Context) (woken int, err error) {
	store, err := c.store(ctx, corral.SessionOptions{})
	if err != nil {
		return 0, err
	}
	var firstFault error // one run's fault must not strand the others
	for active, err := range store.Active() {
		if err != nil {
			return woken, err
		}
		store.Tenant = active.Tenant
		woke, err := c.wakeIfStranded(ctx, store, Run{Tenant: active.Tenant, ID: active.ID})
		if woke {
			woken++
		}
		if err != nil {
			firstFault = cmp.Or(firstFault, fmt.Errorf("run %s of the tenant %q: %w", active.ID, active.Tenant, err))
		}
	}
	return woken, firstFault
}

func (c *Client) wakeIfStranded(ctx context.Context, store runlog.Store, run Run) (bool, error) {
	if due, err := hasWorkLeft(store, run.ID); err != nil || !due {
		return false, err
	}
	if working, err := c.scheduler.Working(ctx, run); err != nil || working {
		return false, err
	}
	err := c.scheduler.Wake(ctx, run)
	return err == nil, err
}

// hasWorkLeft reports whether a runner's job would get any further with a run.
func hasWorkLeft(store runlog.Store, id string) (bool, error) {
	run, err := store.Summary(id)
	switch {
	case errors.Is(err, corral.ErrNoRun):
		return false, nil
	case err != nil:
		return false, err
	case !run.Sweepable():
		return false, nil
	case run.Status == runlog.Running, run.CutOff():
		return true, nil
	}
	queue, err := store.Queue(id)
	if err != nil || slices.ContainsFunc(queue, runlog.Posted.Cancels) {
		return err == nil, err
	}
	if corral.Status(run.Status) != corral.Waiting {
		return slices.ContainsFunc(queue, func(prompt runlog.Posted) bool { return prompt.Fault == nil }), nil
	}
	questions, err := desk.Inbox{Runs: store}.Unanswered(id)
	return err == nil && (len(questions) == 0 || slices.ContainsFunc(questions, ask.Question.Expired)), err
}
