package corral

import (
	"slices"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/tool"
)

// coreTools returns the main agent's choice of the core tools: the spec's, or those that its other keys call for.
func (s *setup) coreTools() guard.Names {
	if s.spec.Tools != nil {
		return guard.Names(s.spec.Tools)
	}
	names := guard.Names{tool.TodoWrite}
	add := func(calledFor bool, more ...string) {
		if calledFor {
			names = append(names, more...)
		}
	}
	add(len(s.policy.Scope.Readable()) > 0, tool.Read, tool.Glob, tool.Grep)
	add(len(s.policy.Scope.Writable()) > 0, tool.Write, tool.Edit)
	add(len(s.subagents) > 0, tool.Agent)
	add(!s.policy.Web.Empty(), tool.WebFetch, tool.WebSearch)
	add(len(s.texts.Skills) > 0, tool.Skill)
	return names
}

// wants reports whether the agent or a subagent asks for a core tool.
func (s *setup) wants(name string) bool {
	for _, declared := range s.subagents {
		if guard.Names(declared.Tools).Match(name) {
			return true
		}
	}
	return s.coreTools().Match(name)
}

func (s *Session) allTools() []*tool.Tool { return slices.Concat(s.tools, s.servers.Tools()) }

// given returns the tools that exist for the agent or the subagent of this name.
func (s *Session) given(agent string, all []*tool.Tool) []*tool.Tool {
	kit := guard.Kit{Core: s.coreTools()}
	if agent != s.spec.Name {
		_, declared := s.spec.Subagents[agent]
		kit.Subagent, kit.Listed, kit.Foreign = agent, s.subagents[agent].Tools, !declared
	}
	return s.policy.Given(kit, s.dispatcher.Mode(), all)
}
