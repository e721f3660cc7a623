// Package servers works out which MCP servers and extensions a session gets, which permissions the user must accept
// for each, and how each is sandboxed. The package starts no process.
package servers

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/internal/setup/variables"
	"github.com/corral/corral/spec"
)

// projectVariable is how Claude Code's files name the project folder.
const projectVariable = "CLAUDE_PROJECT_DIR"

// Config is what an agent and its place say of servers.
type Config struct {
	Declared     map[string]spec.MCPServer
	Offered      map[string]spec.MCPServer // by the session's client, such as an editor
	ReadsProject bool                      // its .mcp.json counts
	Extensions   extension.Store
	Ledger       *trust.Ledger
	AgentDir     string // holds the sign-ins
	Lookup       func(variable string) (string, bool)
	Path         func(name string) string // makes a path of the agent file absolute

	Sandbox sandbox.Level
	// Hosts and Toolchains are the shell's, which a declared server in the sandbox shares.
	Hosts, Toolchains []string
}

// ownVariable serves the servers that the agent's owner declared.
func (c *Config) ownVariable(name string) (string, error) {
	if name == projectVariable {
		return c.Ledger.Project.Dir, nil
	}
	value, set := c.Lookup(name)
	if !set {
		return "", fmt.Errorf("the environment variable %s %s", name, variables.Missing(name))
	}
	return value, nil
}

// sharedVariable serves the servers of others, which never get the model's credentials under any name.
func (c *Config) sharedVariable(name string) (string, error) {
	value, err := c.ownVariable(name)
	for _, variable := range engines.CredentialVariables() {
		if credential, _ := c.Lookup(variable); name == variable || credential != "" && value == credential {
			return "", fmt.Errorf("it asks for %s, and is never given the model's credentials", name)
		}
	}
	return value, err
}

// withPaths gives an expanded server its folder, and expands ~ in its command.
func (c *Config) withPaths(server spec.MCPServer) spec.MCPServer {
	if strings.HasPrefix(server.Command, "~/") {
		server.Command = c.Path(server.Command)
	}
	server.Cwd = c.Path(server.Cwd)
	return server
}

// namedFiles returns the files that a server's command names, as far as its environment variables are known.
func (c *Config) namedFiles(server spec.MCPServer, lookup mcpconfig.Lookup) []string {
	if server.Command == "" {
		return nil
	}
	server, _, _ = mcpconfig.Expand(server, lookup)
	server = c.withPaths(server)
	args := append([]string{server.Command}, server.Args...)
	return trust.Command{Dir: server.Cwd, Args: args, Env: server.Env}.Files()
}

// projectServers reads the project's .mcp.json, if the agent takes the project's settings.
func (c *Config) projectServers() (mcpconfig.Config, error) {
	if !c.ReadsProject {
		return mcpconfig.Config{}, nil
	}
	file, err := mcpconfig.Read(c.Path(mcpconfig.FileName))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return file, err
}
