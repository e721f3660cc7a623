package guard

import (
	"slices"

	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
)

func subagentType(p *Policy, _ *State, c *Call) Verdict {
	if c.Name != tool.Agent || slices.Contains(p.Subagents, c.Claims.Subagent) {
		return Verdict{}
	}
	return deny("subagent_type must name a declared subagent, and %q does not; %s",
		c.Claims.Subagent, suggest.Hint(c.Claims.Subagent, p.Subagents)).at("subagents", "")
}
