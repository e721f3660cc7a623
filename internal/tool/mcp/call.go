package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/internal/tool"
)

// maxCallTime bounds a call that keeps reporting progress.
const maxCallTime = time.Hour

var errChanged = errors.New("it has changed or withdrawn this tool, so the call was not sent")

func (c *client) run(ctx context.Context, call *tool.Call, name, hash string) (tool.Result, error) {
	answer, err := c.send(ctx, call, name, hash)
	if errors.Is(err, sdk.ErrSessionMissing) {
		// The server forgot the session and ran nothing. The next attempt opens a new one.
		answer, err = c.send(ctx, call, name, hash)
	}
	if err != nil {
		if ctx.Err() != nil {
			return tool.Result{}, ctx.Err()
		}
		return tool.Result{}, fmt.Errorf("MCP server %q failed: %s", c.Name, c.explain(err))
	}
	c.catchUp(ctx)                                // a call may unlock tools that the next turn should have
	whole, _ := answer.StructuredContent.(string) // see wrap
	result := convert([]byte(whole), c.mask)
	result.Text += c.sandboxNote(result.Text, answer.IsError)
	if answer.IsError {
		return result, fmt.Errorf("MCP server %q reports that the call failed", c.Name)
	}
	return result, nil
}

func (c *client) send(ctx context.Context, call *tool.Call, name, hash string) (*sdk.CallToolResult, error) {
	l, err := c.ready(ctx)
	if err != nil {
		return nil, err
	}
	// The guard judged the definition that it was shown.
	if c.offers()[name].hash != hash {
		return nil, errChanged
	}
	f := c.takeOff(ctx, call)
	defer c.land(f)
	params := &sdk.CallToolParams{Name: name, Arguments: call.Input}
	params.SetProgressToken(call.ID)
	answer, err := l.session.CallTool(f.ctx, params)
	if errors.Is(err, sdk.ErrSessionMissing) {
		l.end(err)
		return nil, err
	}
	if err != nil {
		return nil, l.cause(f.ctx, err)
	}
	return answer, nil
}

// flight is a call that awaits its answer, with the clock that ends it.
type flight struct {
	call     *tool.Call
	ctx      context.Context
	cancel   context.CancelCauseFunc
	limit    time.Duration
	timer    *time.Timer
	deadline time.Time // guarded by the client's mutex
}

type flightKey struct{}

func (c *client) takeOff(ctx context.Context, call *tool.Call) *flight {
	f := &flight{call: call, limit: c.set.options.CallTimeout, deadline: time.Now().Add(maxCallTime)}
	f.ctx, f.cancel = context.WithCancelCause(context.WithValue(ctx, flightKey{}, f))
	f.timer = time.AfterFunc(f.limit, func() {
		f.cancel(fmt.Errorf("the call timed out (the limits are %v without progress and %v in all); it may still have had an effect", f.limit, maxCallTime))
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = append(c.running, f)
	if c.held {
		f.timer.Stop()
	}
	return f
}

func (c *client) land(f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = slices.DeleteFunc(c.running, func(other *flight) bool { return other == f })
	f.cancel(nil)
	f.timer.Stop()
}

func (c *client) progressed(_ context.Context, request *sdk.ProgressNotificationClientRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.running {
		if !c.held && request.Params.ProgressToken == f.call.ID {
			f.wind()
		}
	}
}

// hold stops the clocks of all calls, as any of them may be waiting for the person, until resume.
func (c *client) hold() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = true
	for _, f := range c.running {
		f.timer.Stop()
	}
	began := time.Now()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.held = false
		for _, f := range c.running {
			f.deadline = f.deadline.Add(time.Since(began))
			f.wind()
		}
	}
}

func (f *flight) wind() { f.timer.Reset(min(f.limit, time.Until(f.deadline))) }
