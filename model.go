package corral

import (
	"context"
	"time"

	"github.com/corral/corral/internal/dispatch"
)

// Model returns the name of the model.
func (s *Session) Model() string { return s.inner.Model() }

// SetModel changes the model from the next request on, for this session. The name may be opus,
// sonnet or haiku. Under Limits.MaxCost it fails with ErrInvalid for a model whose prices are not known.
func (s *Session) SetModel(name string) error { return s.inner.SetModel(name) }

// ContextLeft returns the share of the model's context, from 0 to 1, that was free after its last
// reply. When a fifth is left, the conversation is replaced by a summary.
func (s *Session) ContextLeft() float64 { return 1 - s.inner.Main.Filled() }

// Compact replaces the conversation with the model's summary of it, which attends to focus if that is
// not "". It fails while a Send is in progress. After a failure the conversation is as it was.
func (s *Session) Compact(ctx context.Context, focus string) error {
	return s.inner.Do(ctx, func(ctx context.Context) error { return s.inner.Main.Compact(ctx, focus) })
}

// A Meter sees every request to the model: the agent's, its subagents', summaries and searches.
// Either function may be nil. Both are called from many goroutines, with a context that carries
// the values of the one given to Session.Send.
type Meter struct {
	// Before may refuse the request. The Send then ends as Limited, with an error in which
	// errors.Is and errors.As find the one returned here.
	Before func(context.Context, ModelRequest) error
	// After hears of each request that this Meter let pass, also of one that failed.
	After func(context.Context, ModelRequest, ModelResult)
}

// ModelRequest is one request to the model, with its retries.
type ModelRequest struct {
	Run    string
	Agent  string // the agent's name, or a subagent's
	Engine Engine
	Model  string
}

// ModelResult is how a request went.
type ModelResult struct {
	Usage    Usage
	Started  time.Time
	Duration time.Duration
	Err      error
}

func (m Meter) internal() dispatch.Watcher {
	public := func(r dispatch.ModelRequest) ModelRequest {
		return ModelRequest{Run: r.Run, Agent: r.Agent, Engine: Engine(r.Engine), Model: r.Model}
	}
	return dispatch.Watcher{
		Before: func(ctx context.Context, request dispatch.ModelRequest) error {
			if m.Before == nil {
				return nil
			}
			return m.Before(ctx, public(request))
		},
		After: func(ctx context.Context, request dispatch.ModelRequest, r dispatch.ModelResult) {
			if m.After != nil {
				m.After(ctx, public(request), ModelResult{Usage: Usage(r.Usage), Started: r.Started, Duration: r.Duration, Err: r.Err})
			}
		},
	}
}
