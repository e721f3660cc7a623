package setup

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// toolLists yields every list of tool names in the spec, with its key.
func toolLists(s *spec.Spec) iter.Seq2[string, []string] {
	lists := map[string][]string{
		"tools": s.Tools, "allowedTools": s.AllowedTools, "askTools": s.AskTools,
		"disallowedTools": s.DisallowedTools, "untrusted.tools": s.Untrusted.Tools,
	}
	for name, subagent := range s.Subagents {
		lists["subagents."+name+".tools"] = subagent.Tools
		lists["subagents."+name+".extraTools"] = subagent.ExtraTools
	}
	return func(yield func(string, []string) bool) {
		for _, key := range slices.Sorted(maps.Keys(lists)) {
			if !yield(key, lists[key]) {
				return
			}
		}
	}
}

func (v *validator) toolNames(s *spec.Spec, hostTools []*tool.Tool) {
	var known []string
	for _, entry := range tool.Catalogue {
		known = append(known, entry.Name)
	}
	for _, hostTool := range hostTools {
		if err := checkHostName(hostTool.Name, known); err != nil {
			v.faults = append(v.faults, err)
			continue
		}
		known = append(known, hostTool.Name)
	}
	for key, entries := range toolLists(s) {
		v.each(key, entries, func(entry string) error { return checkToolEntry(entry, known) })
	}
	v.allowedCalls(s, known)
}

func checkHostName(name string, taken []string) error {
	if slices.ContainsFunc(taken, guard.Names{name}.Match) || strings.HasPrefix(name, guard.ServerPrefix) {
		return fmt.Errorf("the tool name %s is taken; choose another", name)
	}
	if err := home.CheckName(name); err != nil {
		return fmt.Errorf("a tool's name: %w", err)
	}
	return nil
}

// checkToolEntry accepts any tool of a server: those are known only once it has started.
func checkToolEntry(entry string, known []string) error {
	fixed, _, pattern := strings.Cut(entry, "*")
	switch {
	case strings.Contains(entry, "("):
		return fmt.Errorf("%q: a rule names a whole tool; limit what it touches with deniedPaths, web and shell", entry)
	case strings.ContainsAny(entry, ", "):
		return fmt.Errorf("%q is not one tool's name; give each an entry of its own", entry)
	case entry == "" || entry == guard.ServerPrefix:
		return errors.New("an entry names no tool; fill it in or remove it")
	case slices.Contains(known, entry), strings.HasPrefix(entry, guard.ServerPrefix):
		return nil
	case pattern && (strings.HasPrefix(guard.ServerPrefix, fixed) || slices.ContainsFunc(known, guard.Names{entry}.Match)): //nolint:gocritic // mc* starts the prefix
		return nil
	case strings.HasPrefix(strings.ToLower(entry), "mcp"):
		return fmt.Errorf("unknown tool %q; a server's tools are named mcp__server__tool", entry)
	}
	return fmt.Errorf("unknown tool %q; %s", entry, suggest.Hint(entry, known))
}
