package undo

import (
	"context"
	"sync"

	"github.com/corral/corral/internal/confine/changes"
)

type turnKey struct{}

// WithTurn marks the context of a call from a client whose prompts Corral does not see, so that nobody calls
// [Run.BeginPrompt]. The call's changes start a new step of undo if the turn differs from that of the last
// landing, or if somebody else has changed one of their files since this step wrote it. In one long step,
// such a file could never be taken back. The turn may be "" throughout.
func WithTurn(ctx context.Context, turn string) context.Context {
	return context.WithValue(ctx, turnKey{}, turn)
}

// step is what the latest step of undo has written, for calls that come [WithTurn].
type step struct {
	mu      sync.Mutex
	turn    string
	written map[string]changes.Change // the latest change of each path
}

// beginStepIfDue is called just before the changes land, with the project locked.
func (r *Run) beginStepIfDue(ctx context.Context, list []changes.Change) error {
	turn, marked := ctx.Value(turnKey{}).(string)
	if !marked {
		return nil
	}
	s := &r.step
	s.mu.Lock()
	defer s.mu.Unlock()
	visible := changes.Visible(list)
	if s.written == nil || turn != s.turn || s.interruptedBy(visible) {
		if _, err := r.BeginPrompt(); err != nil {
			return err
		}
		s.turn, s.written = turn, map[string]changes.Change{}
	}
	for _, c := range visible {
		brief := changes.Change{Path: c.Path, Before: c.Before, After: c.After}
		brief.Before.Shown, brief.After.Shown = "", "" // a session may last for days
		s.written[c.Path] = brief
	}
	return nil
}

// interruptedBy reports whether a change cannot be joined to the step's earlier change of the same path.
func (s *step) interruptedBy(list []*changes.Change) bool {
	for _, c := range list {
		if earlier, found := s.written[c.Path]; found && len(changes.Net([]changes.Change{earlier, *c})) > 1 {
			return true
		}
	}
	return false
}
