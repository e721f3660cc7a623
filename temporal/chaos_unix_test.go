//go:build unix

package temporal_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/temporal"
)

// freeze is longer than the heartbeat's timeout, so the worker wakes to find its runs taken over.
const freeze = 13 * time.Second

// TestChaos has three workers do 200 runs, of two prompts and a question each. Workers are
// killed and frozen at random, and all are replaced while the questions wait.
func TestChaos(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a minute or two")
	}
	r := newRig(t, site{Pause: 100 * time.Millisecond}, scripted.New(
		use("mail", "1"), use("pay", "1"), use("refund", ""), use("mail", "2"), use("pay", "2"), scripted.Say("The first is done."),
		use("pay", "3"), use("mail", "3"), scripted.Say("The second is done.")))
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	f := &fleet{rig: r, random: rand.New(rand.NewPCG(seed, 0))}
	for i := range 200 {
		f.all = append(f.all, temporal.Run{Tenant: fmt.Sprint("tenant-", i%4), ID: fmt.Sprint("run-", i/4)})
	}
	f.replaceAll()

	// Everything is delivered twice.
	f.amidFaults(func(_ int, run temporal.Run) {
		r.prompt(run, "first", promptOf(run, "first"))
		r.prompt(run, "first", promptOf(run, "first"))
	})
	questions := make([]corral.Question, len(f.all))
	for i, run := range f.all {
		questions[i] = r.waiting(run)
	}
	f.replaceAll()
	f.amidFaults(func(i int, run temporal.Run) {
		r.must(r.client.Answer(t.Context(), run, questions[i].ID, answerOf(i)))
		if err := r.client.Answer(t.Context(), run, questions[i].ID, answerOf(i+1)); !errors.Is(err, corral.ErrNotWaiting) {
			t.Errorf("%v: a second answer gave %v", run, err)
		}
	})
	f.amidFaults(func(_ int, run temporal.Run) {
		r.prompt(run, "second", promptOf(run, "second"))
		r.prompt(run, "second", promptOf(run, "second"))
	})

	var cutShort int
	heard := r.model.Text()
	for i, run := range f.all {
		events, effects := r.follow(run), r.effects(run)
		faults := slices.Concat(checkEffects(events, effects, answerOf(i)), checkMessages(run, events, answerOf(i), heard))
		if _, err := r.runs(run.Tenant).Verify(t.Context(), run.ID); err != nil {
			faults = append(faults, err.Error())
		}
		if len(faults) > 0 {
			t.Errorf("%v: %s\nthe effects are %v of:\n%s", run, strings.Join(faults, "; "), effects, events)
		}
		for _, result := range events.of(corral.ToolResult) {
			if result.IsError && result.Tool == "mail" {
				cutShort++
			}
		}
	}
	t.Logf("%d kills and %d freezes cut %d calls short that could not be run again", f.kills, f.freezes, cutShort)
	if cutShort == 0 {
		t.Error("no fault met a call in progress, so the test showed nothing")
	}
}

func promptOf(run temporal.Run, which string) string {
	return fmt.Sprintf("The %s prompt of %s for %s.", which, run.Tenant, run.ID)
}

func answerOf(i int) corral.Answer {
	if i%2 == 1 {
		return corral.Answer{By: "the desk"}
	}
	return corral.Answer{Reply: corral.Yes, By: "the desk"}
}

// checkEffects holds what really happened against the record.
func checkEffects(events history, effects map[string]int, answer corral.Answer) (faults []string) {
	for call, times := range effects {
		isAllowed := func(verdict corral.Event) bool { return verdict.Call == call && verdict.Decision == corral.Allow }
		if times > 1 || !slices.ContainsFunc(events.of(corral.ToolDecision), isAllowed) {
			faults = append(faults, call+" happened twice, or unrecorded")
		}
	}
	results := map[string]corral.Event{}
	for _, result := range events.of(corral.ToolResult) {
		results[result.Call] = result
	}
	for _, call := range []string{"mail1", "mail2", "mail3", "pay1", "pay2", "pay3", "refund"} {
		result, found := results[call]
		switch {
		case !found:
			faults = append(faults, call+" has no result")
		case call == "refund" && answer.Reply != corral.Yes:
			if effects[call] > 0 {
				faults = append(faults, "the refund was refused and happened")
			}
		case result.IsError && (result.Tool == "pay" || !strings.Contains(result.Text, "may")):
			faults = append(faults, call+" failed, and not as a call that may have had its effect")
		case !result.IsError && effects[call] == 0:
			faults = append(faults, call+" is recorded and never happened")
		}
	}
	return faults
}

func checkMessages(run temporal.Run, events history, answer corral.Answer, heard string) (faults []string) {
	prompts := events.of(corral.Prompted)
	for i, which := range []string{"first", "second"} {
		if want := promptOf(run, which); len(prompts) != 2 || prompts[i].Text != want || !strings.Contains(heard, want) {
			faults = append(faults, "the "+which+" prompt was lost or doubled")
		}
	}
	answers := events.of(corral.ApprovalAnswered)
	if len(answers) != 1 || answers[0].By != answer.By || (answers[0].Reply == corral.Yes) != (answer.Reply == corral.Yes) {
		faults = append(faults, "the answer was lost, doubled or changed")
	}
	if events.last().Status != corral.Finished || events.of(corral.Text).last().Text != "The second is done." {
		faults = append(faults, "the run did not get to its end")
	}
	return faults
}

type fleet struct {
	*rig
	all            []temporal.Run
	workers        [3]*process
	random         *rand.Rand
	kills, freezes int
}

func (f *fleet) replace(i int) {
	if f.workers[i] != nil {
		f.workers[i].kill()
		f.kills++
	}
	f.workers[i] = f.spawn()
	f.weigh(f.workers[i])
}

func (f *fleet) replaceAll() {
	for i := range f.workers {
		f.replace(i)
	}
}

// amidFaults is inject, and then waits until all the runs are at rest.
func (f *fleet) amidFaults(do func(int, temporal.Run)) {
	f.inject(do)
	for _, run := range f.all {
		f.follow(run)
	}
}

// inject does something for each run. Meanwhile it freezes one worker and kills the others. It
// counts runs and not seconds, so that a slow machine gets as many faults.
func (f *fleet) inject(do func(int, temporal.Run)) {
	frozen, freezeAt := f.random.IntN(len(f.workers)), 20+f.random.IntN(100)
	thawed := make(chan error, 1)
	for i, run := range f.all {
		do(i, run)
		if i == freezeAt {
			victim := f.workers[frozen].Process
			f.must(victim.Signal(syscall.SIGSTOP))
			f.freezes++
			time.AfterFunc(freeze, func() { thawed <- victim.Signal(syscall.SIGCONT) })
		}
		if victim := f.random.IntN(len(f.workers)); victim != frozen && f.random.IntN(25) == 0 {
			f.replace(victim)
		}
	}
	if err := <-thawed; !errors.Is(err, os.ErrProcessDone) { // a deploy may have replaced it
		f.must(err)
	}
}

func TestAKilledWorkersRunGoesOnWithinThirtySeconds(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a heartbeat's timeout")
	}
	asked, stalled := make(chan struct{}), scripted.Turn{Text: "Let me", Stall: true}
	stalled.Before = func() { close(asked) }
	r := newRig(t, site{}, scripted.New(use("mail", "1"), stalled, use("mail", "2")))
	first := r.spawn()
	r.prompt(ticket, "first", "Go.")
	<-asked
	r.weigh(r.spawn())
	first.kill()
	killed := time.Now()

	took := r.follow(ticket).of(corral.ToolDecision).last().Time.Sub(killed)
	r.wantEffects(ticket, map[string]int{"mail1": 1, "mail2": 1})
	t.Logf("the run went on after %v", took.Round(time.Second/10))
	if took > 30*time.Second {
		t.Error("that is too late")
	}
}
