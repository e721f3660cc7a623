package mcp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/tool"
)

const (
	startTimeout = 30 * time.Second // to connect and list the tools
	fetchTimeout = 2 * time.Minute  // the same, for a command that may first download or build its server
	callTimeout  = 5 * time.Minute  // of a call without a sign of progress
)

// Options are what all servers share.
type Options struct {
	Mask *redact.Redactor
	// Warn tells the user. It is called from any goroutine, one call at a time, until Close returns.
	Warn func(text string)
	// QuietFailures leaves it to the caller to report, from Statuses, a server that did not start.
	QuietFailures bool
	// Clients send the requests of remote servers, by name. They bring their own credentials.
	Clients map[string]*http.Client

	StartTimeout time.Duration // zero: MCP_TIMEOUT, or the default
	CallTimeout  time.Duration // zero: the default
}

// Set is a session's servers. It is safe for concurrent use.
type Set struct {
	options Options
	clients []*client
	warning sync.Mutex

	mu    sync.Mutex
	tools []*tool.Tool
}

// Start connects to servers, whose names must not Clash, side by side. One that fails is off, with a warning.
// The context bounds only the start: the servers run until Close.
func Start(ctx context.Context, servers []Server, options Options) *Set {
	options.CallTimeout = cmp.Or(options.CallTimeout, callTimeout)
	set := &Set{options: options}
	if len(servers) > 0 && options.StartTimeout == 0 {
		set.options.StartTimeout = set.timeoutFromEnv()
	}
	for _, server := range servers {
		set.clients = append(set.clients, newClient(ctx, set, server))
	}
	set.each(func(c *client) { c.start(ctx) })
	return set
}

// timeoutFromEnv reads the environment variable as Claude Code does.
func (s *Set) timeoutFromEnv() time.Duration {
	text := strings.TrimSpace(os.Getenv("MCP_TIMEOUT"))
	milliseconds, err := strconv.ParseUint(text, 10, 32)
	if err != nil && text != "" {
		s.warn(fmt.Sprintf("MCP_TIMEOUT is ignored: %.20q is not a number of milliseconds, such as 45000.", text))
		return 0
	}
	return time.Duration(milliseconds) * time.Millisecond
}

// Tools returns what the servers offer now, by name. A tool keeps its pointer
// until its definition changes. The caller must not change the slice.
func (s *Set) Tools() []*tool.Tool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tools
}

// Close ends every server, with all that it started.
func (s *Set) Close() { s.each((*client).close) }

func (s *Set) each(do func(*client)) {
	var group sync.WaitGroup
	for _, c := range s.clients {
		group.Go(func() { do(c) })
	}
	group.Wait()
}

// gather takes in a change to any server's tools.
func (s *Set) gather() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var tools []*tool.Tool
	for _, c := range s.clients {
		for _, offer := range c.offers() {
			tools = append(tools, offer.Tool)
		}
	}
	slices.SortStableFunc(tools, func(a, b *tool.Tool) int { return strings.Compare(a.Name, b.Name) })
	// Only a name forged to equal another server's shortened one can come twice.
	s.tools = slices.Clip(slices.CompactFunc(tools, func(a, b *tool.Tool) bool { return a.Name == b.Name }))
}

func (s *Set) warn(text string) {
	s.warning.Lock()
	defer s.warning.Unlock()
	s.options.Warn(text)
}
