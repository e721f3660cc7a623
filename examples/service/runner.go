package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/corral/corral"
	"github.com/corral/corral/temporal"
)

// runner stores a prompt or an answer, and sees to it that the run goes on.
type runner interface {
	Prompt(ctx context.Context, run temporal.Run, prompt corral.Prompt) error
	Answer(ctx context.Context, run temporal.Run, question string, answer corral.Answer) error
}

// startWorker makes this process one of any number of replicas.
func startWorker(ctx context.Context, address string, config temporal.Config) (_ runner, stop func(), _ error) {
	const queue = "support"
	connection, err := client.DialContext(ctx, client.Options{HostPort: address, Logger: log.NewStructuredLogger(config.Logger)})
	if err != nil {
		return nil, nil, err
	}
	w := worker.New(connection, queue, worker.Options{WorkerStopTimeout: 20 * time.Second})
	temporal.Register(w, config)
	if err := w.Start(); err != nil {
		connection.Close()
		return nil, nil, err
	}
	return temporal.NewClient(connection, queue, config), func() { w.Stop(); connection.Close() }, nil
}

// local does a worker's job for a service with one process. It keeps no timers and no queue, so a
// run whose question expired, or whose process ended in mid-turn, goes on with its next prompt.
type local struct {
	temporal.Config
	stopping context.Context
	working  sync.WaitGroup

	mu    sync.Mutex
	again map[temporal.Run]bool // the runs at work, and whether more has come for them
}

func startLocal(config temporal.Config) (_ runner, stop func()) {
	stopping, cancel := context.WithCancel(context.Background())
	l := &local{Config: config, stopping: stopping, again: map[temporal.Run]bool{}}
	return l, func() {
		l.mu.Lock()
		cancel()
		l.mu.Unlock()
		l.working.Wait()
	}
}

func (l *local) Prompt(ctx context.Context, run temporal.Run, prompt corral.Prompt) error {
	return l.deliver(run, func(runs *corral.Runs) error { return runs.Post(ctx, run.ID, prompt) })
}

func (l *local) Answer(ctx context.Context, run temporal.Run, question string, answer corral.Answer) error {
	return l.deliver(run, func(runs *corral.Runs) error { return runs.Answer(ctx, run.ID, question, answer) })
}

func (l *local) deliver(run temporal.Run, store func(*corral.Runs) error) error {
	runs, err := l.Agent.Runs(corral.SessionOptions{Tenant: run.Tenant})
	if err != nil {
		return err
	}
	if err := store(runs); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, atWork := l.again[run]
	l.again[run] = true
	if !atWork && l.stopping.Err() == nil {
		l.working.Go(func() {
			for l.hasMore(run) {
				if err := l.goOn(run); err != nil {
					l.Logger.Error("the run could not go on", "run", run.ID, "error", err)
				}
			}
		})
	}
	return nil
}

func (l *local) hasMore(run temporal.Run) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.again[run] || l.stopping.Err() != nil {
		delete(l.again, run)
		return false
	}
	l.again[run] = false
	return true
}

// goOn works until the run has finished or waits. A run that waits holds nothing in this process.
func (l *local) goOn(run temporal.Run) error {
	ctx := context.Background()
	session, err := l.Agent.Start(ctx, corral.SessionOptions{
		Tenant: run.Tenant, ID: run.ID, TakeOver: true, Approver: corral.AnswerLater, Inbox: true,
	})
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(l.stopping, session.Pause)()
	for event, err := range session.Continue(ctx) {
		switch {
		case errors.Is(err, corral.ErrWaiting), errors.Is(err, corral.ErrPaused):
		case err != nil:
			return err
		default:
			l.OnEvent(ctx, run, event)
		}
	}
	return nil
}
