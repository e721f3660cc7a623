package corral

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/api"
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
	s.tools = append(s.tools, originals.Tools()...)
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
