package guard

import (
	"fmt"

	"github.com/corral/corral/internal/tool"
)

// Limits are totals for the agent and its subagents. A negative one is no limit.
type Limits struct{ Turns, Tokens, Subagents int64 }

// LimitError ends a run.
type LimitError struct{ Reason string }

func (e *LimitError) Error() string { return e.Reason }

// NextTurn returns a *LimitError if the model may not be asked again.
func NextTurn(p *Policy, s *State) error {
	switch {
	case exceeds(s.Usage.Turns+1, p.Limits.Turns):
		return &LimitError{reached("maxTurns", p.Limits.Turns)}
	case exceeds(s.Usage.Tokens()+1, p.Limits.Tokens):
		return &LimitError{reached("maxTokens", p.Limits.Tokens)}
	}
	return nil
}

func limits(p *Policy, s *State, c *Call) Verdict {
	switch {
	case exceeds(s.Usage.Tokens(), p.Limits.Tokens):
		return deny("%s", reached("maxTokens", p.Limits.Tokens)).at("limits.maxTokens", "")
	case c.Name == tool.Agent && exceeds(int64(s.Subagents)+1, p.Limits.Subagents):
		return deny("%s", reached("maxSubagents", p.Limits.Subagents)).at("limits.maxSubagents", "")
	}
	return Verdict{}
}

func exceeds(count, limit int64) bool { return limit >= 0 && count > limit }

func reached(key string, limit int64) string {
	return fmt.Sprintf("The run has reached limits.%s (%d). Raise the limit, or resume the run to count afresh.", key, limit)
}
