package corral

import (
	"context"
)

// Model returns the name of the model.
func (s *Session) Model() string { return s.inner.Model() }

// SetModel changes the model from the next request on, for this session. The name may be opus,
// sonnet or haiku. Under Limits.MaxCost it fails with ErrInvalid for a model whose prices are not known.
func (s *Session) SetModel(name string) error { return s.inner.SetModel(name) }

// ContextLeft returns the share of the model's context, from 0 to 1, that was free after its last
// reply. When a fifth is left, the conversation is replaced by a summary.
func (s *Session) ContextLeft() float64 {
	if s.inner.Main == nil {
		return 1
	}
	return 1 - s.inner.Main.Filled()
}

// Compact replaces the conversation with the model's summary of it, which attends to focus if that is
// not "". It fails while a Send is in progress. After a failure the conversation is as it was.
func (s *Session) Compact(ctx context.Context, focus string) error {
	return s.inner.Do(ctx, func(ctx context.Context) error { return s.inner.Main.Compact(ctx, focus) })
}
