package setup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/spec"
)

// amends reports whether an entry of subagents adds to one that a file defines, and is no definition itself.
func amends(name string, entry spec.Subagent) bool {
	return len(entry.ExtraTools) > 0 || strings.Contains(name, ":")
}

// gatherSubagents joins those of the project's and the extensions' files with the spec's entries.
func (s *Setup) gatherSubagents() {
	s.Subagents = map[string]project.Subagent{}
	if s.Options.NoModel {
		return
	}
	for _, found := range s.Texts.Subagents {
		_, named := s.Spec.Subagents[found.Name]
		switch {
		case strings.EqualFold(found.Name, s.Spec.Name):
			s.Warnings = append(s.Warnings, fmt.Sprintf("The project's subagent %s is left out: the agent has that name too.", found.Name))
		case s.Options.Unconfined && !named: // the other program would obey the rest of its file, such as hooks
		default:
			s.Subagents[found.Name] = found
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Spec.Subagents)) {
		entry := s.Spec.Subagents[name]
		found, exists := s.Subagents[name]
		switch {
		case !amends(name, entry):
			s.Subagents[name] = project.Subagent{Name: name, Subagent: entry}
		case exists:
			found.Tools, found.Model, found.MaxTurns = entry.ExtraTools, entry.Model, cmp.Or(entry.MaxTurns, found.MaxTurns)
			s.Subagents[name] = found
		default: // its extension may only be off
			hint := suggest.Hint(name, slices.Sorted(maps.Keys(s.Subagents)))
			s.Warnings = append(s.Warnings, s.Lines.Errorf("subagents."+name, "", "no extension or .claude/agents has the subagent %s; %.300s", name, hint).Error())
		}
	}
}
