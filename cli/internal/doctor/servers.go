package doctor

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/spec"
)

// server is one of the agent file's or of the project's .mcp.json.
type server struct {
	spec.MCPServer
	name, place string
}

func (s server) fullName(tool string) string { return guard.ServerPrefix + s.name + "__" + tool }

func (e *exam) readServers() (servers []server) {
	for _, name := range slices.Sorted(maps.Keys(e.Spec.MCPServers)) {
		servers = append(servers, server{e.Spec.MCPServers[name], name, e.at("mcpServers."+name, "")})
	}
	if !e.ReadsProject() {
		return servers
	}
	config, _ := mcpconfig.Read(filepath.Join(e.Project, mcpconfig.FileName)) // one that cannot be read starts nothing
	for _, name := range config.Names() {
		servers = append(servers, server{config.Servers[name], name, mcpconfig.FileName})
	}
	return servers
}

// narrowServers leaves extensions alone, since their tools ask unless they only read.
func (e *exam) narrowServers(context.Context) {
	for _, server := range e.servers {
		if server.Tools == nil && !slices.ContainsFunc(e.restraints(), func(entry string) bool { return guard.MayMatchServer(entry, server.name) }) {
			fix := fmt.Sprintf("List the tools that the work needs under the server's tools, or put the others (%s) in disallowedTools or askTools.", server.fullName("..."))
			e.report(Problem, server.place, fix, "Every tool of the server %s is approved, those that it adds later too.", server.name)
		}
	}
}
