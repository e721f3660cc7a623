package guard

import (
	"maps"
	"slices"

	"github.com/corral/corral/internal/text/suggest"
)

// Subagent is what the owner allowed one subagent.
type Subagent struct {
	Tools Names
	// Foreign is set for an extension's subagent, which gets nothing that the main agent lacks.
	Foreign  bool
	MaxTurns int // none if it is not positive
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
