package wiring

import (
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp"
	"github.com/corral/corral/spec"
	"github.com/corral/corral/types"
)

// Reach returns the reach of the agent, and then of each subagent.
func (s *Setup) Reach() (all []types.Reach) {
	tools := s.NewTools(Runtime{}).All
	for _, agent := range slices.Concat([]string{s.Spec.Name}, s.Policy.SubagentNames()) {
		given := s.Given(agent, s.firstMode(), tools)
		reach := types.Reach{Agent: agent, Tools: tool.NamesOf(given)}
		for _, t := range given {
			reach.Read = union(reach.Read, s.foldersOf(t.Reads, s.Policy.Scope.Readable))
			reach.Write = union(reach.Write, s.foldersOf(t.Writes, s.Policy.Scope.Writable))
			if t.Reads == tool.Web {
				reach.Hosts = union(reach.Hosts, s.Spec.Web.AllowedDomains)
			}
			if t.Shell {
				reach.Shell, reach.Hosts = s.Sandbox(), union(reach.Hosts, s.Spec.Shell.AllowedHosts)
				reach.Hosts = union(reach.Hosts, s.Policy.HTTP.InWords())
			}
		}
		for _, server := range s.Servers {
			if s.mayUse(agent, server) {
				reach.Servers = append(reach.Servers, server.Name)
			}
		}
		reach.AllowedCalls = s.allowedCallsOf(reach)
		all = append(all, reach)
	}
	return all
}

// allowedCallsOf returns the entries that may match one of an agent's tools.
func (s *Setup) allowedCallsOf(reach types.Reach) map[string]spec.Arguments {
	entries := s.Spec.Clone().AllowedCalls
	maps.DeleteFunc(entries, func(entry string, _ spec.Arguments) bool {
		ofServer := func(server string) bool { return guard.MayMatchServer(entry, server) }
		return !slices.ContainsFunc(reach.Tools, guard.Names{entry}.Match) && !slices.ContainsFunc(reach.Servers, ofServer)
	})
	return entries
}

// foldersOf returns the real paths of an area's folders.
func (s *Setup) foldersOf(area tool.Area, granted func() []string) []string {
	var folder string
	switch area {
	case tool.Folders:
		return granted()
	case tool.Sources:
		folder = s.Folders.Sources
	case tool.Wiki:
		folder = s.Folders.Knowledge
	default:
		return nil
	}
	if actual, err := realpath.Resolve(folder); err == nil {
		folder = actual
	}
	return []string{folder}
}

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// mayUse reports whether an agent would be given any tool of a server's, be it one that
// it lists or any at all.
func (s *Setup) mayUse(agent string, server mcp.Server) bool {
	prefix := guard.ServerPrefix + server.Name + "__"
	candidates := []*tool.Tool{{Name: prefix + "*"}}
	for _, entry := range slices.Concat(s.Subagents[agent].Tools, s.Subagents[agent].Requested) {
		if strings.HasPrefix(entry, prefix) {
			candidates = append(candidates, &tool.Tool{Name: entry})
		}
	}
	return len(s.Given(agent, s.firstMode(), candidates)) > 0
}
