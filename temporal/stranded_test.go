package temporal_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/temporal"
)

func (r *rig) isOpen(workflow string) bool {
	state, err := r.connection.DescribeWorkflow(r.Context(), "corral/"+r.Queue+"/"+workflow, "")
	return err == nil && state.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
}

func TestTheSweepIsScheduledAndWakesARunThatWasNotTold(t *testing.T) {
	r := newRig(t, site{}, refunding())
	r.work()
	r.prompt(ticket, "first", "Refund it.")
	question := r.waiting(ticket)
	if woken, err := r.client.Sweep(t.Context()); woken != 0 || err != nil || !r.isOpen("sweep") {
		t.Errorf("before the answer, %d runs were woken (%v), and the sweep is scheduled: %v", woken, err, r.isOpen("sweep"))
	}
	r.must(r.runs(ticket.Tenant).Answer(t.Context(), ticket.ID, question.ID, yes)) // while Temporal was down
	_, err := r.client.Sweep(t.Context())
	r.must(err)
	r.follow(ticket)
	r.wantEffects(ticket, map[string]int{"mail": 1, "refund": 1})
}

func TestARunHasOneDeadlineWorkflowAndNoneOnceItHasEnded(t *testing.T) {
	r := newRig(t, site{}, refunding())
	r.work()
	for i := range 4 {
		r.prompt(ticket, fmt.Sprint(i), "Refund it.")
		r.waiting(ticket)
	}
	open := func(want int64) func() bool {
		return func() bool {
			query := "WorkflowType = 'corral/" + r.Queue + "/deadline' AND ExecutionStatus = 'Running'"
			counted, err := r.connection.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: query})
			r.must(err)
			return counted.Count == want
		}
	}
	r.until("one deadline was left", open(1))
	r.must(r.client.Answer(t.Context(), ticket, r.waiting(ticket).ID, yes))
	r.follow(ticket)
	r.until("no deadline was left", open(0))
}

func TestCancelReturnsWhenEveryWorkerKeepsFailing(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for an activity's retries")
	}
	r := newRig(t, site{}, refunding())
	var broken atomic.Bool
	r.config.Logger = slog.New(slog.DiscardHandler)
	r.config.Options = func(context.Context, temporal.Run) (corral.SessionOptions, error) {
		if broken.Load() {
			return corral.SessionOptions{}, errors.New("the vault is sealed")
		}
		return corral.SessionOptions{}, nil
	}
	r.work()
	r.prompt(ticket, "first", "Refund it.")
	r.waiting(ticket)
	broken.Store(true)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if err := r.client.Cancel(ctx, ticket); err == nil || ctx.Err() != nil || r.isOpen("north/ticket-1") {
		t.Fatalf("Cancel gave %v, and the workflow is open: %v", err, r.isOpen("north/ticket-1"))
	}
	broken.Store(false)
	_, err := r.client.Sweep(ctx)
	r.must(err)
	if events := r.follow(ticket); events.last().Status != corral.Stopped {
		t.Errorf("the cancellation was lost:\n%s", events)
	}
}

func TestPausingTheActivityPausesTheRun(t *testing.T) {
	var turns []scripted.Turn
	for i := range 300 {
		turns = append(turns, use("mail", fmt.Sprint(i)))
	}
	r := newRig(t, site{Pause: 100 * time.Millisecond}, scripted.New(turns...))
	r.work()
	r.prompt(ticket, "first", "Go.")
	r.until("a call was made", func() bool { return len(r.effects(ticket)) > 0 })
	_, err := r.connection.WorkflowService().PauseActivity(t.Context(), &workflowservice.PauseActivityRequest{
		Namespace: "default", Execution: &common.WorkflowExecution{WorkflowId: "corral/" + r.Queue + "/north/ticket-1"},
		Activity: &workflowservice.PauseActivityRequest_Type{Type: "corral/" + r.Queue + "/continue"},
	})
	r.must(err)
	var info corral.RunInfo
	r.until("the session ended", func() bool {
		info, err = r.runs(ticket.Tenant).Info(t.Context(), ticket.ID)
		r.must(err)
		return info.Status != corral.Running
	})
	if woken, err := r.client.Sweep(t.Context()); info.Status != corral.Paused || woken != 0 || err != nil {
		t.Errorf("the run is %s, and the sweep woke %d: %v", info.Status, woken, err)
	}
}
