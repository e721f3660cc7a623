package guard

import (
	"strings"

	"github.com/corral/corral/internal/tool"
)

// ServerPrefix starts the name of every MCP server's tool.
const ServerPrefix = "mcp__"

// Names are tool names, in which * stands for any run of characters. A server's
// name alone, mcp__crm, stands for all its tools. Letter case is ignored.
type Names []string

// Find returns the first entry that matches a tool's name.
func (n Names) Find(name string) (entry string, found bool) {
	name = strings.ToLower(name)
	for _, entry := range n {
		pattern := strings.ToLower(entry)
		server, ofServer := strings.CutPrefix(pattern, ServerPrefix)
		wholeServer := ofServer && !strings.Contains(server, "__")
		if wildcard(pattern, name) || wholeServer && wildcard(pattern+"__*", name) {
			return entry, true
		}
	}
	return "", false
}

// findTool is Find for either spelling of a tool's name.
func (n Names) findTool(t *tool.Tool) (entry string, found bool) {
	if entry, found = n.Find(t.Name); found || t.Alias == "" {
		return entry, found
	}
	return n.Find(t.Alias)
}

// Covers reports whether an entry matches a tool.
func (n Names) Covers(t *tool.Tool) bool {
	_, found := n.findTool(t)
	return found
}

// Match reports whether an entry matches a tool's name.
func (n Names) Match(name string) bool {
	_, found := n.Find(name)
	return found
}

// MayMatchServer reports whether an entry could match a tool of the server.
func MayMatchServer(entry, server string) bool {
	rest, ofServer := strings.CutPrefix(entry, ServerPrefix)
	if !ofServer {
		fixed, _, pattern := strings.Cut(entry, "*")
		return pattern && strings.HasPrefix(ServerPrefix, fixed) // as in "mc*"
	}
	name, _, _ := strings.Cut(rest, "__")
	return Names{name}.Match(server)
}

func wildcard(pattern, name string) bool {
	head, rest, starred := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, head)
	if !ok || !starred {
		return ok && name == ""
	}
	for {
		head, rest, starred = strings.Cut(rest, "*")
		if !starred {
			return strings.HasSuffix(name, head)
		}
		if _, name, ok = strings.Cut(name, head); !ok {
			return false
		}
	}
}
