package corral

import (
	"slices"
	"strings"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp"
)

// Reach is what the agent or one subagent can get at. Folders are real paths, and
// denied paths inside them stay denied.
type Reach struct {
	Agent string `json:"agent"`
	// Tools leaves out those of servers, which are known only once they have started.
	Tools []string `json:"tools"`
	// Servers are those whose tools it may be given.
	Servers []string `json:"servers,omitempty"`
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	// Shell is the sandbox in which it runs commands, or "" if it runs none.
	Shell Sandbox `json:"shell,omitempty"`
	// Hosts are those that it may fetch from, or that its commands may call.
	Hosts []string `json:"hosts,omitempty"`
}

// Reach returns what the agent, and then each subagent, can read, write, run and reach.
// Like Check, it runs nothing.
func (a *Agent) Reach(options CheckOptions) ([]Reach, error) {
	s, err := a.suppose(options)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	servers := s.added.Servers(s.policy.Scope, s.folders)
	var all []Reach
	for _, agent := range slices.Concat([]string{s.spec.Name}, s.policy.Subagents) {
		reach := s.reachOf(agent)
		for _, server := range servers {
			if s.mayUse(agent, server) {
				reach.Servers = append(reach.Servers, server.Name)
			}
		}
		all = append(all, reach)
	}
	return all, nil
}

func (s *Session) reachOf(agent string) Reach {
	reach := Reach{Agent: agent, Tools: tool.NamesOf(s.given(agent, s.tools))}
	has := func(names ...string) bool { return slices.ContainsFunc(reach.Tools, guard.Names(names).Match) }
	switch {
	case has(tool.Read, tool.Glob, tool.Grep, tool.Edit, tool.Bash, "extract_text"):
		reach.Read = slices.Clone(s.policy.Scope.Readable())
	case has("list_sources"):
		reach.Read = []string{s.folders.Sources}
	}
	if has(tool.Write, tool.Edit, tool.Bash) {
		reach.Write = slices.Clone(s.policy.Scope.Writable())
	}
	if has(tool.WebFetch, tool.WebSearch, downloadTool) {
		reach.Hosts = slices.Clone(s.spec.Web.AllowedDomains)
	}
	if has(tool.Bash) {
		reach.Shell, reach.Hosts = Sandbox(s.sandboxLevel()), append(reach.Hosts, s.spec.Shell.AllowedHosts...)
	}
	return reach
}

// mayUse reports whether an agent would be given any tool of a server's, be it one that
// it lists or any at all.
func (s *Session) mayUse(agent string, server mcp.Server) bool {
	prefix := guard.ServerPrefix + server.Name + "__"
	candidates := []*tool.Tool{{Name: prefix + "*"}}
	for _, entry := range s.subagents[agent].Tools {
		if strings.HasPrefix(entry, prefix) {
			candidates = append(candidates, &tool.Tool{Name: entry})
		}
	}
	return len(s.given(agent, candidates)) > 0
}
