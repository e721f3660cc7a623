package dispatch

import (
	"context"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/tool/ask"
)

// reach reports whether a running command may connect to a host that the owner did not list.
func (d *Dispatcher) reach(ctx context.Context, c *call, address string) bool {
	var granted fact.Fact
	verdict := Look(d.Meter, func(state *guard.State) (verdict guard.Verdict) {
		verdict, granted = guard.Reach(d.Policy, state, address)
		return verdict
	})
	if verdict.Decision != guard.Ask {
		return verdict.Decision == guard.Allow
	}
	answer, err := d.ask(ctx, c, ask.Question{Kind: ask.Permission, Rule: string(verdict.Rule), Text: verdict.Reason})
	return err == nil && answer.Agreed() && d.Meter.Note(granted) == nil
}
