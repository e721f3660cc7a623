//go:build unix

package temporal_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/temporal"
	"github.com/corral/corral/test/testpostgres"
)

// TestChaosInOperation has three workers, behind PgBouncer, do 120 runs while they are killed and
// frozen. Meanwhile a deploy changes a tool's schema, the key is rotated, PostgreSQL and Temporal
// crash, and runs are cancelled. The model follows each mail with the same mail again.
func TestChaosInOperation(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few minutes")
	}
	database, scheduler := startPostgres(t), startTemporal(t)
	call := func(id, tool, input string) scripted.Turn {
		return scripted.Turn{Calls: []scripted.Call{{ID: id, Name: tool, Input: input}}}
	}
	r := newRig(t, site{
		Postgres: testpostgres.Pooled(t, database.address), Temporal: scheduler.address, Pause: 200 * time.Millisecond, Keys: "ab",
	}, scripted.New(
		call("pay1", "pay", `{}`), call("mail1", "mail", `{"note":"one"}`), call("again1", "mail", `{"note":"one"}`),
		call("refund", "refund", `{}`), call("pay2", "pay", `{"currency":"EUR"}`), scripted.Say("The first is done."),
		call("mail2", "mail", `{"note":"two"}`), call("again2", "mail", `{"note":"two"}`), call("pay3", "pay", `{"currency":"GBP"}`),
		scripted.Say("The second is done.")))
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	o := &operation{fleet: &fleet{rig: r, random: rand.New(rand.NewPCG(seed, 0))}}
	for i := range 120 {
		o.all = append(o.all, temporal.Run{Tenant: fmt.Sprint("tenant-", i%4), ID: fmt.Sprint("run-", i/4)})
	}
	r.Keys = "a"
	o.replaceAll()

	// The deploy also takes the first step of the rotation: every replica accepts the new key.
	o.amidKills(func(i int, run temporal.Run) {
		o.send(run, "first")
		if i == 80 {
			r.Keys, r.NewSchema = "ab", true
			o.killAllDuringAMail(run)
			o.replaceAll()
		}
	})
	o.settle(func(_ corral.RunInfo, asking corral.Question) bool { return asking.Tool == "refund" })

	r.Keys = "ba" // each worker that is replaced from here on signs with the new key
	o.amidKills(func(i int, run temporal.Run) {
		o.answer(run, yes)
		if i == 60 {
			database.stop()
			database.start()
			o.insist(o.pool.Ping) // PgBouncer refuses logins for a moment longer, and a new worker would not start
		}
	})
	o.settle(func(info corral.RunInfo, _ corral.Question) bool { return info.Status == corral.Finished })

	o.replaceAll()
	o.amidKills(func(i int, run temporal.Run) {
		if i == 60 {
			o.promptOnceWhileDown(scheduler, run)
			return
		}
		o.send(run, "second")
		if i%5 == 4 && i > 4 {
			o.cancel(o.all[i-3])
		}
	})
	o.cancelling.Wait()
	o.settle(func(info corral.RunInfo, _ corral.Question) bool {
		return info.Status == corral.Finished || info.Status == corral.Stopped
	})
	o.audit()
}

type operation struct {
	*fleet
	cancelling sync.WaitGroup
	cancelled  sync.Map // by run, when Cancel returned
}

// amidKills is amidFaults at a pace that keeps calls in progress, and does not wait for the runs.
func (o *operation) amidKills(do func(int, temporal.Run)) {
	o.inject(func(i int, run temporal.Run) {
		do(i, run)
		time.Sleep(50 * time.Millisecond)
	})
}

// killAllDuringAMail strikes just after a run's first mail has gone out, while its tool has yet to return.
func (o *operation) killAllDuringAMail(run temporal.Run) {
	o.until("a mail went out", func() bool { return o.effects(run)["mail1"] > 0 || len(o.questions(run)) > 0 })
	for _, worker := range o.workers {
		worker.kill()
	}
}

// insist makes a client's call again after an error, as a service would.
func (o *operation) insist(call func(context.Context) error) {
	ctx, cancel := context.WithTimeout(o.Context(), patience)
	defer cancel()
	for err := call(ctx); err != nil; err = call(ctx) {
		if ctx.Err() != nil {
			o.Errorf("a call kept failing: %v", err)
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (o *operation) send(run temporal.Run, which string) {
	o.insist(func(ctx context.Context) error {
		return o.client.Prompt(ctx, run, corral.Prompt{ID: which, Words: promptOf(run, which)})
	})
}

func (o *operation) answer(run temporal.Run, answer corral.Answer) {
	for _, question := range o.questions(run) {
		o.insist(func(ctx context.Context) error {
			if err := o.client.Answer(ctx, run, question.ID, answer); !errors.Is(err, corral.ErrNotWaiting) {
				return err
			}
			return nil
		})
	}
}

func (o *operation) cancel(run temporal.Run) {
	o.cancelling.Go(func() {
		o.insist(func(ctx context.Context) error { return o.client.Cancel(ctx, run) })
		o.cancelled.Store(run, time.Now())
	})
}

// promptOnceWhileDown does not try again, so only the sweep can wake the run.
func (o *operation) promptOnceWhileDown(scheduler *server, run temporal.Run) {
	scheduler.stop()
	defer scheduler.start()
	ctx, cancel := context.WithTimeout(o.Context(), 5*time.Second)
	defer cancel()
	if err := o.client.Prompt(ctx, run, corral.Prompt{ID: "second", Words: promptOf(run, "second")}); err == nil || !strings.Contains(err.Error(), "is stored") {
		o.Errorf("with Temporal down, a prompt gave %v", err)
	}
}

// settle waits until each run is at rest as wanted, and refuses every question but the refund's.
func (o *operation) settle(atRest func(corral.RunInfo, corral.Question) bool) {
	left := slices.Clone(o.all)
	o.until("every run came to rest", func() bool {
		left = slices.DeleteFunc(left, func(run temporal.Run) bool {
			posted, err := o.runs(run.Tenant).Posted(o.Context(), run.ID)
			o.must(err)
			info, err := o.runs(run.Tenant).Info(o.Context(), run.ID)
			o.must(err)
			if info.Status == corral.Failed || info.Status == corral.Limited {
				o.Fatalf("%v ended early:\n%s", run, o.follow(run))
			}
			asking := append(o.questions(run), corral.Question{})[0]
			if asking.ID != "" && asking.Tool != "refund" {
				o.insist(func(ctx context.Context) error { return o.client.Answer(ctx, run, asking.ID, corral.Answer{}) })
				return false
			}
			return len(posted) == 0 && atRest(info, asking)
		})
		time.Sleep(500 * time.Millisecond)
		return len(left) == 0
	})
}

// audit holds the tools' ledger against each run's audit log.
func (o *operation) audit() {
	var unknown, stopped int
	for _, run := range o.all {
		info, err := o.runs(run.Tenant).Verify(o.Context(), run.ID)
		o.must(err)
		events, effects := o.follow(run), o.effects(run)
		faults, inDoubt := checkLedger(events, effects)
		unknown += inDoubt
		if at, cancelled := o.cancelled.Load(run); cancelled && events.of(corral.ToolDecision).last().Time.After(at.(time.Time)) {
			faults = append(faults, "a call was judged after Cancel had returned")
		} else if !cancelled && (len(events.of(corral.Prompted)) != 2 || events.last().Answer != "The second is done.") {
			faults = append(faults, "a prompt was lost or doubled")
		}
		if info.Status == corral.Stopped {
			stopped++
		}
		if len(faults) > 0 {
			o.Errorf("%v: %s\nthe effects are %v of:\n%s", run, strings.Join(faults, "; "), effects, events)
		}
	}
	o.Logf("%d kills and %d freezes; %d mails had an unknown outcome, and %d runs were stopped", o.kills, o.freezes, unknown, stopped)
	if unknown == 0 || stopped == 0 {
		o.Error("no fault or no cancellation met work in progress, so the test showed nothing")
	}
}

// checkLedger also counts the mails whose outcome was unknown.
func checkLedger(events history, effects map[string]int) (faults []string, unknown int) {
	verdicts := map[string][]corral.Decision{}
	for _, verdict := range events.of(corral.ToolDecision) {
		verdicts[verdict.Call] = append(verdicts[verdict.Call], verdict.Decision)
	}
	for call, times := range effects {
		if times > 1 || len(verdicts[call]) == 0 || slices.Contains(verdicts[call], corral.Deny) {
			faults = append(faults, call+" happened twice, unrecorded, or is recorded as denied")
		}
	}
	for _, result := range events.of(corral.ToolResult) {
		if !result.IsError && effects[result.Call] == 0 {
			faults = append(faults, result.Call+" is recorded and never happened")
		}
		if number, first := strings.CutPrefix(result.Call, "mail"); first && result.IsError && strings.Contains(result.Text, " may ") {
			unknown++
			if effects["again"+number] > 0 {
				faults = append(faults, result.Call+" was cut off, and the model could repeat it unasked")
			}
		}
	}
	return faults, unknown
}
