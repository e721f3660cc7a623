package corral

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/api"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/sandbox"
	"github.com/corral/corral/internal/suggest"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/files"
	"github.com/corral/corral/internal/tool/human"
	"github.com/corral/corral/internal/tool/knowledge"
	"github.com/corral/corral/internal/tool/memory"
	"github.com/corral/corral/internal/tool/shell"
	"github.com/corral/corral/internal/tool/skill"
	"github.com/corral/corral/internal/tool/sources"
	"github.com/corral/corral/internal/tool/subagent"
	"github.com/corral/corral/internal/tool/todo"
	"github.com/corral/corral/internal/tool/web"
)

// addBuiltinTools makes the tools that any agent of the session could be given.
func (s *Session) addBuiltinTools() {
	s.tools = append(files.Tools(), todo.Tool())
	if s.wants(tool.Agent) {
		s.tools = append(s.tools, subagent.Tool(s.subagentKinds(), s.runSubagent))
	}
	if s.wants(tool.Bash) {
		s.addShell()
	}
	if s.wants(tool.WebFetch) {
		s.tools = append(s.tools, web.Fetch(s.policy.Web))
	}
	if s.spec.Web.Search && !s.endpoint.OnlySubscription() {
		s.tools = append(s.tools, web.Search(s.policy.Web, s.search))
	}
	if s.wants(tool.Skill) {
		s.tools = append(s.tools, skill.Tool(s.texts.Skills))
	}
	if s.folders.Sources != "" {
		s.addSources()
	}
	if s.folders.Knowledge != "" {
		s.tools = append(s.tools, knowledge.New(s.folders.Knowledge).Tools()...)
	}
	if s.spec.Memory {
		s.tools = append(s.tools, memory.Open(s.agentDir()).Tools()...)
	}
	if s.declaredMode() != Autonomous {
		s.tools = append(s.tools, human.Tools(human.Planner{
			Planning: func() bool { return s.Mode() == Plan },
			Accept:   s.dispatcher.LeavePlan,
		})...)
	}
}

func (s *Session) addShell() {
	config := shell.Config{
		Level: s.sandboxLevel(), Scope: s.policy.Scope, Hosts: s.policy.ShellHosts,
		ToolchainDirs: s.paths(s.spec.Shell.ToolchainDirs), Project: s.project, StateDir: s.agentDir(),
	}
	for _, name := range s.spec.Shell.Env {
		if value, set := s.lookup(name); set {
			config.Env = append(config.Env, name+"="+value)
		} else {
			s.warnings = append(s.warnings, fmt.Sprintf("shell.env names %s, which is not set.", name))
		}
	}
	commands := shell.New(config)
	s.tools, s.closers = append(s.tools, commands.Tool()), append(s.closers, commands.Close)
}

func (w *workspace) sandboxLevel() sandbox.Level {
	return sandbox.Level(cmp.Or(w.spec.Sandbox, SandboxFull))
}

func (s *Session) addSources() {
	originals, files := sources.New(s.folders.Sources, s.policy.Web), s.policy.Scope
	s.tools = append(s.tools, slices.DeleteFunc(originals.Tools(), func(t *tool.Tool) bool {
		return t.Name == downloadTool && s.policy.Web.Empty()
	})...)
	s.dispatcher.Downloaded = func(paths []string) string {
		if len(paths) == 0 && originals.AnyDownloaded(files) {
			return s.folders.Sources
		}
		if i := slices.IndexFunc(paths, func(path string) bool { return originals.Downloaded(files, path) }); i >= 0 {
			return paths[i]
		}
		return ""
	}
}

// search is a request to the model like any other, and counts as one. The CLI has no search
// that could be guarded, so the api engine makes it whichever engine runs.
func (s *Session) search(ctx context.Context, query engine.Query) (engine.Found, error) {
	searcher, err := api.New(s.endpoint)
	if err != nil {
		return engine.Found{}, err
	}
	if err := s.dispatcher.BeginTurn(); err != nil {
		return engine.Found{}, err
	}
	query.Model = s.Model()
	found, err := searcher.Search(ctx, query)
	s.dispatcher.Spend(found.Usage)
	return found, err
}

func (s *setup) subagentKinds() []subagent.Kind {
	var kinds []subagent.Kind
	for _, name := range s.policy.Subagents {
		kinds = append(kinds, subagent.Kind{Name: name, Description: s.subagents[name].Description, Tools: s.subagents[name].Tools})
	}
	return kinds
}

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
	for _, subagent := range s.subagents {
		if guard.Names(subagent.Tools).Match(name) {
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

// toolWarnings points out what the spec says of tools to no effect.
func (s *Session) toolWarnings() (warnings []string) {
	all := s.allTools()
	for key, entries := range s.spec.toolLists() {
		for _, entry := range entries {
			if why := idleEntry(key, entry, all); why != "" {
				warnings = append(warnings, s.places.Errorf(key, entry, "%s", why).Error())
			}
		}
	}
	if s.spec.Web.Search && s.endpoint.OnlySubscription() {
		warnings = append(warnings, "WebSearch cannot use CLAUDE_CODE_OAUTH_TOKEN, and is left out. Set ANTHROPIC_API_KEY for it.")
	} else if s.spec.Web.Search && !api.IsClaude(s.Model()) {
		warnings = append(warnings, "WebSearch uses the search of Anthropic's API, which the server of "+s.Model()+" may not have.")
	}
	if s.wants(tool.Bash) && !s.policy.FullSandbox {
		warnings = append(warnings, sandbox.Gaps(s.sandboxLevel()))
	}
	return warnings
}

func idleEntry(key, entry string, all []*tool.Tool) string {
	exists, grants := slices.ContainsFunc(all, guard.Names{entry}.Covers), key == "tools" || strings.HasPrefix(key, "subagents.")
	switch {
	case key == "tools" && entry == tool.Bash:
		return "the main agent never gets Bash; list it under a subagent's tools"
	case key != "tools" && grants && entry == tool.Agent:
		return "a subagent never gets Agent; remove it"
	case exists:
		return ""
	case strings.HasPrefix(entry, guard.ServerPrefix):
		if nearest := suggest.Nearest(entry, tool.NamesOf(all)); nearest != "" {
			return fmt.Sprintf("%q matches no tool of a running server; did you mean %q?", entry, nearest)
		}
		return fmt.Sprintf("%q matches no tool of a running server", entry)
	case grants:
		return fmt.Sprintf("%q does not exist for this agent: it comes with a key or a mode that is not set", entry)
	}
	return ""
}
