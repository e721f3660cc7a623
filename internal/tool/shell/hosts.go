package shell

import (
	"context"
	"sync"
)

// maxHostsRefused is how often one command may be refused a host before the person is no longer asked.
const maxHostsRefused = 3

// hostGate puts one command's requests for unlisted hosts to the guard, one at a time.
type hostGate struct {
	ctx   context.Context
	reach func(context.Context, string) bool

	mutex   sync.Mutex
	answers map[string]bool
	refused int
	closed  bool
	allowed []string
}

func (g *hostGate) allow(address string) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if answer, known := g.answers[address]; known || g.closed || g.reach == nil || g.refused >= maxHostsRefused {
		return answer
	}
	if g.answers[address] = g.reach(g.ctx, address); g.answers[address] {
		g.allowed = append(g.allowed, address)
	} else {
		g.refused++
	}
	return g.answers[address]
}

// close waits for the answer to an open question, which the command may not have. It returns the hosts that were allowed.
func (g *hostGate) close() []string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.closed = true
	return g.allowed
}
