// Package runner keeps an agent's runs going in the background of a service.
//
// A [Client] stores a prompt, an answer or a cancellation, and then has a worker continue the run.
// [Start] gives a client whose worker is this process. Package temporal gives the same client for
// a fleet of workers, so a service moves to Temporal by changing only how it makes its client.
// For a job queue of your own, implement [Scheduler] and call [Continue] in each job.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/store/runlog"
)

// Run identifies one of an agent's runs. A scheduler may store both fields, so use opaque IDs and no personal data.
// The JSON of Run is a stored format: add fields, and never rename one.
type Run struct {
	Tenant string `json:"tenant,omitempty"`
	ID     string `json:"id"`
}

// Config describes an agent to the workers and the clients. Give both the same Config.
type Config struct {
	Agent *corral.Agent
	// Options returns the session options of one run, such as its secrets, folders and limits. It may be nil.
	// Clients call Options too, because they mask prompts and answers before storing them. The runner sets Tenant,
	// ID, TakeOver, Approver and Inbox itself.
	Options func(context.Context, Run) (corral.SessionOptions, error)
	// OnEvent is called on the worker for each event as it happens. Use it for streamed text, which the store has
	// only as whole messages. It may be nil. The run is blocked until OnEvent returns.
	OnEvent func(context.Context, Run, corral.Event)
	// Logger receives the error when a worker fails. The default is slog.Default().
	Logger *slog.Logger
}

func (c Config) options(ctx context.Context, run Run) (options corral.SessionOptions, err error) {
	if run.ID == "" {
		return options, fmt.Errorf("%w: the run needs an ID", corral.ErrInvalid)
	}
	if c.Options != nil {
		options, err = c.Options(ctx, run)
	}
	options.Tenant = run.Tenant
	return options, err
}

func (c Config) runs(ctx context.Context, run Run) (*corral.Runs, error) {
	options, err := c.options(ctx, run)
	if err != nil {
		return nil, err
	}
	return c.Agent.Runs(options)
}

func hasEnded(status corral.Status) bool {
	return slices.Contains([]corral.Status{corral.Finished, corral.Failed, corral.Limited, corral.Stopped}, status)
}

// Continue works on a run until the run has ended or is waiting for an answer. Call it from each job of your own
// [Scheduler]. Continue takes the run over from any other session, so call it only after the run's previous job has
// ended or been abandoned.
//
// If the run is waiting, Continue returns the time when its first question expires; call Continue again then.
// Otherwise the time is zero. A run that fails or reaches a limit does not make Continue return an error, because
// the run's own status records that. After an error, call Continue again, unless the error is corral.ErrInvalid or
// corral.ErrDamaged.
//
// When stopping is closed, the run pauses at the next safe point, and Continue returns corral.ErrPaused.
func Continue(ctx context.Context, config Config, run Run, stopping <-chan struct{}) (deadline time.Time, err error) {
	options, err := config.options(ctx, run)
	if err != nil {
		return deadline, err
	}
	runs, err := config.Agent.Runs(options)
	if err != nil {
		return deadline, err
	}
	if _, err := runs.Info(ctx, run.ID); errors.Is(err, corral.ErrNoRun) {
		return deadline, nil // it was deleted after it was woken, and starting would create its folders again
	}
	options.ID, options.TakeOver = run.ID, true
	options.Approver, options.Inbox = corral.AnswerLater, true
	session, err := config.Agent.Start(runlog.Managed(ctx), options)
	if errors.Is(err, corral.ErrNoRun) {
		return deadline, nil // it was deleted just now
	} else if err != nil {
		return deadline, err
	}
	defer session.Close() // a run that stays open is taken over
	defer pauseOn(stopping, session)()

	var status corral.Status
	for event, fault := range session.Continue(ctx) {
		if err = fault; err != nil {
			break
		}
		status = event.Status
		if config.OnEvent != nil {
			config.OnEvent(ctx, run, event)
		}
	}
	switch {
	case errors.Is(err, dispatch.ErrUnrecorded):
		return deadline, err
	case status == corral.Waiting:
		return firstDeadline(ctx, runs, run.ID)
	case hasEnded(status):
		return deadline, nil
	}
	return deadline, err
}

func pauseOn(stopping <-chan struct{}, session *corral.Session) (stop func()) {
	done := make(chan struct{})
	go func() {
		select {
		case <-stopping:
			session.Pause()
		case <-done:
		}
	}()
	return func() { close(done) }
}

// firstDeadline returns when the first of a waiting run's questions expires, or zero for never.
func firstDeadline(ctx context.Context, runs *corral.Runs, id string) (first time.Time, err error) {
	questions, err := runs.Questions(ctx, id)
	if len(questions) == 0 { // the time is up already, or the answer came just now
		return time.Now(), err
	}
	for _, question := range questions {
		if !question.Deadline.IsZero() && (first.IsZero() || question.Deadline.Before(first)) {
			first = question.Deadline
		}
	}
	return first, err
}
