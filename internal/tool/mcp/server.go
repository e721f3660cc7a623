// Package mcp connects to MCP servers and offers their tools to dispatch.
package mcp

import (
	"github.com/corral/corral/internal/sandbox"
	"github.com/corral/corral/internal/tool"
)

// Server is one server to connect to: a Command to start, or a URL.
type Server struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string // already expanded; the server gets these and a few system variables
	Dir     string
	// Confinement holds Command. A server that is not to be confined needs the level sandbox.Off.
	Confinement sandbox.Confinement

	URL     string
	Headers map[string]string

	Tools         []string // the only ones offered, by the server's own names; nil: all
	ReadOnlyTools []string
	Origin        tool.Origin // tool.Server or tool.Extension
	Pin           Pin         // may be nil
}

// Pin is shown every listing of a server's tools: for each of the server's own names, a hash
// of the whole definition. It returns the names to withhold, each with the reason for the
// person. After an error every tool is withheld.
type Pin func(hashes map[string]string) (withheld map[string]string, err error)
