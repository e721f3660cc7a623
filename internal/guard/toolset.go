package guard

import (
	"slices"
	"strings"

	"github.com/corral/corral/internal/tool"
)

// Kit says which of a session's tools one agent is given.
type Kit struct {
	Subagent string // "" for the main agent
	Core     Names  // the main agent's choice of tool.Core
	Listed   Names  // a subagent's tools
	// Foreign is set for an extension's subagent, which gets nothing that the main agent lacks.
	Foreign bool
}

// Given returns the tools, out of all that a session has, that exist for one agent.
func (p *Policy) Given(kit Kit, mode Mode, all []*tool.Tool) []*tool.Tool {
	return slices.DeleteFunc(slices.Clone(all), func(t *tool.Tool) bool {
		return p.Disallowed.Covers(t) || t.Asks && mode == Autonomous || !kit.holds(t)
	})
}

func (k Kit) holds(t *tool.Tool) bool {
	name := t.Name
	forMain := name != tool.Bash && (!slices.Contains(tool.Core(), name) || k.Core.Match(name))
	switch {
	case k.Subagent == "":
		return forMain
	case name == tool.Agent, k.Foreign && !forMain:
		return false
	case name == tool.Bash:
		return slices.Contains(k.Listed, name) // by name, never by a pattern
	}
	return k.Listed.Covers(t)
}

func disallowedTools(p *Policy, _ *State, c *Call) Verdict {
	if entry, found := p.Disallowed.Find(c.Name); found {
		return deny("The owner has disallowed %s. %s", c.Name, available(c)).at("disallowedTools", entry)
	}
	return Verdict{}
}

func subagentBash(p *Policy, _ *State, c *Call) Verdict {
	switch {
	case c.Name != tool.Bash || c.Subagent != "":
		return Verdict{}
	case len(p.Subagents) == 0:
		return deny("The main agent has no shell. %s", available(c))
	}
	return deny("The main agent has no shell. Give the work to a subagent that has Bash, if there is one.").at("subagents", "")
}

func toolSet(_ *Policy, _ *State, c *Call) Verdict {
	if c.Tool != nil {
		return Verdict{}
	}
	key := "tools"
	if c.Subagent != "" {
		key = "subagents." + c.Subagent + ".tools"
	}
	return deny("This agent has no tool named %q. %s", c.Name, available(c)).at(key, "")
}

func available(c *Call) string {
	if len(c.Given) == 0 {
		return "Answer without tools."
	}
	return "Use one of: " + strings.Join(tool.NamesOf(c.Given), ", ") + "."
}
