package corral

import (
	"context"

	"github.com/corral/corral/internal/store/undo"
)

// Changes is the history of the file changes that one run made, through file tools and sandboxed commands. Use it
// to show a diff or to undo the changes. The history is stored in Corral's home folder, even if the run is in a
// Store. A Changes is safe for concurrent use.
type Changes struct{ run *undo.Run }

// Changes returns the history of file changes of the session's run.
func (s *Session) Changes() *Changes { return &Changes{s.inner.Dispatcher.Record.Undo} }

// Changes returns the history of file changes of the run with the given id. The run needs no open session.
func (r *Runs) Changes(ctx context.Context, id string) (*Changes, error) {
	if err := r.store.WithContext(ctx).Check(id); err != nil {
		return nil, err
	}
	return &Changes{r.undo.Run(id)}, nil
}

// DiffOptions select the changes that [Changes.Diff] reports. The zero value selects all of the run's changes that
// have not been undone.
type DiffOptions struct {
	Latest bool   // only the changes that the next undo would revert
	Call   string // only the changes of the call with this ID, even if they were undone
}

// Diff returns the selected changes as they were made. It does not read the files' current content.
func (c *Changes) Diff(options DiffOptions) (Diff, error) {
	return c.run.Changes(undo.Selection{All: !options.Latest, Call: options.Call})
}

// UndoOptions select what [Changes.PlanUndo] reverts. The zero value selects the changes of the latest prompt that
// changed any file.
type UndoOptions struct {
	All  bool // revert the changes of every prompt or, with Redo, every undo
	Redo bool // restore what the latest undo reverted
}

// UndoPlan is an undo that has been prepared but not applied. Show it to the user, and then call Apply.
type UndoPlan struct {
	// Diff shows what Apply would change.
	Diff Diff
	// Left lists the paths that Apply will not revert. A path is left alone if it has changed since the agent wrote
	// it, if its old content is no longer stored, or if it must change together with such a path, as in a rename or
	// a branch switch.
	Left []string
	// Earlier reports that the latest prompt has no changes to revert, so Diff belongs to an earlier prompt.
	Earlier bool

	plan *undo.Plan
}

// PlanUndo prepares an undo without changing any file. It fails with ErrNothingToUndo if there is nothing to
// revert.
func (c *Changes) PlanUndo(ctx context.Context, options UndoOptions) (*UndoPlan, error) {
	plan, err := c.run.Plan(ctx, options.All, options.Redo)
	if err != nil {
		return nil, err
	}
	return &UndoPlan{Diff: plan.Summary, Left: plan.Left, Earlier: plan.Earlier, plan: plan}, nil
}

// Apply performs the undo, either completely or not at all. It fails if one of the files has changed since
// PlanUndo, or if another process has one of them open for writing. The model is told about the undo with the run's
// next prompt.
func (p *UndoPlan) Apply(ctx context.Context) error { return p.plan.Apply(ctx) }
