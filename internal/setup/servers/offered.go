package servers

import (
	"maps"
	"slices"

	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/spec"
)

const (
	offeredOwner = "the client"
	offeredKind  = "the client's server "
)

// addOffered adds each server of the session's client that the user has accepted. An editor
// takes such servers from the project's settings too, so they need trust like those of .mcp.json.
func (p *Plan) addOffered() {
	c := p.config
	for _, name := range slices.Sorted(maps.Keys(c.Offered)) {
		server := c.Offered[name]
		p.Secrets = append(p.Secrets, mcpconfig.LiteralSecrets(server)...)
		p.Control = append(p.Control, c.namedFiles(server, c.sharedVariable)...)
		permissions, err := c.serverPermissions(offeredKind, map[string]spec.MCPServer{name: server})
		if err == nil {
			err = c.Ledger.Require(permissions)
		}
		if err != nil {
			p.warn("The server %s of %s is off, until you trust it at the start of a session.", name, offeredOwner)
			continue
		}
		p.addDeclared(offeredOwner, name, server, c.sharedVariable)
	}
}
