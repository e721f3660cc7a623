package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/types"
)

const hookTimeout = 30 * time.Second

// runHooks calls the hooks, and stores their strictest verdict and the final input in the call.
func (d *Dispatcher) runHooks(ctx context.Context, c *call) {
	stale := 0 // how many hooks saw an input that has been rewritten since
	for i, hook := range d.Hooks {
		seen := c.Input
		if rewritten := d.consult(ctx, c, hook); rewritten != nil {
			c.setInput(rewritten)
		}
		if c.BadInput != nil || c.Hook.Decision == guard.Deny {
			return
		}
		if !bytes.Equal(seen, c.Input) {
			stale = i
		}
	}
	// A later hook's rewrite must not bypass an earlier hook's check.
	for _, hook := range d.Hooks[:stale] {
		d.consult(ctx, c, hook)
	}
}

func (d *Dispatcher) consult(run context.Context, c *call, hook types.Hook) (rewritten json.RawMessage) {
	ctx, cancel := context.WithTimeoutCause(run, hookTimeout, fmt.Errorf("no answer within %v", hookTimeout))
	defer cancel()
	seen := d.identify(c).With(c.Input)
	result, err := contain.Do(ctx, 0, func() (types.HookResult, error) { return hook(ctx, seen) })
	switch {
	case errors.Is(err, ErrTemporary):
		c.leave(fmt.Errorf("a hook could not judge the call of %s: %w", c.Name, err))
		fallthrough // for Check, which has no call to leave open
	case err != nil:
		c.cutShort = run.Err() != nil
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
