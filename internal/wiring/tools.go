package wiring

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/sandbox"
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

	Shell   *shell.Shell // nil if no agent has Bash
	sources *sources.Sources
	wiki    *knowledge.Wiki
}

// Sweep removes what the commands of killed sessions left, and what the shell kept for deleted runs.
func (t Tools) Sweep(isDeleted func(run string) bool) {
	if t.Shell != nil {
		t.Shell.Sweep(isDeleted)
	}
}

// Warnings tell the user what commands will lack.
func (t Tools) Warnings() []string {
	if t.Shell == nil {
		return nil
	}
	return t.Shell.Warnings()
}

// Close removes what the session's commands left.
func (t Tools) Close() error {
	if t.Shell == nil {
		return nil
	}
	return t.Shell.Close()
}

// NewTools makes a session's built-in tools, and adds the host's.
func (s *Setup) NewTools(runtime Runtime) (tools Tools) {
	var made []tool.Family
	for _, entry := range tool.Catalogue {
		if !slices.Contains(made, entry.Family) && s.Wants(entry) {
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
		tools.Shell = s.newShell()
		if !s.Options.Unconfined { // another program's file tools would not leave the denied files out
			tools.Shell.ShowToolchains()
		}
		return tools.Shell.Tools()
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
		tools.wiki = knowledge.New(s.Folders.Knowledge)
		return tools.wiki.Tools()
	case tool.MemoryTools:
		return memory.Open(s.AgentDir()).Tools()
	case tool.UserTools:
		planning := func() bool { return runtime.Meter.Mode() == spec.Plan }
		return human.Tools(human.Planner{Planning: planning, Accept: runtime.Meter.LeavePlan})
	}
	return nil
}

func (s *Setup) newShell() *shell.Shell {
	config := shell.Config{
		Level: sandbox.Level(s.Sandbox()), Scope: s.Policy.Scope, Hosts: s.Policy.ShellHosts, HTTP: s.Gateway,
		ToolchainDirs: s.Paths(s.Spec.Shell.ToolchainDirs), Project: s.Project, StateDir: s.AgentDir(), Hosted: s.Options.Tenant != "",
	}
	if s.Spec.Shell.MainAgent {
		config.MainAgent = s.Spec.Name
	}
	for _, name := range s.Spec.Shell.Env {
		if value, set := s.Variables.Lookup(name); set {
			config.Env = append(config.Env, name+"="+value)
		}
		if _, fromFile := s.Variables.Values[name]; fromFile {
			config.PassesEnvFile = true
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

// NewDispatcher makes the path that a session's calls take. It has nobody to ask until its Asker is given a Desk.
func (s *Setup) NewDispatcher(meter *dispatch.Meter, journal *dispatch.Journal, tools Tools) *dispatch.Dispatcher {
	d := &dispatch.Dispatcher{Tenant: s.Tenant, Policy: s.Policy, Hooks: s.Host.Hooks, Meter: meter, Journal: journal}
	d.Asker = &dispatch.Asker{Journal: journal, Meter: meter}
	if s.HasHome() {
		d.CacheDir = filepath.Join(s.Home, "cache")
	}
	if tools.sources != nil {
		d.Marks = append(d.Marks, func(files []string) (guard.Mark, error) {
			download := tools.sources.FirstDownloaded(s.Policy.Scope, files)
			return guard.Mark{Path: download, Downloaded: download != ""}, nil
		})
	}
	if tools.wiki != nil {
		d.Marks = append(d.Marks, func(files []string) (guard.Mark, error) {
			page, err := tools.wiki.FirstUntrusted(s.Policy.Scope, s.Policy.Secrets, files)
			return guard.Mark{Path: page}, err
		})
	}
	return d
}
