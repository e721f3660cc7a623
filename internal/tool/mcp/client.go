package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral/corral/internal/confine/redact"
)

const (
	maxWarnings = 50                     // about one server
	relistPause = 250 * time.Millisecond // between listings that a server calls for
)

var errClosed = errors.New("the session has ended")

// client looks after one server for the length of a session.
type client struct {
	Server
	set  *Set
	mask *redact.Redactor

	life     context.Context
	end      context.CancelCauseFunc
	watching sync.WaitGroup

	turn    chan struct{} // held to connect or to list
	link    atomic.Pointer[link]
	stale   atomic.Bool   // the tools need listing
	changed chan struct{} // wakes watch
	asking  chan struct{} // held while the user answers the server

	mu           sync.Mutex
	offered      map[string]offer // by the server's own names; replaced, never changed
	instructions string
	failure      string // why it did not start
	needsSignIn  bool
	running      []*pendingCall
	held         bool // their clocks stand still
	warned       map[string]bool
}

func newClient(ctx context.Context, set *Set, server Server) *client {
	c := &client{
		Server: server, set: set, mask: set.options.Mask, warned: map[string]bool{},
		turn: make(chan struct{}, 1), changed: make(chan struct{}, 1), asking: make(chan struct{}, 1),
	}
	c.life, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	return c
}

func (c *client) start(ctx context.Context) {
	if _, err := c.ready(ctx); err != nil {
		failure := c.explain(err)
		c.mu.Lock()
		_, c.needsSignIn = errors.AsType[signInError](err)
		c.failure = failure
		c.mu.Unlock()
		if !c.set.options.QuietFailures {
			c.warn("is off: %s", failure)
		}
		c.close()
		return
	}
	c.watching.Go(c.watch)
}

// ready returns a connection whose tools have been listed since they last changed.
func (c *client) ready(ctx context.Context) (*link, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if c.life.Err() != nil {
		return nil, errClosed
	}
	limit := cmp.Or(max(time.Duration(c.StartTimeout), 0), c.set.options.StartTimeout, c.startLimit())
	tooSlow := fmt.Errorf("it did not answer within %v (its startTimeout, or MCP_TIMEOUT in milliseconds, gives it longer)", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, tooSlow)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	// A command is started once only: its files were checked for that one launch.
	l := c.link.Load()
	if l == nil || l.ctx.Err() != nil && c.URL != "" {
		var err error
		if l, err = c.connect(ctx); err != nil {
			return nil, err
		}
		c.stale.Store(true)
	}
	if c.stale.Swap(false) {
		if err := c.list(ctx, l); err != nil {
			c.stale.Store(true)
			return nil, fmt.Errorf("listing its tools: %w", l.cause(ctx, err))
		}
	}
	return l, context.Cause(l.ctx)
}

// watch follows the changes that a server announces between calls.
func (c *client) watch() {
	for {
		select {
		case <-c.life.Done():
			return
		case <-c.changed:
		}
		c.catchUp(c.life)
		select {
		case <-c.life.Done():
		case <-time.After(relistPause):
		}
	}
}

func (c *client) catchUp(ctx context.Context) {
	if !c.stale.Load() && len(c.turn) == 0 {
		return
	}
	if _, err := c.ready(ctx); err != nil && ctx.Err() == nil && c.life.Err() == nil {
		c.warn("changed its tools, but %s", c.explain(err))
	}
}

func (c *client) toolsChanged() {
	c.stale.Store(true)
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *client) close() {
	c.end(errClosed)
	c.watching.Wait()
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	if l := c.link.Load(); l != nil {
		l.close()
	}
}

// explain puts a failure into words, with what the server last wrote to stderr.
func (c *client) explain(err error) string {
	if signIn, ok := errors.AsType[signInError](err); ok {
		err = signIn
	}
	text := err.Error()
	if c.URL != "" {
		text = withoutPath(text, c.URL)
	}
	text = c.brief(text, maxErrorText)
	if l := c.link.Load(); l != nil {
		if lines := l.stderr.String(); lines != "" {
			text += "\nIts last lines on stderr:\n" + lines
		}
	}
	return strings.TrimSpace(text + "\n" + c.SandboxAdvice)
}

// warn says each thing once.
func (c *client) warn(format string, args ...any) {
	text := c.mask.String(fmt.Sprintf("MCP server %q ", c.Name) + fmt.Sprintf(format, args...))
	c.mu.Lock()
	fresh := !c.warned[text] && len(c.warned) < maxWarnings
	if fresh {
		c.warned[text] = true
		if len(c.warned) == maxWarnings {
			text += "\nFurther warnings about this server are left out."
		}
	}
	c.mu.Unlock()
	if fresh {
		c.set.warn(text)
	}
}
