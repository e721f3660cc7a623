package dispatch

import (
	"context"
	"slices"
	"sync"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/tool"
)

// delegatedChanges collects the files that a subagent's calls change, for the agent that started the subagent.
// A subagent's own report may leave files out, and an interrupted subagent gives no report.
type delegatedChanges struct {
	mu    sync.Mutex
	paths []string
}

type delegatedKey struct{}

// collectDelegated returns the context for one call's tool. The calls that are dispatched under it add to the list.
func collectDelegated(ctx context.Context) (context.Context, *delegatedChanges) {
	list := &delegatedChanges{}
	return context.WithValue(ctx, delegatedKey{}, list), list
}

// reportDelegated adds what a call changed to the list of the call that delegated it, if there is one.
func reportDelegated(ctx context.Context, changed tool.Changed) {
	if list, ok := ctx.Value(delegatedKey{}).(*delegatedChanges); ok {
		list.mu.Lock()
		defer list.mu.Unlock()
		list.paths = append(list.paths, changed.Paths...)
	}
}

// note returns the line that tells the model of the changes, or "" if there are none.
func (list *delegatedChanges) note(mask *redact.Redactor) string {
	list.mu.Lock()
	defer list.mu.Unlock()
	if len(list.paths) == 0 {
		return ""
	}
	return changedNote(mask, tool.Changed{Paths: slices.Compact(slices.Sorted(slices.Values(list.paths)))})
}
