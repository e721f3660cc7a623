package postgres_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/runner"
	"github.com/corral/corral/test/testpostgres"
)

// counter counts the statements that a pool sends, and the lines of logs that they return.
type counter struct{ statements, lines atomic.Int64 }

type readsLinesKey struct{}

func (c *counter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	c.statements.Add(1)
	return context.WithValue(ctx, readsLinesKey{}, strings.Contains(data.SQL, "FROM corral_lines"))
}

func (c *counter) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryEndData) {
	if ctx.Value(readsLinesKey{}) == true {
		c.lines.Add(data.CommandTag.RowsAffected())
	}
}

func (c *counter) reset() {
	c.statements.Store(0)
	c.lines.Store(0)
}

// counted is an agent on a store whose use is counted. Log writes runs for it, with no model.
type counted struct {
	counter
	url   string
	agent *corral.Agent
	runs  *corral.Runs
	log   runlog.Store
}

func newCounted(t testing.TB) *counted {
	c := &counted{url: testpostgres.URL(t)}
	store := connectWith(t, c.url+"&synchronous_commit=off", func(config *pgxpool.Config) { config.ConnConfig.Tracer = &c.counter })
	var err error
	c.agent, err = corral.New(corral.Spec{Name: "desk"}, corral.Options{
		Home: t.TempDir(), Store: store, SigningKey: signingKey, Endpoint: corraltest.NewModel().Endpoint(),
	})
	must(t, err)
	c.runs, err = c.agent.Runs(corral.SessionOptions{})
	must(t, err)
	c.log = runlog.Store{Agent: "desk", Backend: store, Key: signingKey}
	return c
}

// fill writes runs, of which one in a hundred waits and the rest have finished.
func (c *counted) fill(t testing.TB, runs int) {
	var group errgroup.Group
	group.SetLimit(4)
	for i := range runs {
		group.Go(func() error {
			run, err := c.log.CreateAs(fmt.Sprint("run-", i), runlog.Header{})
			if err != nil {
				return err
			}
			defer run.Close()
			status := corral.Finished
			if i%100 == 0 {
				status = corral.Waiting
			}
			return run.Record(runlog.Entry{Kind: runlog.Finished, Status: string(status)})
		})
	}
	must(t, group.Wait())
}

// walk reads every page, and returns the ids and each page's time. It fails if a page takes more than one statement.
func (c *counted) walk(t testing.TB, options corral.ListOptions) (ids []string, times []time.Duration) {
	for more := true; more; more = options.Cursor != "" {
		c.reset()
		start := time.Now()
		page, err := c.runs.ListPage(t.Context(), options)
		times = append(times, time.Since(start))
		if err != nil || c.statements.Load() != 1 {
			t.Fatalf("a page took %d statements: %v", c.statements.Load(), err)
		}
		for _, run := range page.Items {
			ids = append(ids, run.ID)
		}
		options.Cursor = page.Next
	}
	return ids, times
}

func TestEachPageOfRunsIsOneStatement(t *testing.T) {
	c := newCounted(t)
	c.fill(t, 300)
	ids, _ := c.walk(t, corral.ListOptions{})
	var listed []string
	for run, err := range c.runs.List(t.Context()) {
		must(t, err)
		listed = append(listed, run.ID)
	}
	if !slices.Equal(ids, listed) || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 300 {
		t.Errorf("the pages have %d runs, and the list has %d", len(ids), len(listed))
	}
	if waiting, _ := c.walk(t, corral.ListOptions{Status: corral.Waiting, Limit: 2}); len(waiting) != 3 {
		t.Errorf("the runs that wait are %q", waiting)
	}
}

// BenchmarkListPage walks through all the pages of 100,000 runs, 50 to a page.
func BenchmarkListPage(b *testing.B) {
	c := newCounted(b)
	c.fill(b, 100_000)
	execute(b, c.url, `ANALYZE corral_runs, corral_prompts`)
	for _, status := range []corral.Status{"", corral.Waiting, corral.Failed} {
		b.Run("status="+string(status), func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				_, more := c.walk(b, corral.ListOptions{Status: status})
				times = append(times, more...)
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms/page")
			b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms/page")
			b.ReportMetric(times[len(times)-1].Seconds()*1000, "slowest-ms/page")
		})
	}
}

// busy is a scheduler whose job never ends, so that a follower keeps polling.
type busy struct{ runner.Scheduler }

func (busy) Wait(ctx context.Context, _ runner.Run) error {
	<-ctx.Done()
	return ctx.Err()
}

// longRun returns an open run with so many events, and the Seq of the last.
func (c *counted) longRun(t testing.TB, events int) (*runlog.Run, int64) {
	run, err := c.log.CreateAs("long", runlog.Header{})
	must(t, err)
	t.Cleanup(func() { _ = run.Close() })
	entry := runlog.Entry{Kind: runlog.Said, Agent: "desk", Text: "Still here."}
	for range events {
		must(t, run.Write(runlog.Step{Entry: &entry}))
	}
	c.reset()
	return run, entry.Seq
}

func TestAReaderThatStartsFromASeqReadsOnlyWhatIsNew(t *testing.T) {
	c := newCounted(t)
	run, last := c.longRun(t, 40)
	events, next, err := c.runs.HistoryAfter(t.Context(), "long", last)
	if err != nil || len(events) > 0 || next != last || c.statements.Load() != 1 || c.lines.Load() != 0 {
		t.Errorf("with no news: %d events, %d statements, %d lines, %v", len(events), c.statements.Load(), c.lines.Load(), err)
	}
	must(t, run.Record(runlog.Entry{Kind: runlog.Said, Text: "News."}))
	events, next, err = c.runs.HistoryAfter(t.Context(), "long", last)
	if err != nil || len(events) != 1 || events[0].Seq != next || c.lines.Load() != 2 {
		t.Errorf("with news: %+v, %d lines, %v", events, c.lines.Load(), err)
	}
	execute(t, c.url, `UPDATE corral_lines SET line = replace(convert_from(line, 'UTF8'), 'News', 'Lies')::bytea WHERE line LIKE '%News%'`)
	if events, _, err = c.runs.HistoryAfter(t.Context(), "long", last); len(events) > 0 || err == nil {
		t.Errorf("with a changed line: %+v, %v", events, err)
	}
}

// BenchmarkIdleFollower follows a run of 3,000 events for ten seconds in which nothing happens.
func BenchmarkIdleFollower(b *testing.B) {
	c := newCounted(b)
	_, last := c.longRun(b, 3000)
	client := runner.NewClient(runner.Config{Agent: c.agent}, busy{})
	for b.Loop() {
		ctx, cancel := context.WithTimeout(b.Context(), 10*time.Second)
		for event, err := range client.Follow(ctx, runner.Run{ID: "long"}, last) {
			if ctx.Err() == nil {
				b.Fatal(event, err)
			}
		}
		cancel()
	}
	b.ReportMetric(float64(c.lines.Load())/float64(b.N), "lines/10s")
	b.ReportMetric(float64(c.statements.Load())/float64(b.N), "statements/10s")
}
