package dispatch

import (
	"cmp"
	"context"
	"time"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/telemetry"
)

// ModelRequest is one request to the model. See corral.ModelRequest.
type ModelRequest struct{ Run, Agent, Engine, Model string }

// ModelResult is how a request went. See corral.ModelResult.
type ModelResult struct {
	Usage    convo.Usage
	Started  time.Time
	Duration time.Duration
	Err      error
}

// Watcher is the host's view of every request. See corral.Meter.
type Watcher struct {
	Before func(context.Context, ModelRequest) error
	After  func(context.Context, ModelRequest, ModelResult)
}

// Request makes a request to the model and counts it, or ends the run because there may be no more.
func (d *Dispatcher) Request(ctx context.Context, request ModelRequest, send func() (convo.Usage, error)) error {
	request.Run = d.Journal.Log.ID
	if err := d.Meter.admit(); err != nil {
		d.Journal.Halt(err)
		return err
	}
	var result ModelResult
	for _, watcher := range d.Watchers {
		if err := watcher.Before(ctx, request); err != nil {
			refusal := &guard.LimitError{Reason: d.Policy.Secrets.String(err.Error()), Cause: err}
			d.Journal.Halt(refusal)
			result.Err = refusal
			break
		}
		defer func() { watcher.After(ctx, request, result) }()
	}
	result.Started = time.Now()
	if result.Err == nil {
		result.Usage, result.Err = send()
		result.Usage.Turns = 1
	}
	result.Duration = time.Since(result.Started)
	telemetry.Requested(ctx, request.Agent, request.Model, result.Started, result.Usage, result.Err)
	return cmp.Or(result.Err, d.Meter.settle(result.Usage))
}

// admit counts a request as under way, if the guard allows another.
func (m *Meter) admit() error {
	m.moveClock(0) // so that a crash loses little of the time worked
	_, err := m.change(func(state *guard.State) (fact.Fact, error) {
		err := guard.NextTurn(m.policy, state, m.pending)
		if err == nil {
			m.pending++
		}
		return fact.Fact{}, err
	})
	return err
}

// settle records what an admitted request used.
func (m *Meter) settle(usage convo.Usage) error {
	_, err := m.change(func(*guard.State) (fact.Fact, error) {
		m.pending--
		return fact.Fact{Usage: usage}, nil
	})
	return err
}
