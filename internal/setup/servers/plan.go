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
)

// Plan is what servers and extensions bring to a session.
type Plan struct {
	Secrets   []redact.Secret
	Control   []string // files that servers' commands name
	Plugins   []project.Plugin
	Subagents []extension.Subagent
	Warnings  []string

	config   *Config
	planned  []planned
	taken    []claim
	writable []string // by extensions' servers
}

// claim keeps a server's name for its owner even while the server is off, since the agent's rules for it still hold.
type claim struct{ name, owner string }

// planned is a server that waits for the agent's scope, which cannot be made before the plan.
type planned struct {
	mcp.Server
	owner   string
	confine func(agent *scope.Scope, folders scope.Config) (sandbox.Confinement, error) // nil: unconfined
}

// Plan reads and checks the servers and extensions. What cannot be used is left off
// with a warning. Where names clash, what is the person's own comes before the project's.
func (c *Config) Plan() *Plan {
	p := &Plan{config: c}
	for _, name := range slices.Sorted(maps.Keys(c.Declared)) {
		p.addDeclared(name, c.Declared[name])
	}
	p.addExtensions(extension.ForAgent)
	if err := p.addProjectServers(); err != nil {
		p.warn("The project's %s is off: %v.", mcpconfig.FileName, err)
	}
	p.addExtensions(extension.ForProject)
	return p
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *Plan) addDeclared(name string, declared Declared) {
	c := p.config
	named := c.namedFiles(declared.Server, c.ownVariable)
	p.Control = append(p.Control, named...)
	server := planned{owner: "the agent"}
	server.Server = mcp.Server{Name: name, Origin: tool.Server, Tools: declared.Tools, ReadOnlyTools: declared.ReadOnlyTools}
	if declared.Sandbox {
		server.confine = func(agent *scope.Scope, _ scope.Config) (sandbox.Confinement, error) {
			return c.confineDeclared(agent, named)
		}
	}
	p.expand(server, declared.Server, c.ownVariable)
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
	powers, err := c.projectPowers(file)
	if err != nil {
		return err
	}
	if err := c.Ledger.Require(powers); err != nil {
		return err
	}
	for _, note := range file.Notes {
		p.warn("In the project's %s, %s.", mcpconfig.FileName, note)
	}
	for _, name := range file.Names() {
		server := planned{Server: mcp.Server{Name: name, Origin: tool.Server}, owner: "the project's " + mcpconfig.FileName}
		p.expand(server, file.Servers[name], c.sharedVariable)
	}
	return nil
}

func (p *Plan) expand(server planned, written mcpconfig.Server, lookup mcpconfig.Lookup) {
	expanded, secrets, err := written.Expand(lookup)
	p.Secrets = append(p.Secrets, secrets...)
	if err != nil {
		p.leaveOff(server, err)
		p.taken = append(p.taken, claim{server.Name, server.owner})
		return
	}
	p.add(server, p.config.place(expanded))
}

func (p *Plan) leaveOff(server planned, reason error) {
	p.warn("The server %s of %s is off: %v.", server.Name, server.owner, reason)
}

func (p *Plan) add(server planned, ready mcpconfig.Server) {
	if i := slices.IndexFunc(p.taken, func(other claim) bool { return mcp.Clash(other.name, server.Name) }); i >= 0 {
		p.leaveOff(server, fmt.Errorf("its name clashes with the server %s of %s", p.taken[i].name, p.taken[i].owner))
		return
	}
	p.taken = append(p.taken, claim{server.Name, server.owner})
	server.Command, server.Args, server.Env, server.Dir = ready.Command, ready.Args, ready.Env, ready.Cwd
	server.URL, server.Headers = ready.URL, ready.Headers
	p.planned = append(p.planned, server)
}

// Servers returns the servers to start, given the agent's scope and what it was made from. It may add warnings.
func (p *Plan) Servers(agent *scope.Scope, folders scope.Config) []mcp.Server {
	var servers []mcp.Server
	for _, server := range p.planned {
		server.Confinement = sandbox.Confinement{Level: sandbox.Off}
		if server.confine != nil && server.Command != "" {
			var err error
			if server.Confinement, err = server.confine(agent, folders); err != nil {
				p.leaveOff(server, err)
				continue
			}
			if level := server.Confinement.Level; level != sandbox.Full {
				p.warn("The server %s of %s cannot have the full sandbox here. %s", server.Name, server.owner, sandbox.Gaps(level))
			}
		}
		servers = append(servers, server.Server)
	}
	return servers
}
