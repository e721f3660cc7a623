package runner_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/postgres"
	"github.com/corral/corral/runner"
	"github.com/corral/corral/test/testpostgres"
)

var (
	ticket = runner.Run{Tenant: "north", ID: "ticket-1"}
	yes    = corral.Answer{Reply: corral.Yes}
)

// desk is an agent that can refund, which asks, and work, which does what the test says.
type desk struct {
	*testing.T
	spec    corral.Spec
	options corral.Options
	refunds atomic.Int64
	work    func(context.Context) error
}

func onEachStore(t *testing.T, test func(d *desk), turns ...corraltest.Turn) {
	t.Parallel()
	for _, store := range []string{"files", "postgres"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			d := &desk{T: t, spec: corral.Spec{Name: "desk", SettingSources: corral.List{}, AllowedTools: corral.List{"work"}}}
			d.options = corral.Options{Home: t.TempDir(), Endpoint: corraltest.NewSharedModel("desk", turns...).Endpoint(), Tools: []corral.Tool{
				corral.NewTool(corral.ToolInfo{Name: "refund", Destructive: true}, func(context.Context, struct{}) (int64, error) { return d.refunds.Add(1), nil }),
				corral.NewTool(corral.ToolInfo{Name: "work"}, func(ctx context.Context, _ struct{}) (string, error) { return "done", d.work(ctx) }),
			}}
			if store == "postgres" {
				tables, err := postgres.Connect(t.Context(), testpostgres.URL(t))
				d.must(err)
				t.Cleanup(tables.Close)
				d.options.Store, d.options.SigningKey = tables, make([]byte, 32)
			}
			test(d)
		})
	}
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) config() runner.Config {
	agent, err := corral.New(d.spec, d.options)
	d.must(err)
	return runner.Config{Agent: agent, Logger: slog.New(slog.DiscardHandler)}
}

func (d *desk) start() (*runner.Client, func()) {
	client, stop := runner.Start(d.config())
	d.Cleanup(stop)
	return client, stop
}

func (d *desk) runs() *corral.Runs {
	runs, err := d.config().Agent.Runs(corral.SessionOptions{Tenant: ticket.Tenant})
	d.must(err)
	return runs
}

// follow returns the ticket's last event once it is at rest, and the id of its last question.
func (d *desk) follow(client *runner.Client) (last corral.Event, question string) {
	d.Helper()
	for event, err := range client.Follow(d.Context(), ticket, 0) {
		d.must(err)
		if last = event; event.Type == corral.ApprovalRequested {
			question = event.ID
		}
	}
	return last, question
}

func (d *desk) await(id string, status corral.Status) {
	d.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		info, err := d.runs().Info(d.Context(), id)
		if info.Status == status {
			return
		}
		if time.Since(start) > 5*time.Minute {
			d.Fatalf("%s is %s, not %s: %v", id, info.Status, status, err)
		}
	}
}

func TestANewProcessTakesUpWhatTheLastOneLeft(t *testing.T) {
	onEachStore(t, func(d *desk) {
		client, stop := d.start()
		d.must(client.Prompt(d.Context(), ticket, corral.Prompt{Words: "Refund it."}))
		_, question := d.follow(client)
		stop()
		queued := runner.Run{Tenant: ticket.Tenant, ID: "ticket-2"}
		if client.Answer(d.Context(), ticket, question, yes) == nil || client.Prompt(d.Context(), queued, corral.Prompt{Words: "Me too."}) == nil {
			d.Error("a runner that has stopped did not say so")
		}

		// This run is the host's own to continue.
		session, err := d.config().Agent.Start(d.Context(), corral.SessionOptions{Tenant: ticket.Tenant, ID: "own", Approver: corral.AnswerLater})
		d.must(err)
		for event := range session.Send(d.Context(), "Refund mine.") { //nolint:errcheck // the test looks at what the run leaves behind
			if event.Type == corral.ApprovalRequested {
				question = event.ID
			}
		}
		d.must(errors.Join(session.Close(), d.runs().Answer(d.Context(), "own", question, yes)))

		client, stop = d.start()
		d.await(ticket.ID, corral.Finished)
		d.await(queued.ID, corral.Waiting)
		woken, err := client.Sweep(d.Context())
		if stop(); woken != 0 || err != nil || d.refunds.Load() != 1 {
			d.Errorf("after %d refunds, another sweep woke %d: %v", d.refunds.Load(), woken, err)
		}
	}, corraltest.Call("refund", nil))
}

func TestAPausedRunIsSweptUp(t *testing.T) {
	onEachStore(t, func(d *desk) {
		d.must(d.runs().Post(d.Context(), ticket.ID, corral.Prompt{Words: "Work."}))
		config, stopping := d.config(), make(chan struct{})
		var calls atomic.Int64
		d.work = func(context.Context) error {
			if calls.Add(1) == 1 {
				close(stopping)
				time.Sleep(200 * time.Millisecond)
			}
			return nil
		}
		if _, err := runner.Continue(d.Context(), config, ticket, stopping); err != nil && !errors.Is(err, corral.ErrPaused) {
			d.Fatal(err)
		}
		d.start()
		if d.await(ticket.ID, corral.Finished); calls.Load() != 2 {
			d.Errorf("there were %d calls", calls.Load())
		}
	}, corraltest.Call("work", nil), corraltest.Call("work", nil))
}

func TestAQuestionExpiresWithNobodyThere(t *testing.T) {
	onEachStore(t, func(d *desk) {
		d.spec.Limits.ApprovalTimeout = corral.Duration(time.Second)
		client, _ := d.start()
		d.must(client.Prompt(d.Context(), ticket, corral.Prompt{Words: "Refund it."}))
		if d.await(ticket.ID, corral.Finished); d.refunds.Load() != 0 {
			d.Error("silence counted as yes")
		}
	}, corraltest.Call("refund", nil))
}

func TestCancelInterruptsACall(t *testing.T) {
	onEachStore(t, func(d *desk) {
		started := make(chan struct{})
		d.work = func(ctx context.Context) error {
			close(started)
			<-ctx.Done()
			return ctx.Err()
		}
		client, _ := d.start()
		d.must(client.Prompt(d.Context(), ticket, corral.Prompt{Words: "Work."}))
		<-started
		d.must(client.Cancel(d.Context(), ticket))
		if last, _ := d.follow(client); last.Status != corral.Stopped {
			d.Errorf("the run ended with %+v", last)
		}
	}, corraltest.Call("work", nil), corraltest.Call("refund", nil))
}

func TestAJobDoesNotBringADeletedRunBack(t *testing.T) {
	onEachStore(t, func(d *desk) {
		d.must(d.runs().Post(d.Context(), ticket.ID, corral.Prompt{Words: "Hello."}))
		d.must(d.runs().Delete(d.Context(), ticket.ID))
		_, err := runner.Continue(d.Context(), d.config(), ticket, nil)
		d.must(err)
		if info, err := d.runs().Info(d.Context(), ticket.ID); !errors.Is(err, corral.ErrNoRun) {
			d.Errorf("the run is %+v: %v", info, err)
		}
	})
}

func TestATemporaryErrorIsRetriedWithTheSameKey(t *testing.T) {
	onEachStore(t, func(d *desk) {
		var keys []string
		d.work = func(ctx context.Context) error {
			call, _ := corral.CallOf(ctx)
			if keys = append(keys, call.Key); len(keys) == 1 {
				return corral.ErrTemporary
			}
			return nil
		}
		client, _ := d.start()
		d.must(client.Prompt(d.Context(), ticket, corral.Prompt{Words: "Work."}))
		if last, _ := d.follow(client); last.Status != corral.Finished || len(keys) != 2 || keys[0] != keys[1] {
			d.Errorf("the run ended as %s after calls with the keys %q", last.Status, keys)
		}
	}, corraltest.Call("work", nil))
}
