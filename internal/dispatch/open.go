package dispatch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
)

// ErrWaiting ends the work on a prompt when a question is left for later.
var ErrWaiting = errors.New("the run is waiting for the answer to a question")

// Open is the error that ends a turn in which some calls have no result yet. Those calls are neither denied nor
// failed: this session or a later one resumes them.
type Open struct{ Reason error }

func (o *Open) Error() string { return o.Reason.Error() }
func (o *Open) Unwrap() error { return o.Reason }

// mostPressing returns the reason to report. A waiting question comes last, since its answer would not remove the other reasons.
func mostPressing(reasons []error) error {
	for _, reason := range reasons {
		if reason != nil && !errors.Is(reason, ErrWaiting) {
			return reason
		}
	}
	return ErrWaiting
}

// Stage is how far a call had progressed, for a call that has no result in the conversation.
type Stage int

// The stages.
const (
	Unstarted  Stage = iota
	Repeatable       // it waited for the user, failed temporarily or is idempotent, so it takes the whole path again
	CutShort         // it may have had its effect
	Returned         // its last entry has its result
)

// Progress returns the stage that the audit log shows for a call. It is never Repeatable.
func Progress(entries []runlog.Entry) Stage {
	switch {
	case len(entries) > 0 && entries[len(entries)-1].Kind == runlog.Returned:
		return Returned
	case slices.ContainsFunc(entries, mayHaveStarted):
		return CutShort
	}
	return Unstarted
}

// StageOf is Progress, unless the call can be repeated.
func (c Caller) StageOf(call convo.Block, entries []runlog.Entry) Stage {
	t, started := c.find(call.Name), slices.ContainsFunc(entries, mayHaveStarted)
	if WasWaiting(entries) && (!started || asksFirst(t)) {
		return Repeatable
	}
	stage := Progress(entries)
	returnedWith := func(cause runlog.Cause) bool { return stage == Returned && entries[len(entries)-1].Cause == cause }
	unfinished := stage == CutShort || returnedWith(runlog.RunEnded)
	if returnedWith(runlog.Temporary) || (started && unfinished && t != nil && t.Idempotent) {
		return Repeatable
	}
	return stage
}

// WasWaiting reports whether a call's last question had no answer when its run ended.
func WasWaiting(entries []runlog.Entry) (waiting bool) {
	for _, entry := range entries {
		switch {
		case entry.Kind == runlog.Asked, entry.Kind == runlog.Deferred:
			waiting = true
		case entry.Kind == runlog.Answered:
			waiting = entry.Cause == runlog.RunEnded
		case entry.Kind == runlog.Returned:
			waiting = waiting && entry.IsError // or else the tool went on without an answer
		case mayHaveStarted(entry):
			waiting = false
		}
	}
	return waiting
}

func mayHaveStarted(entry runlog.Entry) bool {
	return entry.Kind == runlog.Lost || (entry.Kind == runlog.Decided && entry.Decision == string(guard.Allow))
}

// asksFirst reports whether a tool asks its question before it acts, and so can safely be restarted. A server's
// tool or a command may have done half its work before it asks.
func asksFirst(t *tool.Tool) bool { return t != nil && (t.Asks || t.Origin == tool.Host) }

// keyOf returns the idempotency key of a call.
func keyOf(turn, id string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(turn+"\n"+id))) }

// recall gives a call its key and, if it had been left open, what happened to it then.
func (c *call) recall(caller Caller, block convo.Block) {
	c.key = keyOf(caller.Turn, block.ID)
	if caller.Earlier == nil {
		return
	}
	entries := caller.Earlier[block.ID]
	c.resumed = true
	c.recallStart(entries)
	c.questions.recall(entries)
	// The conversation holds only the masked input. A subagent that is resumed has already received its task.
	needsInput := c.Tool != nil && (!c.started || !c.Tool.Delegates)
	if needsInput && !block.Verbatim && redact.HasMask(block.Input) {
		c.BadInput = errors.New("it held a secret, which was not stored while the call waited, so the call cannot run as you made it")
	}
}

// reasonToWait returns why a call that has not been denied cannot start now, but can later.
func (j *Journal) reasonToWait(ctx context.Context, c *call) error {
	switch {
	case ctx.Err() != nil && c.resumed:
		return context.Cause(ctx)
	case ctx.Err() == nil && j.Paused():
		return ErrPaused
	}
	return nil
}

// offline returns an error for a call that was left open and whose server is now down. Denying the call instead
// would discard its approval.
func (d *Dispatcher) offline(c *call) error {
	if !c.resumed || c.Tool != nil || d.Offline == nil || !d.Offline(c.Name) {
		return nil
	}
	return fmt.Errorf("the call of %s is still open, since its server is off; fix that and resume the run", c.Name)
}

// leave keeps the first reason why the call stays open. A tool may ask from any goroutine.
func (c *call) leave(reason error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open = cmp.Or(c.open, reason)
}

func (c *call) leftOpen() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open
}
