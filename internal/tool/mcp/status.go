package mcp

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/tool"
)

// Status is what became of one server.
type Status struct {
	Server
	Failure      string // why it is off, masked
	NeedsSignIn  bool
	Instructions string // how it asks the model to use it
	Offered      []Offered
}

// Offered is one of a server's tools.
type Offered struct {
	*tool.Tool
	OwnName      string
	ReadOnlyHint bool // what the server says, which grants nothing
}

// Statuses reports on every server.
func (s *Set) Statuses() []Status {
	statuses := make([]Status, len(s.clients))
	for i, c := range s.clients {
		c.mu.Lock()
		statuses[i] = Status{Server: c.Server, Failure: c.failure, NeedsSignIn: c.needsSignIn, Instructions: c.instructions}
		for _, name := range slices.Sorted(maps.Keys(c.offered)) {
			statuses[i].Offered = append(statuses[i].Offered, c.offered[name].Offered)
		}
		c.mu.Unlock()
	}
	return statuses
}

// Instructions returns what the servers of these tools ask of the model, each under its name.
func (s *Set) Instructions(given []*tool.Tool) string {
	var parts []string
	for _, status := range s.Statuses() {
		inUse := slices.ContainsFunc(status.Offered, func(offered Offered) bool { return slices.Contains(given, offered.Tool) })
		if inUse && status.Instructions != "" {
			parts = append(parts, fmt.Sprintf("The MCP server %q says this about its tools:\n\n%s", status.Name, status.Instructions))
		}
	}
	return strings.Join(parts, "\n\n")
}

func hash(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }
