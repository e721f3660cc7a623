package corral

import (
	"context"
)

// Model returns the name of the model that the session uses.
func (s *Session) Model() string { return s.inner.Model() }

// SetModel switches this session to another model, starting with the next request. The name may also be one of the
// aliases opus, sonnet and haiku. If Limits.MaxCost is set, SetModel fails with ErrInvalid for a model whose prices
// are unknown.
func (s *Session) SetModel(name string) error { return s.inner.SetModel(name) }

// ContextLeft returns the fraction of the model's context window, from 0 to 1, that was free after the last reply.
// When only a fifth is left, Corral replaces the conversation with a summary.
func (s *Session) ContextLeft() float64 {
	if s.inner.Main == nil {
		return 1
	}
	return 1 - s.inner.Main.Filled()
}

// Compact frees context by replacing the conversation with a summary that the model writes. If focus is not empty,
// it tells the model what the summary should concentrate on. Compact fails while a Send is in progress. A failure
// leaves the conversation unchanged.
func (s *Session) Compact(ctx context.Context, focus string) error {
	return s.inner.Do(ctx, func(ctx context.Context) error { return s.inner.Main.Compact(ctx, focus) })
}
