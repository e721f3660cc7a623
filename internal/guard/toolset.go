package guard

import (
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// Given returns those of a session's tools that the named subagent gets. The name "" means the main agent.
func (p *Policy) Given(subagent string, mode spec.Mode, all []*tool.Tool) []*tool.Tool {
	return slices.DeleteFunc(slices.Clone(all), func(t *tool.Tool) bool {
		nobodyToAsk := t.Asks && mode == spec.Autonomous
		return p.Disallowed.Covers(t) || nobodyToAsk || !p.gives(subagent, t)
	})
}

func (p *Policy) gives(subagent string, t *tool.Tool) bool {
	chosen := !t.Core || p.Core.Match(t.Name)
	own := p.Subagents[subagent]
	switch {
	case t.Shell && p.Disallowed.Match(tool.Bash): // the tools for jobs come and go with Bash
		return false
	case t.Shell && subagent == "":
		return p.mainHasShell()
	case subagent == "":
		return chosen
	case t.Delegates:
		return false
	case t.Shell:
		return slices.Contains(own.Tools, tool.Bash) // by name, never by a pattern
	}
	requested := own.Requested.Covers(t) && !own.Declined.Covers(t)
	return own.Tools.Covers(t) || (requested && chosen)
}

// mainHasShell reports whether the main agent's core tools name Bash. A pattern never gives a shell.
func (p *Policy) mainHasShell() bool { return slices.Contains(p.Core, tool.Bash) }

func disallowedTools(p *Policy, _ *State, c *Call) Verdict {
	if entry, found := p.Disallowed.Find(c.Name); found {
		return deny("The owner has disallowed %s. %s", c.Name, available(c)).at("disallowedTools", entry)
	}
	return Verdict{}
}

func subagentBash(p *Policy, _ *State, c *Call) Verdict {
	switch {
	case !tool.Lookup(c.Name).Shell || c.Subagent != "" || p.mainHasShell():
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

// Subagent is what one subagent may use.
type Subagent struct {
	Tools Names // as the owner wrote them
	// Requested and Declined come from a file of the project or of an extension. They can only select among the
	// main agent's tools, never add one.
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

func input(_ *Policy, _ *State, c *Call) Verdict {
	if c.BadInput != nil {
		return deny("The input of %s is not valid: %v. Correct it and call again.", c.Name, c.BadInput)
	}
	return Verdict{}
}

func hook(_ *Policy, _ *State, c *Call) Verdict { return c.Hook }
