package setup

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/files"
	"github.com/corral/corral/internal/tool/human"
	"github.com/corral/corral/internal/tool/knowledge"
	"github.com/corral/corral/internal/tool/mcp"
	"github.com/corral/corral/internal/tool/memory"
	"github.com/corral/corral/internal/tool/shell"
	"github.com/corral/corral/internal/tool/skill"
	"github.com/corral/corral/internal/tool/sources"
	"github.com/corral/corral/internal/tool/subagent"
	"github.com/corral/corral/internal/tool/todo"
	"github.com/corral/corral/internal/tool/web"
	"github.com/corral/corral/spec"
)

// Runtime is what some tools need of a running session. Tools that are never run need none of it.
type Runtime struct {
	Meter       *dispatch.Meter
	RunSubagent subagent.Runner
	Search      func(context.Context, engine.Query) (engine.Found, error)
}

// Tools are those that any agent of a session could be given, but for the servers'.
type Tools struct {
	All []*tool.Tool

	shell   *shell.Shell
	sources *sources.Sources
}

// Sweep removes what the commands of killed sessions left.
func (t Tools) Sweep() {
	if t.shell != nil {
		t.shell.Sweep()
	}
}

// Close removes what the session's commands left.
func (t Tools) Close() error {
	if t.shell == nil {
		return nil
	}
	return t.shell.Close()
}

// calledFor reports whether the spec's other keys call for a built-in tool.
func (s *Setup) calledFor(entry tool.Entry, folders *scope.Scope) bool {
	switch entry.Family {
	case tool.FileTools:
		if entry.Writes == tool.Folders {
			return len(folders.Writable()) > 0
		}
		return len(folders.Readable()) > 0
	case tool.TodoTools, tool.PersonTools:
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

// wants reports whether the agent or a subagent may get a built-in tool.
func (s *Setup) wants(entry tool.Entry) bool {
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

// NewTools makes a session's built-in tools, and adds the host's.
func (s *Setup) NewTools(runtime Runtime) (tools Tools) {
	var made []tool.Family
	for _, entry := range tool.Catalogue {
		if !slices.Contains(made, entry.Family) && s.wants(entry) {
			made = append(made, entry.Family)
			family := s.newFamily(entry.Family, runtime, &tools)
			tools.All = append(tools.All, family...)
		}
	}
	tools.All = append(tools.All, s.Host.Tools...)
	return tools
}

func (s *Setup) newFamily(family tool.Family, runtime Runtime, tools *Tools) []*tool.Tool {
	switch family {
	case tool.FileTools:
		return files.Tools()
	case tool.TodoTools:
		return []*tool.Tool{todo.Tool()}
	case tool.SubagentTools:
		return []*tool.Tool{subagent.Tool(s.subagentKinds(), runtime.RunSubagent)}
	case tool.ShellTools:
		tools.shell = s.newShell()
		return []*tool.Tool{tools.shell.Tool()}
	case tool.FetchTools:
		return []*tool.Tool{web.Fetch(s.Policy.Web)}
	case tool.SearchTools:
		if _, err := s.Engine.NewSearch(); s.Spec.Web.Search && err == nil {
			return []*tool.Tool{web.Search(s.Policy.Web, runtime.Search)}
		}
	case tool.SkillTools:
		return []*tool.Tool{skill.Tool(s.Texts.Skills)}
	case tool.SourceTools:
		tools.sources = sources.New(s.Folders.Sources, s.Policy.Web)
		return tools.sources.Tools()
	case tool.WikiTools:
		return knowledge.New(s.Folders.Knowledge).Tools()
	case tool.MemoryTools:
		return memory.Open(s.AgentDir()).Tools()
	case tool.PersonTools:
		planning := func() bool { return runtime.Meter.Mode() == spec.Plan }
		return human.Tools(human.Planner{Planning: planning, Accept: runtime.Meter.LeavePlan})
	}
	return nil
}

func (s *Setup) newShell() *shell.Shell {
	config := shell.Config{
		Level: sandbox.Level(s.Sandbox()), Scope: s.Policy.Scope, Hosts: s.Policy.ShellHosts, HTTP: s.Gateway,
		ToolchainDirs: s.paths(s.Spec.Shell.ToolchainDirs), Project: s.Project, StateDir: s.AgentDir(),
	}
	if s.Spec.Shell.MainAgent {
		config.MainAgent = s.Spec.Name
	}
	for _, name := range s.Spec.Shell.Env {
		if value, set := s.Variables.Lookup(name); set {
			config.Env = append(config.Env, name+"="+value)
		}
	}
	return shell.New(config)
}

// GuardedServers returns the servers to start. The hosts and requests of a server in the full sandbox go
// to the guard, as a command's do. An extension keeps to its own hosts, and gets nothing of shell.http.
func (s *Setup) GuardedServers(d *dispatch.Dispatcher) []mcp.Server {
	guarded := slices.Clone(s.Servers)
	for i, server := range guarded {
		confinement, name := &guarded[i].Confinement, guard.ServerPrefix+server.Name
		if confinement.Level == sandbox.Full && !confinement.Foreign {
			confinement.HTTP, confinement.JudgeRequest = s.Gateway, d.RequestJudge(name)
		}
		if confinement.Hosts.Empty() && confinement.HTTP == nil {
			continue // it has no proxy
		}
		confinement.AllowHost = func(connection netrule.Connection) bool {
			if !connection.Listed && connection.Refusal == "" {
				connection.Refusal = connection.Address + " is not among the server's hosts"
			}
			return d.Authorize(context.Background(), name, new(guard.Host(connection))) == nil
		}
	}
	return guarded
}

func (s *Setup) subagentKinds() (kinds []subagent.Kind) {
	for _, name := range s.Policy.SubagentNames() {
		kinds = append(kinds, subagent.Kind{Name: name, Description: s.Subagents[name].Description, Tools: s.Subagents[name].ToolsInWords()})
	}
	return kinds
}

// Given returns the tools that exist for the agent or the subagent of this name.
func (s *Setup) Given(agent string, mode spec.Mode, all []*tool.Tool) []*tool.Tool {
	if agent == s.Spec.Name {
		agent = ""
	}
	return s.Policy.Given(agent, mode, all)
}

// NewDispatcher makes the path that a session's calls take. It has nobody to ask until it is given a Desk.
func (s *Setup) NewDispatcher(meter *dispatch.Meter, journal *dispatch.Journal, tools Tools) *dispatch.Dispatcher {
	d := &dispatch.Dispatcher{Tenant: s.Tenant, Policy: s.Policy, Hooks: s.Host.Hooks, Watchers: s.Host.Watchers, Meter: meter, Journal: journal}
	if s.homeErr == nil {
		d.CacheDir = filepath.Join(s.Home, "cache")
	}
	if originals, folders := tools.sources, s.Policy.Scope; originals != nil {
		d.Downloaded = func(paths []string) string {
			if len(paths) == 0 && originals.AnyDownloaded(folders) {
				return s.Folders.Sources
			}
			if i := slices.IndexFunc(paths, func(path string) bool { return originals.Downloaded(folders, path) }); i >= 0 {
				return paths[i]
			}
			return ""
		}
	}
	return d
}
