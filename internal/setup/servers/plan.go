package servers

import (
	"fmt"
	"maps"
	"slices"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp"
	"github.com/corral/corral/spec"
)

// AgentOwner is the Owner of a server that the agent file declares.
const AgentOwner = "the agent"

// Plan is what servers and extensions bring to a session.
type Plan struct {
	Secrets  []redact.Secret
	Control  []string // files that servers' commands name
	Plugins  []project.Plugin
	Warnings []string

	config  *Config
	planned []planned
	// taken keeps a name for its owner even while the server is off, since the agent's rules for it still hold.
	taken    []extension.Claim
	writable []string // by extensions' servers
}

// planned is a server that waits for the agent's scope, which cannot be made before the plan.
type planned struct {
	mcp.Server
	confine func(server *mcp.Server, agent *scope.Scope, folders scope.Config) error // nil: unconfined
}

// Plan reads and checks the servers and extensions. What cannot be used is left off
// with a warning. Where names clash, what is the user's own comes before the project's.
func (c *Config) Plan() *Plan {
	p := &Plan{config: c}
	for _, name := range slices.Sorted(maps.Keys(c.Declared)) {
		p.Control = append(p.Control, c.namedFiles(c.Declared[name], c.ownVariable)...)
		p.addDeclared(AgentOwner, name, c.Declared[name], c.ownVariable)
	}
	p.addExtensions(extension.ForAgent)
	if err := p.addProjectServers(); err != nil {
		p.warn("The project's %s is off: %v.", mcpconfig.FileName, err)
	}
	p.addExtensions(extension.ForProject)
	p.addOffered()
	return p
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *Plan) addProjectServers() error {
	c := p.config
	file, err := c.projectServers()
	if err != nil {
		return err
	}
	for _, name := range file.Names() {
		p.Control = append(p.Control, c.namedFiles(file.Servers[name], c.sharedVariable)...)
	}
	permissions, err := c.projectPermissions(file)
	if err != nil {
		return err
	}
	if err := c.Ledger.Require(permissions); err != nil {
		return err
	}
	for _, note := range file.Notes {
		p.warn("In the project's %s, %s.", mcpconfig.FileName, note)
	}
	for _, name := range file.Names() {
		p.addDeclared("the project's "+mcpconfig.FileName, name, file.Servers[name], c.sharedVariable)
	}
	return nil
}

// addDeclared adds a server of the agent file or of the project's .mcp.json.
func (p *Plan) addDeclared(owner, name string, written spec.MCPServer, lookup mcpconfig.Lookup) {
	c := p.config
	expanded, secrets, err := mcpconfig.Expand(written, lookup)
	p.Secrets = append(p.Secrets, secrets...)
	server := planned{Server: mcp.Server{MCPServer: c.withPaths(expanded), Name: name, Origin: tool.Server, Owner: owner}}
	if err != nil {
		p.leaveOff(server, err)
		p.taken = append(p.taken, extension.Claim{Name: name, Owner: owner})
		return
	}
	if written.Sandbox {
		server.confine = func(server *mcp.Server, agent *scope.Scope, _ scope.Config) error {
			return c.confineDeclared(server, agent, c.namedFiles(written, lookup))
		}
	}
	p.add(server, mcpconfig.Identity(written))
}

func (p *Plan) leaveOff(server planned, reason error) {
	p.warn("The server %s of %s is off: %v.", server.Name, server.Owner, reason)
}

// add plans a server unless its name is taken. If it is taken by the very same server, that one serves for both.
func (p *Plan) add(server planned, identity string) {
	claim := extension.Claim{Name: server.Name, Owner: server.Owner, Identity: identity}
	i := slices.IndexFunc(p.taken, func(other extension.Claim) bool { return mcp.Clash(other.Name, claim.Name) })
	switch {
	case i < 0:
		server.AgentDir = p.config.AgentDir
		p.taken, p.planned = append(p.taken, claim), append(p.planned, server)
	case !claim.Shares(p.taken[i]):
		p.leaveOff(server, fmt.Errorf("its name clashes with the server %s of %s; rename one (an extension's with `corral extension config --rename-server`)",
			p.taken[i].Name, p.taken[i].Owner))
	}
}

// Servers returns the servers to start, given the agent's scope and what it was made from. It may add warnings.
func (p *Plan) Servers(agent *scope.Scope, folders scope.Config) []mcp.Server {
	var servers []mcp.Server
	for _, server := range p.planned {
		server.Confinement = sandbox.Confinement{Level: sandbox.Off}
		if server.confine != nil && server.Command != "" {
			if err := server.confine(&server.Server, agent, folders); err != nil {
				p.leaveOff(server, err)
				continue
			}
			if level := server.Confinement.Level; level != sandbox.Full {
				p.warn("The server %s of %s cannot have the full sandbox here. %s", server.Name, server.Owner, sandbox.Gaps(level))
			}
			if server.Confinement.Level == sandbox.Off {
				server.SandboxAdvice = ""
			}
		}
		servers = append(servers, server.Server)
	}
	return servers
}
