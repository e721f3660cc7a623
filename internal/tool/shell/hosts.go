package shell

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/netrule"
)

// maxHostsRefused is how often one command may be refused a host before the user is no longer asked.
const maxHostsRefused = 3

// hostGate puts one command's connections to the guard. Those that may ask the user go one at a time.
type hostGate struct {
	ctx   context.Context
	reach func(context.Context, netrule.Connection) bool

	mutex   sync.Mutex
	refused int
	closed  bool
	allowed []string
}

func (g *hostGate) allow(connection netrule.Connection) bool {
	switch {
	case g.reach == nil:
		return connection.Listed
	case connection.Listed || connection.Refusal != "": // nobody is asked, so it need not wait for an open question
		return g.reach(g.ctx, connection)
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.refused >= maxHostsRefused {
		connection.Refusal = fmt.Sprintf("The command has been refused %d hosts, so the user is not asked about more", maxHostsRefused)
	}
	if g.closed || !g.reach(g.ctx, connection) {
		g.refused++
		return false
	}
	g.allowed = append(g.allowed, connection.Address)
	return true
}

// close waits for the answer to an open question, which the command may not have. It returns the unlisted hosts that were allowed.
func (g *hostGate) close() []string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.closed = true
	return g.allowed
}

// networkInWords tells the model what its commands can reach.
func (s *Shell) networkInWords() string {
	rules := s.config.HTTP.Rules()
	reachable := append(s.config.Hosts.Entries(), rules.InWords()...)
	if len(reachable) == 0 {
		return "There is no network."
	}
	text := "Only these hosts can be reached, through an HTTP proxy: " + strings.Join(reachable, ", ") + "."
	for _, rule := range rules {
		if rule.HasLogin() {
			return text + " The proxy adds each token or login itself, so commands need no credentials."
		}
	}
	return text
}
