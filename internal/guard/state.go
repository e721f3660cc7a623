package guard

import (
	"cmp"
	"slices"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/spec"
)

// State is what the rules need to know about a session's past. The agent and its subagents share one State. Only
// Apply changes it, and it is not safe for concurrent use.
type State struct {
	mode         spec.Mode
	declaredMode spec.Mode // the agent file's, when the session started
	beforePlan   spec.Mode // the mode that plan mode took over from
	exposure     string
	usage        convo.Usage
	counted      convo.Usage // against the limits
	subagents    int         // likewise
	spent        Budget      // by the whole run

	words  []string    // what the user typed, in lower case
	urls   set[string] // that the user typed or a fetched page linked to
	masks  set[string] // the placeholders for secrets that the model was shown
	grants set[fact.Grant]

	// What the tests of allowedCalls rest on. See the fields of the same names in [fact.Fact].
	vouched, approved set[string]
	seen, composed    set[string]
	totals            map[string]float64

	unknown []fact.UnknownCall
}

// Mode returns the mode in force.
func (s *State) Mode() spec.Mode { return s.mode }

// Exposure names the first untrusted content that the session received, or is "".
func (s *State) Exposure() string { return s.exposure }

// Usage returns the session's totals.
func (s *State) Usage() convo.Usage { return s.usage }

// Apply makes the change that a fact records.
func (s *State) Apply(f fact.Fact) {
	switch {
	case f.DeclaredMode != "":
		s.mode, s.declaredMode, s.beforePlan = spec.Mode(f.Mode), spec.Mode(f.DeclaredMode), ""
		s.usage = convo.Usage{}
	case f.Mode != "":
		s.mode, s.beforePlan = spec.Mode(f.Mode), s.mode
	}
	fresh := f.DeclaredMode != "" && !f.Continued
	if fresh {
		s.grants = nil
	}
	if fresh || f.Renewed || f.Prompted {
		s.counted, s.subagents = convo.Usage{}, 0
	}
	if f.Renewed {
		s.spent = Budget{}
	}
	s.spent.Cost += f.Usage.CostUSD
	s.spent.Time += spec.Duration(f.Worked)
	s.exposure = cmp.Or(s.exposure, f.Exposure)
	s.usage.Add(f.Usage)
	s.counted.Add(f.Usage)
	s.subagents += f.Subagents
	for _, words := range f.Words {
		s.addWords(words)
	}
	s.addLinks(f.Links...)
	s.masks.add(f.Masks...)
	s.grants.add(f.Grants...)
	s.vouched.add(f.Vouched...)
	s.approved.add(f.Approved...)
	s.seen.add(f.Seen...)
	s.addComposed(f.Composed)
	s.unknown = slices.DeleteFunc(append(s.unknown, f.Unknown...), func(c fact.UnknownCall) bool { return slices.Contains(f.Resolved, c.Key) })
	for _, spent := range f.Spent {
		if s.totals == nil {
			s.totals = map[string]float64{}
		}
		s.totals[spent.Total] += spent.Amount
	}
}

type set[T comparable] map[T]bool

func (s *set[T]) add(items ...T) {
	for _, item := range items {
		if *s == nil {
			*s = set[T]{}
		}
		(*s)[item] = true
	}
}
