package cli

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/setup/servers"
	"github.com/corral/corral/spec"
)

// checkServerNames refuses a name that the agent or another extension has for a different server.
// The project's .mcp.json may be a stranger's, so a clash with it is only a warning.
func (x *extensions) checkServerNames(installed extension.Extension, plugin *extension.Plugin) error {
	agent, err := x.locate()
	if err != nil {
		return err
	}
	file, _ := mcpconfig.Read(filepath.Join(agent.Project, mcpconfig.FileName)) // if it cannot be read, it has no servers
	if _, err := installed.CheckServers(plugin, claims(file.Servers, "the project's "+mcpconfig.FileName)); err != nil {
		x.warn(err.Error())
	}
	taken, err := installed.OtherClaims()
	if err != nil {
		return err
	}
	shared, err := installed.CheckServers(plugin, append(claims(agent.Spec.MCPServers, servers.AgentOwner), taken...))
	for _, claim := range shared {
		x.say("It shares the server %s with %s.", claim.Name, claim.Owner)
	}
	return err
}

func claims(declared map[string]spec.MCPServer, owner string) (all []extension.Claim) {
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		all = append(all, extension.Claim{Name: name, Owner: owner, Identity: mcpconfig.Identity(declared[name])})
	}
	return all
}
