package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/guard"
)

const hookTimeout = 30 * time.Second

// Hook is a host's say in a call.
type Hook func(ctx context.Context, agent, tool string, input json.RawMessage) (HookResult, error)

// HookResult is a hook's objection, if it has one, and its rewrite of the input, if any.
type HookResult struct {
	Decision guard.Decision
	Reason   string
	Input    json.RawMessage
}

// runHooks leaves the strictest of the hooks' verdicts, and the final input, in the call.
func (d *Dispatcher) runHooks(ctx context.Context, c *call) {
	stale := 0 // how many hooks saw an input that has been rewritten since
	for i, hook := range d.Hooks {
		seen := c.Input
		if rewritten := c.consult(ctx, hook); rewritten != nil {
			c.setInput(rewritten)
		}
		if c.BadInput != nil || c.Hook.Decision == guard.Deny {
			return
		}
		if !bytes.Equal(seen, c.Input) {
			stale = i
		}
	}
	// A later hook's rewrite must not get round an earlier hook's check.
	for _, hook := range d.Hooks[:stale] {
		c.consult(ctx, hook)
	}
}

func (c *call) consult(ctx context.Context, hook Hook) (rewritten json.RawMessage) {
	ctx, cancel := context.WithTimeoutCause(ctx, hookTimeout, fmt.Errorf("no answer within %v", hookTimeout))
	defer cancel()
	input := bytes.Clone(c.Input)
	result, err := contain.Do(ctx, 0, func() (HookResult, error) { return hook(ctx, c.agent, c.Name, input) })
	switch {
	case err != nil:
		c.Hook = guard.Verdict{Decision: guard.Deny, Reason: fmt.Sprintf("A hook of the host failed: %v.", err)}
		return nil
	case result.Decision == "" || result.Decision == guard.Allow:
	case result.Decision != guard.Ask:
		c.Hook = guard.Verdict{Decision: guard.Deny, Reason: cmp.Or(result.Reason, "The host does not allow this call.")}
	case c.Hook.Decision == "":
		c.Hook = guard.Verdict{Decision: guard.Ask, Reason: cmp.Or(result.Reason, "The host wants this call approved.")}
	}
	return result.Input
}
