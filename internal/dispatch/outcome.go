package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
)

// Once a call has started, it may have had its effect, so it is never logged or reported as denied. Either the call
// runs again with the same key, or the guard remembers that its outcome is unknown.

// ErrTemporary marks the error of a tool, hook or meter that may be gone at a later attempt. See corral.ErrTemporary.
var ErrTemporary = errors.New("temporary failure")

// recallStart notes whether the audit log shows that a resumed call was allowed, and with what input.
func (c *call) recallStart(entries []runlog.Entry) {
	if i := slices.IndexFunc(entries, mayHaveStarted); i >= 0 {
		c.started, c.startedWith = true, entries[i].Input
		c.inTotals = entries[i].Kind == runlog.Decided && entries[i].Rule == "" // an approval names its rule
	}
}

// presumeUnknown stores a direct call, along with its verdict, as a call of unknown outcome. The fact is not applied
// to this session's state: it is for the session that follows a crash. A known outcome cancels the fact.
func (m *Meter) presumeUnknown(c *call) {
	if c.presumedUnknown {
		c.count = cmp.Or(c.count, &runlog.Line{Facts: &runlog.Facts{}})
		c.count.Facts.Unknown = []fact.UnknownCall{{Key: c.key, Tool: c.Name, Input: m.policy.Secrets.JSON(c.ModelInput), Counted: len(c.Approved) == 0}}
	}
}

// adoptKey gives a call the key of the call of unknown outcome that it repeats, if its tool is idempotent.
func (m *Meter) adoptKey(c *call) {
	earlier := Look(m, func(state *guard.State) *fact.UnknownCall { return guard.Retries(m.policy, state, &c.Call) })
	if earlier != nil {
		c.key, c.Counted = earlier.Key, earlier.Counted
	}
}

// cannotRetry tells the user why a call that had started does not run again, and returns the error for the model.
// The model does not get the guard's reason, which may tell it to call again.
func (d *Dispatcher) cannotRetry(c *call, verdict guard.Verdict) error {
	d.Journal.Warn(fmt.Sprintf("A call of %s was cut off and may have had its effect. The %s rule keeps it from running again: %s",
		c.Name, verdict.Rule, verdict.Reason))
	return errors.New("the outcome is unknown: this call started before the run was interrupted, so it may have had its effect, " +
		"and it cannot be run again to find out; check or ask the user before you repeat it")
}

// inDoubt reports whether a call that ended with an error may have had its effect all the same.
func (c *call) inDoubt(result tool.Result, err error) bool {
	if !c.started {
		return false
	}
	var timeout interface{ Timeout() bool }
	timedOut := errors.As(err, &timeout) && timeout.Timeout()
	// Keeping the key of an idempotent call is safe, whatever went wrong.
	return !c.running || c.cutShort || c.Tool.Idempotent || result.Unanswered || timedOut || errors.Is(err, ErrTemporary)
}

// noteUnknown has the guard remember a call whose outcome is unknown.
func (m *Meter) noteUnknown(c *call) error {
	_, err := m.change(func(state *guard.State) (fact.Fact, error) {
		return guard.AfterUnknownOutcome(m.policy, state, &c.Call, c.key, c.inTotals), nil
	})
	return err
}

// noteSuccess has the guard forget the calls of unknown outcome that a successful call retried or repeated.
func (m *Meter) noteSuccess(c *call) error {
	_, err := m.change(func(state *guard.State) (fact.Fact, error) {
		return guard.AfterSuccess(m.policy, state, &c.Call, c.key), nil
	})
	return err
}

// Abandon is for an open call that will never be resumed. If its entries in the audit log
// show that it started and did not return, the guard remembers that its outcome is unknown.
func (m *Meter) Abandon(turn string, block convo.Block, entries []runlog.Entry) error {
	if Progress(entries) != CutShort || tool.Lookup(block.Name).Delegates {
		return nil
	}
	c := &call{Call: guard.Call{Name: block.Name, ModelInput: block.Input}, key: keyOf(turn, block.ID)}
	c.recallStart(entries)
	return m.noteUnknown(c)
}
