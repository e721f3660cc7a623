package corral

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/tool"
)

// Call is a tool call.
type Call struct {
	// Agent is the name of the agent or the subagent that makes it.
	Agent string
	Tool  string
	Input json.RawMessage

	Tenant, Run string
	// ID is the model's own, as in the events. A model may use one twice.
	ID string
	// Key is an idempotency key: no other call of any run has it, and it stays the same when this
	// call is taken up again after a wait or a crash.
	Key string
}

func publicCall(c *tool.Call) Call {
	return Call{Agent: c.Agent, Tool: c.Tool, Input: bytes.Clone(c.Input), Tenant: c.Tenant, Run: c.Run, ID: c.ID, Key: c.Key}
}

// A Hook sees each call whose input is valid, of the agent and of its subagents, before the
// guard does. It can only narrow what runs: the guard judges the final input in any case.
//
// If a hook rewrites the input, the hooks before it are called once more, for their decision
// alone. An error, a panic, or no return within 30 seconds denies the call.
// A hook may be called for several calls at once, and is called again for one that has waited.
type Hook func(ctx context.Context, call Call) (HookResult, error)

// HookResult is a hook's say. The zero value leaves the call to the guard.
type HookResult struct {
	// Decision is Deny or Ask to object. Allow is the same as no decision.
	Decision Decision
	// Reason goes to the model with a denial, and to the person with a question.
	Reason string
	// Input, if not nil, replaces the call's.
	Input json.RawMessage
}

func (h Hook) internal() dispatch.Hook {
	return func(ctx context.Context, call *tool.Call) (dispatch.HookResult, error) {
		result, err := h(ctx, publicCall(call))
		return dispatch.HookResult{Decision: guard.Decision(result.Decision), Reason: result.Reason, Input: result.Input}, err
	}
}
