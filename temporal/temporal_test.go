package temporal_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/temporal"
)

var ticket = temporal.Run{Tenant: "north", ID: "ticket-1"}

func refunding() *scripted.Model {
	return scripted.New(use("mail", ""), use("refund", ""), scripted.Say("It is refunded."))
}

func TestAnotherWorkerGoesOnAfterTheAnswerAndSecondDeliveriesDoNothing(t *testing.T) {
	r := newRig(t, site{}, refunding())
	var streamed atomic.Int64
	r.config.OnEvent = func(_ context.Context, run temporal.Run, event corral.Event) {
		if run == ticket && event.Type == corral.Text {
			streamed.Add(int64(len(event.Text)))
		}
	}
	stop := r.work()
	r.prompt(ticket, "first", "Refund it.")
	r.prompt(ticket, "first", "Refund it.")
	question := r.waiting(ticket)
	r.wantEffects(ticket, map[string]int{"mail": 1})
	stop()

	r.must(r.client.Answer(t.Context(), ticket, question.ID, yes))
	if err := r.client.Answer(t.Context(), ticket, question.ID, corral.Answer{}); !errors.Is(err, corral.ErrNotWaiting) {
		t.Errorf("a second answer gave %v", err)
	}
	r.work()
	events := r.follow(ticket)
	if events.last().Status != corral.Finished || events.of(corral.Text).last().Text != "It is refunded." || streamed.Load() != int64(len("It is refunded.")) {
		t.Errorf("%d bytes were streamed of:\n%s", streamed.Load(), events)
	}

	r.prompt(ticket, "first", "Refund it.")
	if later := r.follow(ticket); len(later.of(corral.Prompted)) != 1 || len(r.model.Requests()) != 3 {
		t.Errorf("the model had %d requests for:\n%s", len(r.model.Requests()), later)
	}
	r.wantEffects(ticket, map[string]int{"mail": 1, "refund": 1})
	for event, err := range r.client.Follow(t.Context(), ticket, events[len(events)-2].Seq) {
		if err != nil || event.Type != corral.RunFinished {
			t.Errorf("after skipping: %v, %v", event, err)
		}
		break
	}
}

func TestRepeatingAnAnswerWakesARunThatWasNotTold(t *testing.T) {
	r := newRig(t, site{}, refunding())
	r.work()
	r.prompt(ticket, "first", "Refund it.")
	question := r.waiting(ticket)
	r.must(r.runs(ticket.Tenant).Answer(t.Context(), ticket.ID, question.ID, yes)) // and here the client died
	if err := r.client.Answer(t.Context(), ticket, question.ID, yes); !errors.Is(err, corral.ErrNotWaiting) {
		t.Errorf("got %v", err)
	}
	r.follow(ticket)
	r.wantEffects(ticket, map[string]int{"mail": 1, "refund": 1})
}

func TestADeadlineOutlivesItsWorker(t *testing.T) {
	r := newRig(t, site{Limits: corral.Limits{ApprovalTimeout: corral.Duration(2 * time.Second)}}, refunding())
	stop := r.work()
	r.prompt(ticket, "first", "Refund it.")
	asked := r.follow(ticket).of(corral.ApprovalRequested).last()
	stop()
	r.work()
	r.until("the run finished", func() bool { return r.follow(ticket).last().Status == corral.Finished })
	verdict := r.follow(ticket).of(corral.ToolDecision).last()
	if verdict.Decision != corral.Deny || verdict.Time.Sub(asked.Time) < time.Second {
		t.Errorf("asked at %v, and then: %+v", asked.Time, verdict)
	}
	if err := r.client.Answer(t.Context(), ticket, asked.ID, yes); !errors.Is(err, corral.ErrNotWaiting) {
		t.Errorf("a late answer gave %v", err)
	}
	r.wantEffects(ticket, map[string]int{"mail": 1})
}

func TestALimitHoldsAcrossStretches(t *testing.T) {
	r := newRig(t, site{Limits: corral.Limits{MaxTurns: 2}}, scripted.New(use("refund", "1"), use("refund", "2"), use("refund", "3")))
	r.work()
	r.prompt(ticket, "first", "Refund them.")
	for range 2 {
		r.must(r.client.Answer(t.Context(), ticket, r.waiting(ticket).ID, yes))
	}
	if events := r.follow(ticket); events.last().Status != corral.Limited || len(r.model.Requests()) != 2 {
		t.Errorf("the model had %d requests for:\n%s", len(r.model.Requests()), events)
	}
}

func TestAModelsFailureEndsTheRunAndTheNextPromptGoesOn(t *testing.T) {
	r := newRig(t, site{}, scripted.New(scripted.Fail(400), use("mail", "")))
	r.work()
	r.prompt(ticket, "first", "Write.")
	if events := r.follow(ticket); events.last().Status != corral.Failed || len(r.model.Requests()) != 1 {
		t.Errorf("the model had %d requests for:\n%s", len(r.model.Requests()), events)
	}
	r.prompt(ticket, "second", "Try again.")
	r.follow(ticket)
	r.wantEffects(ticket, map[string]int{"mail": 1})
}

// holding returns a tool that tells when it starts, and returns once it is released or interrupted.
func holding() (tool corral.Tool, started, release chan struct{}) {
	started, release = make(chan struct{}, 10), make(chan struct{})
	return corral.NewTool(corral.ToolInfo{Name: "hold", Description: "Waits."}, func(ctx context.Context, _ struct{}) (string, error) {
		started <- struct{}{}
		select {
		case <-release:
			return "held", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}), started, release
}

func TestCancel(t *testing.T) {
	hold, started, _ := holding()
	for name, c := range map[string]struct {
		first string
		ready func(*rig)
	}{
		"at work": {"hold", func(r *rig) { r.work(); <-started }},
		"waiting": {"refund", func(r *rig) { r.work(); r.waiting(ticket) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, site{}, scripted.New(use(c.first, ""), use("mail", "")), hold)
			r.prompt(ticket, "first", "Go.")
			c.ready(r)
			r.must(r.client.Cancel(t.Context(), ticket))
			if events := r.follow(ticket); events.last().Status != corral.Stopped || len(r.questions(ticket)) > 0 {
				t.Errorf("the history is:\n%s", events)
			}
			r.wantEffects(ticket, nil)

			r.prompt(ticket, "second", "Only write.")
			r.follow(ticket)
			r.wantEffects(ticket, map[string]int{"mail": 1})
		})
	}
}

func TestAStoppingWorkerFinishesItsCallAndHandsTheRunOn(t *testing.T) {
	hold, started, release := holding()
	r := newRig(t, site{}, scripted.New(use("hold", ""), use("mail", "1"), use("mail", "2")), hold)
	stop := r.work()
	r.prompt(ticket, "first", "Go.")
	<-started
	time.AfterFunc(time.Second, func() { close(release) })
	stop()
	if effects := r.effects(ticket); effects["mail2"] > 0 {
		t.Errorf("the worker did not pause: %v", effects)
	}
	r.work()
	events := r.follow(ticket)
	if events.last().Status != corral.Finished || events.of(corral.ToolResult)[0].Text != "held" || len(started) > 0 {
		t.Errorf("the history is:\n%s", events)
	}
	r.wantEffects(ticket, map[string]int{"mail1": 1, "mail2": 1})
}

func TestOneTenantCannotReachAnothersRun(t *testing.T) {
	r := newRig(t, site{}, refunding())
	r.work()
	r.prompt(ticket, "first", "Refund it.")
	question := r.waiting(ticket)
	for _, tenant := range []string{"south", "", "North", "north/"} {
		same := temporal.Run{Tenant: tenant, ID: ticket.ID}
		for info, err := range r.runs(tenant).List(t.Context()) {
			t.Errorf("%q lists %v, %v", tenant, info, err)
		}
		if questions := r.questions(temporal.Run{Tenant: tenant}); len(questions) > 0 {
			t.Errorf("%q sees %v", tenant, questions)
		}
		var followed error
		for event, err := range r.client.Follow(t.Context(), same, 0) {
			if followed = err; err == nil {
				t.Errorf("%q reads %v", tenant, event)
			}
		}
		answered, cancelled := r.client.Answer(t.Context(), same, question.ID, yes), r.client.Cancel(t.Context(), same)
		if !errors.Is(followed, corral.ErrNoRun) || !errors.Is(cancelled, corral.ErrNoRun) || answered == nil {
			t.Errorf("%q follows: %v; answers: %v; cancels: %v", tenant, followed, answered, cancelled)
		}
	}
	if r.waiting(ticket).ID != question.ID {
		t.Error("the question has changed")
	}
	r.wantEffects(ticket, map[string]int{"mail": 1})
}

func TestADamagedRunIsNotRetried(t *testing.T) {
	r := newRig(t, site{}, refunding())
	r.config.Logger = slog.New(slog.DiscardHandler)
	r.work()
	r.prompt(ticket, "first", "Refund it.")
	question := r.waiting(ticket)
	_, err := r.pool.Exec(t.Context(), `UPDATE corral_lines SET line = replace(convert_from(line, 'UTF8'), 'Refund it', 'Refund all')::bytea WHERE line LIKE '%Refund it%' AND log = 'transcript'`)
	r.must(err)
	r.must(r.client.Answer(t.Context(), ticket, question.ID, yes))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if err := r.connection.GetWorkflow(ctx, "corral/"+r.Queue+"/north/ticket-1", "").Get(ctx, nil); err == nil || !strings.Contains(err.Error(), "Damaged") {
		t.Errorf("the workflow ended with %v", err)
	}
	for _, last := range r.client.Follow(ctx, ticket, 0) {
		err = last
	}
	if !errors.Is(err, corral.ErrDamaged) {
		t.Errorf("following gave %v", err)
	}
	r.wantEffects(ticket, map[string]int{"mail": 1})
}

// stored returns every event of every one of the agent's workflows.
func (r *rig) stored(workflows int) string {
	var all strings.Builder
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: "TaskQueue = '" + r.Queue + "'"}
	var listed *workflowservice.ListWorkflowExecutionsResponse
	r.until("Temporal listed the workflows", func() bool {
		var err error
		listed, err = r.connection.ListWorkflow(r.Context(), request)
		r.must(err)
		return len(listed.Executions) >= workflows
	})
	for _, info := range listed.Executions {
		events := r.connection.GetWorkflowHistory(r.Context(), info.Execution.WorkflowId, info.Execution.RunId, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			r.must(err)
			data, err := event.Marshal()
			r.must(err)
			all.Write(data)
		}
	}
	return all.String()
}

func TestTheHistoryHoldsOnlyIDs(t *testing.T) {
	r := newRig(t, site{}, scripted.New(scripted.Use("refund", `{"note":"INPUT"}`), scripted.Say("SPEECH")))
	// The history keeps an activity's last failure, so each of the two stretches gets one.
	var log strings.Builder
	var faults atomic.Int64
	r.config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	options := r.config.Options
	r.config.Options = func(ctx context.Context, run temporal.Run) (corral.SessionOptions, error) {
		switch faults.Swap(0) {
		case 1:
			return corral.SessionOptions{}, errors.New("FAULT")
		case 2:
			panic("PANIC")
		}
		return options(ctx, run)
	}
	r.work()

	faults.Store(1)
	r.must(r.client.Prompt(t.Context(), ticket, corral.Prompt{ID: "first", Words: "WORDS " + secret, Material: []string{"MATERIAL"}}))
	question := r.waiting(ticket)
	faults.Store(2)
	r.must(r.client.Answer(t.Context(), ticket, question.ID, corral.Answer{Reply: corral.Yes, Text: "ANSWER " + secret, By: "PERSON"}))
	r.follow(ticket)

	stored := r.stored(4) // two stretches, a deadline and the sweep
	for _, word := range []string{`"id":"ticket-1"`, "the worker's log has the cause"} {
		if !strings.Contains(stored, word) {
			t.Errorf("the test does not see %s in the history", word)
		}
	}
	var database string
	r.must(r.pool.QueryRow(t.Context(), `SELECT string_agg(convert_from(line, 'UTF8'), '') FROM corral_lines`).Scan(&database))
	for _, word := range []string{"WORDS", "MATERIAL", "INPUT", "RESULT", "SPEECH", "ANSWER", "PERSON", "FAULT", "PANIC"} {
		if strings.Contains(stored, word) || !strings.Contains(database+log.String(), word) {
			t.Errorf("%s is in the history, or neither in the store nor in the log", word)
		}
	}
	if strings.Contains(stored+database+r.model.Text(), secret) {
		t.Error("the secret got out")
	}
}
