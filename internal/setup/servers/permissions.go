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

// AgentPermissions returns what a found agent file asks for with its servers, and with its name alone.
func (c *Config) AgentPermissions() ([]trust.Permission, error) {
	permissions, err := c.serverPermissions("the server ", c.Declared)
	own, _ := c.Extensions.List(extension.ForAgent) // a lock that cannot be read starts nothing, and Plan warns of it
	for _, installed := range own {
		if !installed.Disabled {
			permissions = append(permissions, installed.Permission())
		}
	}
	return permissions, err
}

// OptionalPermissions returns what the parts that can be left off ask for, and a warning for each that cannot be understood.
func (c *Config) OptionalPermissions() (permissions []trust.Permission, warnings []string) {
	add := func(more []trust.Permission, err error) {
		if permissions = append(permissions, more...); err != nil {
			warnings = append(warnings, printable.Line(err.Error()))
		}
	}
	file, err := c.projectServers()
	add(nil, err)
	add(c.projectPermissions(file))
	add(c.serverPermissions(offeredKind, c.Offered))
	for _, of := range []extension.Scope{extension.ForAgent, extension.ForProject} {
		list, err := c.Extensions.List(of)
		add(nil, err)
		for _, installed := range list {
			add(installed.Needs())
		}
	}
	return permissions, warnings
}

func (c *Config) projectPermissions(file mcpconfig.Config) ([]trust.Permission, error) {
	permissions, err := c.serverPermissions(mcpconfig.FileName+"'s server ", file.Servers)
	if err != nil || len(permissions) == 0 {
		return nil, err
	}
	// A symlink could pass off the user's own servers, with their keys, as the folder's.
	link, err := c.Ledger.Project.Link("take its servers from", c.Path(mcpconfig.FileName))
	return append(link, permissions...), err
}

// serverPermissions returns the permissions to start each server, and to give it the project's files that it names.
func (c *Config) serverPermissions(kind string, servers map[string]spec.MCPServer) ([]trust.Permission, error) {
	// A session's own environment variables are unknown to `corral trust`, which could never accept a file that they name.
	anySession := *c
	anySession.Lookup = os.LookupEnv
	var permissions []trust.Permission
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		title, server := kind+name, servers[name]
		files, err := c.Ledger.Project.Files(title, c.namedFiles(server, anySession.ownVariable))
		if err != nil {
			return nil, err
		}
		permissions = append(append(permissions, serverPermission(title, server)), files...)
	}
	return permissions, nil
}

// serverPermission hashes the declaration's JSON. The hash is stored, so its keys must keep their order.
func serverPermission(title string, server spec.MCPServer) trust.Permission {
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
	permission := trust.NewPermission(title, text, string(facts))
	permission.Brief = "use " + title // people write keys into command lines and addresses
	return permission
}
