package guard

import (
	"fmt"

	"github.com/corral/corral/spec"
)

// Budget is money in dollars and working time. As a limit it covers the whole run, resumes
// included, and a part that is not above 0 is no limit.
type Budget struct {
	Cost float64
	Time spec.Duration
}

// overBudget returns the key of a limit that the run has used up, and why that ends it.
func overBudget(p *Policy, s *State) (key, reason string) {
	limit := p.Limits.Budget
	switch {
	case limit.Cost > 0 && s.spent.Cost >= limit.Cost:
		return "limits.maxCost", usedUp("maxCost", fmt.Sprintf("$%g", limit.Cost))
	case limit.Time > 0 && s.spent.Time >= limit.Time:
		return "limits.maxTime", OutOfTime(p).Reason
	}
	return "", ""
}

// TimeLeft returns how much longer the run may work, if it has a limit on time.
func TimeLeft(p *Policy, s *State) spec.Duration { return p.Limits.Budget.Time - s.spent.Time }

// OutOfTime returns the error that ends a run with no time left.
func OutOfTime(p *Policy) *LimitError {
	limit, _ := p.Limits.Budget.Time.MarshalText() // it cannot fail
	return &LimitError{Reason: usedUp("maxTime", string(limit))}
}

func usedUp(key, limit string) string {
	return fmt.Sprintf("The run has reached limits.%s (%s), which counts its resumes too. Raise the limit to go on.", key, limit)
}
