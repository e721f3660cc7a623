package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxMessage = 32 << 20    // bytes of one message from a server
	grace      = time.Second // for a server to finish by itself
	// handshakeVersion is tried first. Later versions open with another request, at which
	// many older servers exit or fall silent.
	handshakeVersion = "2025-11-25"
)

var errTooLarge = fmt.Errorf("it sent a message of more than %d MiB", maxMessage>>20)

// link is one connection to a server.
type link struct {
	ctx     context.Context // ends with the connection, and its cause says why
	end     context.CancelCauseFunc
	conn    sdk.Connection
	session *sdk.ClientSession
	stderr  tail
	release func() // frees what the transport holds, once ctx has ended
	closing sync.Once
	// badRequest notes an HTTP refusal, whose JSON-RPC error the SDK misses if it has no id.
	badRequest atomic.Bool
}

// Connect hands the open connection to the SDK.
func (l *link) Connect(context.Context) (sdk.Connection, error) { return l.conn, nil }

// connect tries the newest version after any refusal, since servers that know only that one refuse in many ways.
func (c *client) connect(ctx context.Context) (*link, error) {
	l, err := c.open(ctx, handshakeVersion)
	if err != nil && ctx.Err() == nil && c.link.Load().refused(err) {
		return c.open(ctx, "")
	}
	return l, err
}

// refused reports whether the server itself answered with the error.
func (l *link) refused(err error) bool {
	const notSent = "rejected by transport" // the SDK's own, which it does not export
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if ok && refusal.Message != notSent {
		return true
	}
	return l != nil && l.badRequest.Load()
}

func (c *client) open(ctx context.Context, version string) (*link, error) {
	l := &link{}
	l.ctx, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	transport := c.launch
	if c.URL != "" {
		transport = c.dial
	}
	if err := transport(l); err != nil {
		l.end(err)
		return nil, err
	}
	c.link.Store(l)
	context.AfterFunc(l.ctx, l.close)

	// Parts of the SDK's handshake ignore their context, so ending ours ends the link.
	stop := context.AfterFunc(ctx, func() { l.end(context.Cause(ctx)) })
	session, err := c.peer().Connect(ctx, l, &sdk.ClientSessionOptions{ProtocolVersion: version})
	stop()
	if err != nil {
		err = l.cause(ctx, err)
		l.end(err)
		l.close()
		return nil, err
	}
	l.session = session
	go func() {
		l.end(fmt.Errorf("the connection was lost: %w", cmp.Or(session.Wait(), io.EOF)))
		session.Close()
	}()
	return l, nil
}

// peer offers a server questions to the user and its roots, and no sampling.
//
//nolint:staticcheck // as for roots
func (c *client) peer() *sdk.Client {
	capabilities := &sdk.ClientCapabilities{}
	if len(c.Roots) > 0 {
		capabilities.RootsV2 = &sdk.RootCapabilities{}
	}
	peer := sdk.NewClient(&sdk.Implementation{Name: "corral", Version: "1"}, &sdk.ClientOptions{
		Capabilities:                capabilities,
		ElicitationHandler:          c.elicit,
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { c.toolsChanged() },
		ProgressNotificationHandler: c.progressed,
	})
	peer.AddSendingMiddleware(restoreEmptyCursor)
	peer.AddRoots(c.roots()...)
	return peer
}

// cause prefers the reason for which the request or the link ended to the SDK's account of it.
func (l *link) cause(ctx context.Context, err error) error {
	return cmp.Or(context.Cause(ctx), context.Cause(l.ctx), err)
}

// close lets the server finish for a moment, and returns once nothing of it is left.
func (l *link) close() {
	l.closing.Do(func() {
		hurry := time.AfterFunc(grace, func() { l.end(errClosed) })
		defer hurry.Stop()
		l.conn.Close()
		l.end(errClosed)
		l.release()
	})
}
