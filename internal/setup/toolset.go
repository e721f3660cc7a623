package setup

import (
	"slices"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// calledFor reports whether the spec's other keys call for a built-in tool.
func (s *Setup) calledFor(entry tool.Entry, folders *scope.Scope) bool {
	switch entry.Family {
	case tool.FileTools:
		if entry.Writes == tool.Folders {
			return len(folders.Writable()) > 0
		}
		return len(folders.Readable()) > 0
	case tool.TodoTools, tool.UserTools:
		return true
	case tool.SubagentTools:
		return len(s.Subagents) > 0
	case tool.ShellTools:
		return s.Spec.Shell.MainAgent
	case tool.FetchTools, tool.SearchTools:
		return len(s.Spec.Web.AllowedDomains) > 0
	case tool.SkillTools:
		return len(s.Texts.Skills) > 0
	case tool.SourceTools:
		return s.Folders.Sources != ""
	case tool.WikiTools:
		return s.Folders.Knowledge != ""
	case tool.MemoryTools:
		return s.Spec.Memory
	}
	return false
}

// coreTools returns the main agent's choice of the core tools: the spec's, or those that its other keys call for.
func (s *Setup) coreTools(folders *scope.Scope) (names guard.Names) {
	if s.Spec.Tools != nil {
		// The guard gives a shell to a main agent whose list names Bash, and that takes shell.mainAgent.
		names = slices.DeleteFunc(slices.Clone(guard.Names(s.Spec.Tools)), func(name string) bool { return name == tool.Bash })
		if s.Spec.Shell.MainAgent && guard.Names(s.Spec.Tools).Match(tool.Bash) {
			names = append(names, tool.Bash)
		}
		return names
	}
	for _, entry := range tool.Catalogue {
		if entry.Core && s.calledFor(entry, folders) {
			names = append(names, entry.Name)
		}
	}
	return names
}

// Wants reports whether the agent or a subagent may get a built-in tool.
func (s *Setup) Wants(entry tool.Entry) bool {
	if s.Options.NoModel && (entry.Delegates || entry.Family == tool.SearchTools) { // both are the work of a model
		return false
	}
	if !entry.Core {
		return s.calledFor(entry, s.Policy.Scope)
	}
	for _, own := range s.Policy.Subagents {
		if own.Tools.Match(entry.Name) {
			return true
		}
	}
	return s.Policy.Core.Match(entry.Name)
}

// Given returns the tools that exist for the agent or the subagent of this name.
func (s *Setup) Given(agent string, mode spec.Mode, all []*tool.Tool) []*tool.Tool {
	if agent == s.Spec.Name {
		agent = ""
	}
	return s.Policy.Given(agent, mode, all)
}
