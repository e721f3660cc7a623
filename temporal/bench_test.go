package temporal_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/temporal"
)

// drive takes the runs with these numbers to rest, so many at a time, and checks where they are.
func (r *rig) drive(from, to, atOnce int, want corral.Status) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := from; i < to; i++ {
		group.Go(func() error {
			run := temporal.Run{Tenant: "north", ID: "run-" + strconv.Itoa(i)}
			if err := r.client.Prompt(r.Context(), run, corral.Prompt{Words: "Go."}); err != nil {
				return err
			}
			if err := r.connection.GetWorkflow(r.Context(), "corral/"+r.Queue+"/north/"+run.ID, "").Get(r.Context(), nil); err != nil {
				return err
			}
			if info, err := r.runs("north").Verify(r.Context(), run.ID); err != nil || info.Status != want {
				return fmt.Errorf("%s is %s: %w", run.ID, info.Status, err)
			}
			return nil
		})
	}
	r.must(group.Wait())
}

func forgetful(turns ...scripted.Turn) *scripted.Model {
	model := scripted.New(turns...)
	model.Forget = true
	return model
}

// BenchmarkWaitingRuns weighs a worker once 100 runs wait, and again when 10,000 more do.
func BenchmarkWaitingRuns(b *testing.B) {
	const warm = 100
	more := 10_000
	if testing.Short() {
		more = 500
	}
	for b.Loop() {
		r := newRig(b, site{}, forgetful(use("refund", "")))
		worker := r.spawn()
		r.drive(0, warm, 32, corral.Waiting)
		before := r.weigh(worker)
		r.drive(warm, warm+more, 32, corral.Waiting)
		after := r.weigh(worker)
		b.ReportMetric(float64(len(r.questions(temporal.Run{Tenant: "north"}))), "waiting")
		b.ReportMetric(float64(after.Goroutines-before.Goroutines), "more-goroutines")
		b.ReportMetric(float64(after.HeapBytes-before.HeapBytes)/1024, "more-KiB")
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkThroughput does 300 runs of five calls each. With an instant model the machine's cores are
// the limit. With one that takes 200 ms for a reply, it is the 10 runs that each worker may do at once.
func BenchmarkThroughput(b *testing.B) {
	const runs = 300
	for _, c := range []struct {
		model string
		reply time.Duration
		slots int
	}{{"instant", 0, 0}, {"slow", 200 * time.Millisecond, 10}} {
		turns := []scripted.Turn{use("mail", "1"), use("mail", "2"), use("mail", "3"), use("mail", "4"), use("mail", "5"), scripted.Say("Done.")}
		for i := range turns {
			turns[i].Before = func() { time.Sleep(c.reply) }
		}
		for workers := 1; workers <= 3; workers++ {
			b.Run(fmt.Sprintf("model=%s/workers=%d", c.model, workers), func(b *testing.B) {
				r := newRig(b, site{Slots: c.slots}, forgetful(turns...))
				for range workers {
					r.weigh(r.spawn())
				}
				done := 0
				for b.Loop() {
					r.drive(done, done+runs, 64, corral.Finished)
					done += runs
				}
				b.ReportMetric(float64(done)/b.Elapsed().Seconds(), "runs/s")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
