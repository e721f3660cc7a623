package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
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
		return tool.Result{Unanswered: errors.As(err, new(unanswered))}, fmt.Errorf("MCP server %q failed: %s", c.Name, c.explain(err))
	}
	c.catchUp(ctx)                                      // a call may unlock tools that the next turn should have
	whole, wrapped := answer.StructuredContent.(string) // see wrap
	if !wrapped {
		encoded, _ := json.Marshal(answer) // it was decoded from JSON
		whole = string(encoded)
	}
	if state := unfinished(whole); state != "" {
		return tool.Result{Unanswered: true}, fmt.Errorf("MCP server %q has not finished the call: its answer is of the type %q, which Corral cannot follow up. "+
			"The call may still have an effect", c.Name, c.brief(state, maxLabel))
	}
	result := convert([]byte(whole), c.mask)
	result.Text += c.sandboxNote(result.Text, answer.IsError)
	if answer.IsError {
		return result, fmt.Errorf("MCP server %q reports that the call failed", c.Name)
	}
	return result, nil
}

// unfinished returns the type of an answer that is not a call's final result, or "" for a final result.
func unfinished(answer string) string {
	var head struct {
		ResultType string
		Task       *struct{} // how the revision of 2025-11-25 says that the work goes on
	}
	_ = json.Unmarshal([]byte(answer), &head) // the SDK has already decoded it
	switch {
	case head.Task != nil:
		return "task"
	case head.ResultType == "complete":
		return ""
	}
	return head.ResultType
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
	f := c.beginCall(ctx, call)
	defer c.endCall(f)
	params := &sdk.CallToolParams{Name: name, Arguments: call.Input}
	if c.SendIdentity {
		params.Meta = sdk.Meta{"corral/tenant": call.Tenant, "corral/idempotencyKey": call.Key}
	}
	params.SetProgressToken(call.ID)
	answer, err := l.session.CallTool(f.ctx, params)
	if errors.Is(err, sdk.ErrSessionMissing) {
		l.end(err)
		return nil, err
	}
	if refused, is := errors.AsType[*jsonrpc.Error](err); is && slices.Contains(notStarted, refused.Code) {
		return nil, l.cause(f.ctx, err)
	}
	if err != nil {
		return nil, unanswered{l.cause(f.ctx, err)}
	}
	return answer, nil
}

// notStarted are the errors with which a server says that it did not begin a call.
var notStarted = []int64{jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams}

// unanswered is the error of a call that was sent and got no result, so that it may have had its effect.
type unanswered struct{ error }

func (u unanswered) Unwrap() error { return u.error }

// pendingCall is a call that awaits its answer, with the clock that ends it.
type pendingCall struct {
	call     *tool.Call
	ctx      context.Context
	cancel   context.CancelCauseFunc
	limit    time.Duration
	timer    *time.Timer
	deadline time.Time // guarded by the client's mutex
}

type pendingKey struct{}

func (c *client) beginCall(ctx context.Context, call *tool.Call) *pendingCall {
	f := &pendingCall{call: call, limit: c.set.options.CallTimeout, deadline: time.Now().Add(maxCallTime)}
	f.ctx, f.cancel = context.WithCancelCause(context.WithValue(ctx, pendingKey{}, f))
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

func (c *client) endCall(f *pendingCall) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = slices.DeleteFunc(c.running, func(other *pendingCall) bool { return other == f })
	f.cancel(nil)
	f.timer.Stop()
}

func (c *client) progressed(_ context.Context, request *sdk.ProgressNotificationClientRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.running {
		if !c.held && request.Params.ProgressToken == f.call.ID {
			f.resetTimer()
		}
	}
}

// hold stops the clocks of all calls, as any of them may be waiting for the user, until resume.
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
			f.resetTimer()
		}
	}
}

func (f *pendingCall) resetTimer() { f.timer.Reset(min(f.limit, time.Until(f.deadline))) }
