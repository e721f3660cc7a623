package guard

import (
	"maps"
	"slices"

	"github.com/corral/corral/internal/text/suggest"
)

// Subagent is what one subagent may use.
type Subagent struct {
	Tools Names // as the owner wrote them
	// Requested and Declined come from a file of the project or an extension. They only choose among the main agent's tools.
	Requested, Declined Names
	MaxTurns            int // none if it is not positive
}

// SubagentNames returns the names of the subagents, in order.
func (p *Policy) SubagentNames() []string { return slices.Sorted(maps.Keys(p.Subagents)) }

func subagentType(p *Policy, _ *State, c *Call) Verdict {
	if _, declared := p.Subagents[c.Claims.Subagent]; declared || !c.Tool.Delegates {
		return Verdict{}
	}
	return deny("subagent_type must name a declared subagent, and %q does not; %s",
		c.Claims.Subagent, suggest.Hint(c.Claims.Subagent, p.SubagentNames())).at("subagents", "")
}
