// Package mcp connects to MCP servers and offers their tools to dispatch.
package mcp

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp/oauth"
	"github.com/corral/corral/spec"
)

// Server is a declaration whose environment variables are filled in, with what the session adds to it.
type Server struct {
	spec.MCPServer
	Name   string
	Origin tool.Origin // tool.Server or tool.Extension
	Owner  string      // who declared it, in words

	// Confinement holds Command. A server that is not to be confined needs the level sandbox.Off.
	Confinement sandbox.Confinement
	// Roots are the folders that a confined server was granted.
	Roots []string
	// SandboxAdvice tells the user what a confined server may reach, and how to allow more.
	SandboxAdvice string

	AgentDir string // holds the user's sign-ins; "": none is used
	Pin      Pin    // may be nil
}

// InstructionsKey stands for a server's instructions among the names of its tools, none of which is empty.
const InstructionsKey = ""

// Account returns the user's sign-in to a remote server.
func (s Server) Account() oauth.Account { return oauth.Account{AgentDir: s.AgentDir, URL: s.URL} }

// Pin is shown every listing of a server's tools: for each of the server's own names, a hash
// of the whole definition. It returns the names to withhold, each with the reason for the
// user. After an error every tool is withheld.
type Pin func(hashes map[string]string) (withheld map[string]string, err error)

func (s Server) startLimit() time.Duration {
	switch strings.TrimSuffix(filepath.Base(s.Command), filepath.Ext(s.Command)) {
	case "npx", "npm", "pnpm", "yarn", "bunx", "deno", "uv", "uvx", "pipx", "docker", "podman", "go", "cargo", "dotnet":
		return fetchTimeout
	}
	return startTimeout
}

func (s Server) wants(name string) bool { return s.Tools == nil || slices.Contains(s.Tools, name) }

// tool returns what the user's entry says of a tool, given the server's own name for it.
func (s Server) tool(name string) *tool.Tool {
	written := prefix(s.Name) + name
	known := &tool.Tool{Name: AdaptName(written), Traits: tool.Traits{
		Origin:   max(s.Origin, tool.Server), // never one of Corral's own
		ReadOnly: slices.Contains(s.ReadOnlyTools, name),
		Remote:   s.URL != "",
	}}
	if known.Name != written {
		known.Alias = written
	}
	return known
}

// AssumedTools returns the tool that a server would offer under a full name, if any would, as far as
// is known without starting it. The tool takes any object, and has no Run.
func AssumedTools(servers []Server, name string) []*tool.Tool {
	found := slices.IndexFunc(servers, func(server Server) bool { return strings.HasPrefix(name, PlainName(prefix(server.Name))) })
	if found < 0 {
		return nil
	}
	server := servers[found]
	rest := strings.TrimPrefix(name, PlainName(prefix(server.Name)))
	for _, own := range slices.Concat(server.Tools, server.ReadOnlyTools, []string{rest}) {
		if supposed := server.tool(own); supposed.Name == name && own != "" && server.wants(own) {
			supposed.Schema, _ = tool.ParseSchema([]byte(`{"type":"object"}`))
			return []*tool.Tool{supposed}
		}
	}
	return nil
}
