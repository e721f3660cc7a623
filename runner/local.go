package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/dispatch/contain"
)

const (
	sweepInterval = time.Minute
	// A job that fails is tried this often, after a pause that doubles. The next sweep then tries again.
	maxAttempts, firstPause = 5, time.Second
)

// Start returns a client whose runs are executed in this process. The runs may be stored in files or in a Store.
// Only one process at a time may call Start for an agent's runs. Start first resumes the work that the previous
// process left unfinished.
//
// Call stop when the service shuts down. It pauses each run at its next safe point, and returns once all runs have
// paused. Prompts and answers that are stored after that wait for the next Start.
func Start(config Config) (client *Client, stop func()) {
	stopping, cancel := context.WithCancel(context.Background())
	l := &local{config: config, stopping: stopping, jobs: map[Run]*job{}, deadlines: map[Run]*time.Timer{}}
	client = NewClient(config, l)
	l.working.Go(func() { l.sweep(client) })
	return client, func() {
		l.mu.Lock()
		cancel()
		for _, timer := range l.deadlines {
			timer.Stop()
		}
		l.mu.Unlock()
		l.working.Wait()
	}
}

// local is the Scheduler of one process. It has a goroutine for each run at work, and at most a
// timer for one that waits.
type local struct {
	config   Config
	stopping context.Context
	working  sync.WaitGroup

	mu        sync.Mutex
	jobs      map[Run]*job
	deadlines map[Run]*time.Timer
}

type job struct {
	again bool          // the run was woken since the last attempt began
	done  chan struct{} // closed once err is set
	err   error
}

func (l *local) logger() *slog.Logger { return cmp.Or(l.config.Logger, slog.Default()) }

func (l *local) sweep(client *Client) {
	for {
		if _, err := client.Sweep(l.stopping); err != nil && l.stopping.Err() == nil {
			l.logger().Error("the sweep for stranded runs failed", "error", err)
		}
		if !l.sleep(sweepInterval) {
			return
		}
	}
}

// sleep reports false if the runner is stopping.
func (l *local) sleep(duration time.Duration) bool {
	select {
	case <-l.stopping.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

func (l *local) Wake(_ context.Context, run Run) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopping.Err() != nil {
		return errors.New("the runner has stopped")
	}
	if j := l.jobs[run]; j != nil {
		j.again = true
		return nil
	}
	j := &job{done: make(chan struct{})}
	l.jobs[run] = j
	l.working.Go(func() {
		for more := true; more; {
			deadline, err := l.attempts(run)
			more = l.finish(run, j, deadline, err)
		}
	})
	return nil
}

func (l *local) attempts(run Run) (time.Time, error) {
	for attempt := 1; ; attempt++ {
		deadline, err := contain.Call(func() (time.Time, error) {
			return Continue(context.Background(), l.config, run, l.stopping.Done())
		})
		if err == nil || errors.Is(err, corral.ErrPaused) {
			return deadline, err
		}
		l.logger().Error("the run could not go on", "corral.tenant", run.Tenant, "gen_ai.conversation.id", run.ID, "error", err)
		lasting := errors.Is(err, corral.ErrInvalid) || errors.Is(err, corral.ErrDamaged)
		if lasting || attempt == maxAttempts || !l.sleep(firstPause<<(attempt-1)) {
			return deadline, err
		}
	}
}

// finish ends a job and sets its run's timer, unless the run was woken meanwhile.
func (l *local) finish(run Run, j *job, deadline time.Time, err error) (again bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if j.again && l.stopping.Err() == nil {
		j.again = false
		return true
	}
	if timer := l.deadlines[run]; timer != nil {
		timer.Stop()
		delete(l.deadlines, run)
	}
	if !deadline.IsZero() && l.stopping.Err() == nil {
		l.deadlines[run] = time.AfterFunc(max(time.Until(deadline), time.Second), func() {
			_ = l.Wake(l.stopping, run) // it fails only if the runner has stopped
		})
	}
	j.err = err
	close(j.done)
	delete(l.jobs, run)
	return false
}

func (l *local) job(run Run) *job {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.jobs[run]
}

func (l *local) Working(_ context.Context, run Run) (bool, error) { return l.job(run) != nil, nil }

func (l *local) Wait(ctx context.Context, run Run) error {
	j := l.job(run)
	if j == nil {
		return nil
	}
	select {
	case <-j.done:
		return j.err
	case <-ctx.Done():
		return ctx.Err()
	}
}
