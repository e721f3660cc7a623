package servers

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/spec"
)

// AgentPowers returns what a found agent file asks for with its servers, and with its name alone.
func (c *Config) AgentPowers() ([]trust.Power, error) {
	powers, err := c.serverPowers("the server ", c.Declared)
	own, _ := c.Extensions.List(extension.ForAgent) // a lock that cannot be read starts nothing, and Plan warns of it
	for _, installed := range own {
		if !installed.Disabled {
			powers = append(powers, installed.Power())
		}
	}
	return powers, err
}

// OptionalPowers returns what the parts that can be left off ask for, and a warning for each that cannot be understood.
func (c *Config) OptionalPowers() (powers []trust.Power, warnings []string) {
	add := func(more []trust.Power, err error) {
		if powers = append(powers, more...); err != nil {
			warnings = append(warnings, printable.Line(err.Error()))
		}
	}
	file, err := c.projectServers()
	add(nil, err)
	add(c.projectPowers(file))
	add(c.serverPowers(offeredKind, c.Offered))
	for _, of := range []extension.Scope{extension.ForAgent, extension.ForProject} {
		list, err := c.Extensions.List(of)
		add(nil, err)
		for _, installed := range list {
			add(installed.Needs())
		}
	}
	return powers, warnings
}

func (c *Config) projectPowers(file mcpconfig.Config) ([]trust.Power, error) {
	powers, err := c.serverPowers(mcpconfig.FileName+"'s server ", file.Servers)
	if err != nil || len(powers) == 0 {
		return nil, err
	}
	// A link could pass off the person's own servers, with their keys, as the folder's.
	link, err := c.Ledger.Project.Link("take its servers from", c.Path(mcpconfig.FileName))
	return append(link, powers...), err
}

// serverPowers returns the powers to start each server, and to give it the project's files that it names.
func (c *Config) serverPowers(kind string, servers map[string]spec.MCPServer) ([]trust.Power, error) {
	// A session's own variables are unknown to `corral trust`, which could never accept a file that they name.
	anySession := *c
	anySession.Lookup = os.LookupEnv
	var powers []trust.Power
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		title, server := kind+name, servers[name]
		files, err := c.Ledger.Project.Files(title, c.namedFiles(server, anySession.ownVariable))
		if err != nil {
			return nil, err
		}
		powers = append(append(powers, serverPower(title, server)), files...)
	}
	return powers, nil
}

// serverPower hashes the declaration's JSON. The hash is stored, so its keys must keep their order.
func serverPower(title string, server spec.MCPServer) trust.Power {
	text := mcpconfig.Describe(server) + ", as " + title
	if server.Command != "" && !server.Sandbox {
		text += ", with all your rights"
	}
	if server.Tools != nil {
		text += "; only its tools " + strings.Join(server.Tools, ", ")
	}
	if len(server.ReadOnlyTools) > 0 {
		text += "; counted as read-only: " + strings.Join(server.ReadOnlyTools, ", ")
	}
	server.StartTimeout = 0 // it grants nothing
	if server.SendIdentity {
		text += "; told the tenant of each call"
	}
	facts, _ := json.Marshal(server) // a spec is plain data
	power := trust.NewPower(title, text, string(facts))
	power.Brief = "use " + title // people write keys into command lines and addresses
	return power
}
