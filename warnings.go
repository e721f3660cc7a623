package corral

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/api"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
)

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
