package corral

import (
	"context"

	"github.com/corral/corral/internal/store/undo"
)

// Changes is the record of what one run's file tools and sandboxed commands did to files. It lies in
// Corral's home, even if the run is in a Store. It is safe for concurrent use.
type Changes struct{ run *undo.Run }

// Changes returns the record of the session's run.
func (s *Session) Changes() *Changes { return &Changes{s.inner.Dispatcher.Record.Undo} }

// Changes returns the record of a run, which needs no session.
func (r *Runs) Changes(ctx context.Context, id string) (*Changes, error) {
	if err := r.store.WithContext(ctx).Check(id); err != nil {
		return nil, err
	}
	return &Changes{r.undo.Run(id)}, nil
}

// DiffOptions say which changes are meant. The zero value is all that the run changed, less what was undone.
type DiffOptions struct {
	Latest bool   // only those that the next undo would take back
	Call   string // only those of the call with this id, undone or not
}

// Diff sums up changes as they were made. It does not look at the files as they are now.
func (c *Changes) Diff(options DiffOptions) (Diff, error) {
	return c.run.Changes(undo.Selection{All: !options.Latest, Call: options.Call})
}

// UndoOptions say what to take back. The zero value is the changes of the latest prompt that made any.
type UndoOptions struct {
	All  bool // those of every prompt, or with Redo every undo
	Redo bool // restore what the latest undo took back
}

// UndoPlan is an undo that has been worked out, and not yet made.
type UndoPlan struct {
	// Diff is what Apply would do.
	Diff Diff
	// Left are the paths that stay as they are. Each has changed since, or its old content is no longer kept,
	// or it belongs with such a path: as the other name in a rename, or as part of a branch switch.
	Left []string
	// Earlier reports that the latest prompt has no changes to take back, so Diff belongs to a prompt before it.
	Earlier bool

	plan *undo.Plan
}

// PlanUndo works out an undo, to be shown to the user. It fails with ErrNothingToUndo if there is none to make.
func (c *Changes) PlanUndo(ctx context.Context, options UndoOptions) (*UndoPlan, error) {
	plan, err := c.run.Plan(ctx, options.All, options.Redo)
	if err != nil {
		return nil, err
	}
	return &UndoPlan{Diff: plan.Summary, Left: plan.Left, Earlier: plan.Earlier, plan: plan}, nil
}

// Apply makes the undo, whole or not at all. It fails if one of its files has changed since the plan was made,
// or if another process has one open for writing. The model is told of it with the run's next prompt.
func (p *UndoPlan) Apply(ctx context.Context) error { return p.plan.Apply(ctx) }
