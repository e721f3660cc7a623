package guard

import (
	"errors"
	"fmt"

	"github.com/corral/corral/spec"
)

// Limits are totals for the agent and its subagents together. A negative value means no limit.
type Limits struct {
	Turns, Tokens, Subagents int64
	Budget                   Budget
}

// LimitError is the error that ends a run that has reached a limit.
type LimitError struct {
	Reason string
	Cause  error // the host's own, if the limit was the host's
}

func (e *LimitError) Error() string { return e.Reason }

// ErrLimit is the cause of every LimitError.
var ErrLimit = errors.New("the run reached a limit")

// Is matches ErrLimit.
func (e *LimitError) Is(target error) bool { return target == ErrLimit }

func (e *LimitError) Unwrap() error { return e.Cause }

// SubagentTurn returns a *LimitError if this turn would exceed the subagent's maxTurns.
func SubagentTurn(p *Policy, name string, turn int) error {
	if most := p.Subagents[name].MaxTurns; most > 0 && turn > most {
		return &LimitError{Reason: fmt.Sprintf("The subagent has used its maxTurns (%d) without finishing.", most)}
	}
	return nil
}

// Repeats decides what to do about a model that has made the same failing call the given number of times. From the
// third time, the model is warned. At the eighth, a *LimitError ends the model's task.
func Repeats(times int) (tell bool, err error) {
	const tellAt, stopAt = 3, 8
	if times >= stopAt {
		return false, &LimitError{Reason: fmt.Sprintf("The model repeated the same failing call %d times, and was stopped. Tell it how to go on.", times)}
	}
	return times >= tellAt, nil
}

// NextTurn returns a *LimitError if the limits allow no further request to the model. Pending is the number of
// requests in flight, which the state does not count yet.
func NextTurn(p *Policy, s *State, pending int64) error {
	if key, reason := overBudget(p, s); key != "" {
		return &LimitError{Reason: reason}
	}
	switch {
	case exceeds(s.counted.Turns+pending+1, p.Limits.Turns):
		return &LimitError{Reason: reached("maxTurns", p.Limits.Turns)}
	case exceeds(s.counted.Tokens()+1, p.Limits.Tokens):
		return &LimitError{Reason: reached("maxTokens", p.Limits.Tokens)}
	}
	return nil
}

func limits(p *Policy, s *State, c *Call) Verdict {
	if key, reason := overBudget(p, s); key != "" {
		return deny("%s", reason).at(key, "")
	}
	switch {
	case exceeds(s.counted.Tokens(), p.Limits.Tokens):
		return deny("%s", reached("maxTokens", p.Limits.Tokens)).at("limits.maxTokens", "")
	case c.Tool.Delegates && !c.Started && exceeds(int64(s.subagents)+1, p.Limits.Subagents):
		return deny("%s", reached("maxSubagents", p.Limits.Subagents)).at("limits.maxSubagents", "")
	}
	return Verdict{}
}

func exceeds(count, limit int64) bool { return limit >= 0 && count > limit }

func reached(key string, limit int64) string {
	return fmt.Sprintf("The run has reached limits.%s (%d). Raise the limit, or send another prompt to restart the count.", key, limit)
}

// Budget is a cost in dollars and a working time. As a limit, it covers the whole run, including resumes, and a
// field that is not above 0 means no limit.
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
