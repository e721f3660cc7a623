package guard

import "github.com/corral/corral/internal/engine/convo"

// Mode says how much the person is asked.
type Mode string

// The modes.
const (
	Guided      Mode = "guided"
	Interactive Mode = "interactive"
	Plan        Mode = "plan"
	Autonomous  Mode = "autonomous"
)

// State is what has happened in a session, as far as the rules care. The agent and
// its subagents share one. It is not safe for concurrent use.
type State struct {
	Mode      Mode
	Exposure  string // the first untrusted thing that was received, or ""
	Usage     convo.Usage
	Subagents int

	words  []string    // what the person typed, in plain form
	urls   set[string] // that the person typed or a fetched page linked to
	masks  set[string] // that the model was shown
	grants set[grant]
}

type set[T comparable] map[T]bool

func (s *set[T]) add(item T) {
	if *s == nil {
		*s = set[T]{}
	}
	(*s)[item] = true
}
