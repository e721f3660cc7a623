// Package dispatch is the one path from a tool call to its effect:
//
//	is it a tool? → validate → hooks → validate → resolve paths   (prepare.go)
//	→ judge → ask the user → record the verdict                   (decide.go, verdict.go)
//	→ run → mask → record the result                              (execute.go)
//
// Whatever the running call attempts is judged, asked about and recorded by the same functions: a list of
// changes before it lands (landing.go), a host, a redirect or an HTTP request. The only verdict that is left
// out of the audit log is one that allows an HTTP read (http.go).
//
// Whatever fails on the way is a denial. [Meter] holds the guard's state, [Journal] writes the audit log,
// and [Asker] puts questions to the user.
package dispatch

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/telemetry"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
	"github.com/corral/corral/types"
)

// maxParallel limits how many calls of one turn run concurrently.
const maxParallel = 16

// ErrStopped ends a run when the user answers a question with "stop".
var ErrStopped = errors.New("the user stopped the run")

// Dispatcher handles every call of one session, from the agent and from its subagents. It has no state of its own.
type Dispatcher struct {
	Tenant   string
	Policy   *guard.Policy
	Hooks    []types.Hook
	Asker    *Asker
	Meter    *Meter
	Journal  *Journal
	Record   Record
	CacheDir string // see tool.Call
	// Marks find the marks that are kept in the project's own folders. See [MarkFinder].
	Marks []MarkFinder
	// Offline reports whether a tool is missing because its server did not start. It may be nil.
	Offline func(tool string) bool
}

// Caller is the agent or subagent that makes a call.
type Caller struct {
	Name         string
	Subagent     bool
	Tools        []*tool.Tool
	Abilities    engine.Abilities // of its model
	Conversation []*convo.Message
	// Visited gets the real path of each file or folder that a call has named or changed. It may be nil.
	// Calls that run side by side use it concurrently.
	Visited func(path string)

	// Direct is set for a host's own model loop. Such calls are in no stored conversation, so Corral does not
	// resume them after a crash.
	Direct bool
	// Turn identifies the model's reply that holds the calls. It is unique across runs.
	Turn string
	// Unexposed are the calls of that reply that were written before the session was exposed.
	Unexposed []convo.Block
	// Earlier is nil for the calls of a new reply. For calls that were left open, it holds each call's entries from
	// the audit log.
	Earlier map[string][]runlog.Entry
}

// BeforeExposure returns how many leading calls of a new reply cannot have been influenced by untrusted content. A
// subagent reads its own results, so it may influence what a later call runs or sends.
func (d *Dispatcher) BeforeExposure(tools []*tool.Tool, calls []convo.Block) int {
	if d.Meter.Exposure() != "" {
		return 0
	}
	for i, block := range calls {
		if t := (Caller{Tools: tools}).find(block.Name); t != nil && t.Delegates {
			return i
		}
	}
	return len(calls)
}

// Sharing returns the caller to use for a turn with the given number of calls. All the results of a turn share
// twice the size limit of one result.
func (c Caller) Sharing(calls int) Caller {
	c.Abilities.ResultBytes = c.Abilities.ResultBytes * 2 / max(2, calls)
	return c
}

// Run dispatches the calls of one turn and returns their results in order. Consecutive read-only calls run
// concurrently, and so do consecutive subagents.
//
// If a call is left open, so are all later calls. Their results are zero, and the error is an *Open.
func (d *Dispatcher) Run(ctx context.Context, caller Caller, calls []convo.Block) ([]convo.Block, error) {
	results, reasons := make([]convo.Block, len(calls)), make([]error, len(calls))
	var group errgroup.Group
	group.SetLimit(maxParallel)
	current := alone
	for i, block := range calls {
		next := d.laneOf(caller.find(block.Name))
		if (next == alone || next != current) && group.Wait() != nil {
			break
		}
		current = next
		run := func() error {
			results[i], reasons[i] = d.dispatch(ctx, caller, block)
			return reasons[i]
		}
		if len(calls) == 1 { // no effect: it saves starting a goroutine
			_ = run()
		} else {
			group.Go(run)
		}
	}
	_ = group.Wait() // reasons has each error
	if errors.Join(reasons...) != nil {
		return results, &Open{mostPressing(reasons)}
	}
	return results, nil
}

// dispatch returns a call's result, or the reason why it is left open.
func (d *Dispatcher) dispatch(ctx context.Context, caller Caller, block convo.Block) (convo.Block, error) {
	ctx, end := telemetry.StartCall(ctx, caller.Name, block.ID)
	defer end()
	call := d.prepare(ctx, caller, block)
	verdict := d.decide(ctx, call)
	if reason := call.leftOpen(); reason != nil {
		return convo.Block{}, reason
	}
	if verdict.Decision != guard.Allow && call.started {
		return d.finish(call, tool.Result{}, d.cannotRetry(call, verdict)), nil
	}
	if verdict.Decision != guard.Allow {
		return d.finish(call, tool.Result{}, errors.New(deniedBy(verdict))), nil
	}
	result, err := d.execute(ctx, call)
	if reason := call.leftOpen(); reason != nil && err != nil { // a tool that went on without its answer has had its effect
		return convo.Block{}, reason
	}
	returned := d.finish(call, result, err)
	if call.presumedUnknown && call.running && (err == nil || !call.inDoubt(result, err)) {
		_ = d.Meter.Note(fact.Fact{Resolved: []string{call.key}}) // a failure has ended the run
	}
	d.reportVisits(caller, call)
	if errors.Is(err, ErrTemporary) {
		return convo.Block{}, fmt.Errorf("the call of %s is still open: %w", call.Name, err)
	}
	return returned, nil
}

// Check returns the guard's verdict on a call. It asks nobody, records nothing and runs nothing.
func (d *Dispatcher) Check(ctx context.Context, caller Caller, block convo.Block) guard.Verdict {
	call := d.prepare(ctx, caller, block)
	return Look(d.Meter, func(state *guard.State) guard.Verdict { return guard.Judge(d.Policy, state, &call.Call) })
}

// lane groups the calls that may run concurrently with one another.
type lane int

const (
	alone lane = iota
	reading
	delegating
)

func (d *Dispatcher) laneOf(t *tool.Tool) lane {
	switch {
	case t == nil || t.Asks:
		return alone
	case t.Delegates:
		return delegating
	case t.ReadOnly && !t.Progress && d.Meter.Mode() != spec.Interactive:
		return reading // but the user steps through calls in the model's order
	}
	return alone
}

func (c Caller) find(name string) *tool.Tool {
	for _, t := range c.Tools {
		if t.Name == name {
			return t
		}
	}
	return nil
}
