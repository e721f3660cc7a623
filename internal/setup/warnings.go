package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup/variables"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// ToolWarnings returns a warning for each of the spec's entries about tools that has no effect, given all of the
// session's tools.
func (s *Setup) ToolWarnings(all []*tool.Tool) (warnings []string) {
	for key, entries := range toolLists(s.Spec) {
		for _, entry := range entries {
			if key == "tools" && s.Spec.Shell.MainAgent && tool.Lookup(entry).Shell {
				continue
			}
			if why := idleEntry(key, entry, all); why != "" {
				warnings = append(warnings, s.Lines.Errorf(key, entry, "%s", why).Error())
			}
		}
	}
	return slices.Concat(warnings, s.callWarnings(all), s.searchWarnings())
}

func (s *Setup) shellWarnings() (warnings []string) {
	if s.Spec.Shell.MainAgent && !s.Policy.Core.Match(tool.Bash) {
		warnings = append(warnings, "shell.mainAgent has no effect, since the list under tools leaves Bash out; add Bash to that list.")
	}
	if !s.Wants(tool.Lookup(tool.Bash)) {
		return warnings
	}
	for _, name := range s.Spec.Shell.Env {
		if _, set := s.Variables.Lookup(name); !set {
			warnings = append(warnings, fmt.Sprintf("shell.env names %s, which %s.", name, variables.Missing(name)))
		}
	}
	if s.Sandbox() != spec.SandboxFull {
		warnings = append(warnings, sandbox.Gaps(sandbox.Level(s.Sandbox())))
	}
	return warnings
}

func idleEntry(key, entry string, all []*tool.Tool) string {
	exists := slices.ContainsFunc(all, guard.Names{entry}.Covers)
	grants := key == "tools" || strings.HasPrefix(key, "subagents.")
	switch {
	case key == "tools" && tool.Lookup(entry).Shell:
		return "the main agent gets Bash only with shell.mainAgent: set that to true, or list Bash under a subagent's tools"
	case key != "tools" && grants && tool.Lookup(entry).Delegates:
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
