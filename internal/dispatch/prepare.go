package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/text/plainjson"
	"github.com/corral/corral/internal/tool"
)

// maxInput is several times what a model can write in one reply.
const maxInput = 4 << 20

// call is one tool call, from its validation to its result. It is also the guard.Action of that call.
type call struct {
	guard.Call
	id        string
	agent     string
	abilities engine.Abilities
	key       string // the idempotency key: the same for each attempt at this call, and unique to the call

	resumed   bool // it had been left open
	questions questions
	mu        sync.Mutex
	open      error // why it is left open; see leave
	running   bool
	cutShort  bool // the run ended during a hook or the tool

	started     bool            // it has been allowed, in this session or an earlier one
	startedWith json.RawMessage // the masked input with which an earlier attempt was allowed
	inTotals    bool            // its amounts count towards the totals of allowedCalls
	// presumedUnknown says that the call is stored as one of unknown outcome until it returns. See presumeUnknown.
	presumedUnknown bool

	count    *runlog.Line // what the call adds to the state once it is allowed; see judge
	preview  *string      // the diff that the user was shown, if they were asked
	unmarked []string     // what it wrote while the session was not exposed
	changed  tool.Changed
}

// prepare looks up everything that the guard needs to know.
func (d *Dispatcher) prepare(ctx context.Context, caller Caller, block convo.Block) *call {
	c := &call{id: block.ID, agent: caller.Name, abilities: caller.Abilities}
	c.Name, c.Given, c.Tool = block.Name, caller.Tools, caller.find(block.Name)
	c.Conversation = caller.Conversation
	c.BeforeExposure = slices.ContainsFunc(caller.Unexposed, func(early convo.Block) bool { return early.ID == block.ID })
	if caller.Subagent {
		c.Subagent = caller.Name
	}
	c.ModelInput = block.Input
	c.setInput(block.Input)
	c.recall(caller, block)
	c.presumedUnknown = caller.Direct && c.Tool != nil && guard.UnsafeToRepeat(c.Tool)
	d.Meter.adoptKey(c)
	if c.Tool == nil || c.BadInput != nil {
		return c
	}
	d.runHooks(ctx, c)
	c.Started = c.started && guard.SameInput(c.startedWith, d.Policy.Secrets.JSON(c.Input))
	if c.BadInput != nil || c.Tool.Claim == nil {
		return c
	}
	c.Claims, c.BadInput = contain.Call(func() (tool.Claims, error) { return c.Tool.Claim(c.Input) })
	for _, claim := range c.Claims.Paths {
		resolved, err := contain.Call(func() (scope.Path, error) { return d.Policy.Scope.Resolve(claim.Name, claim.Access) })
		c.Paths, c.BadPath = append(c.Paths, resolved), errors.Join(c.BadPath, err)
	}
	if d.Policy.Unconfined && c.Tool.NameFilter != "" && c.BadPath == nil {
		c.FindsDenied, c.BadPath = findsDenied(ctx, d.Policy.Scope, c.Tool.NameFilter, c.Input)
	}
	return c
}

// setInput validates the input. If validation fails, it decodes strings that hold JSON, such as "5" for 5, and
// tries again.
func (c *call) setInput(input json.RawMessage) {
	c.Input, c.Strings = json.RawMessage("{}"), nil
	if len(input) > maxInput {
		c.BadInput = fmt.Errorf("it is larger than %d MiB", maxInput>>20)
		return
	}
	var value any = map[string]any{}
	if len(input) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(input))
		decoder.UseNumber()
		if decoder.Decode(&value) != nil || decoder.More() {
			c.BadInput = errors.New("it is not JSON")
			return
		}
	}
	c.setValue(value)
	if c.BadInput != nil && c.Tool != nil {
		c.setValue(c.Tool.Schema.Coerce(value))
	}
}

// setValue re-encodes the input, so that the guard, the user and the tool cannot interpret a repeated key or an
// escape differently.
func (c *call) setValue(value any) {
	c.Input, _ = plainjson.Marshal(plainNumbers(value)) // what was decoded encodes
	c.Strings = stringsIn(nil, value)
	if c.Tool != nil {
		c.BadInput = c.Tool.Schema.Validate(c.Input)
	}
}

// plainNumbers spells 2.0 as 2. A schema takes both for an integer, but Go decodes only one.
func plainNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, fraction, _ := strings.Cut(string(value), "."); strings.Trim(fraction, "0") == "" {
			return json.Number(whole)
		}
	case []any:
		for i, item := range value {
			value[i] = plainNumbers(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = plainNumbers(item)
		}
	}
	return value
}

func stringsIn(found []string, value any) []string {
	switch value := value.(type) {
	case string:
		found = append(found, value)
	case []any:
		for _, item := range value {
			found = stringsIn(found, item)
		}
	case map[string]any:
		for key, item := range value {
			found = stringsIn(append(found, key), item)
		}
	}
	return found
}
