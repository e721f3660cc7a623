package corral

import (
	"context"
	"errors"
	"time"

	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/runstore"
)

// Prune deletes the runs that were last used before a time and have ended, and returns their ids.
// A run has ended if it is Finished, Failed, Limited or Stopped and no prompt waits for it. To
// remove others, use ListPage and Delete.
func (r *Runs) Prune(ctx context.Context, before time.Time) (deleted []string, err error) {
	if before.IsZero() {
		return nil, setup.Invalid(errors.New("name the time before which runs are pruned"))
	}
	unforced := *r
	unforced.store.TakeOver = false // a run that was opened just now is in use again
	for run, err := range r.store.WithContext(ctx).List(runstore.Query{Before: before}) {
		if err != nil {
			return deleted, err
		}
		if status := Status(run.Status); status != Finished && status != Failed && status != Limited && status != Stopped {
			continue
		}
		posted, err := r.Posted(ctx, run.ID)
		if err == nil && len(posted) == 0 {
			if err = unforced.Delete(ctx, run.ID); err == nil {
				deleted = append(deleted, run.ID)
			}
		}
		if err != nil && !errors.Is(err, ErrBusy) && !errors.Is(err, ErrNoRun) {
			return deleted, err
		}
	}
	return deleted, nil
}

// Erase deletes all that the agent keeps of the tenant: every run with its questions and prompts,
// memory, undo data, sign-ins, and the writable folders that the tenant's sessions had to themselves.
//
// It fails with ErrBusy if a session has a run open, unless these runs' options have TakeOver.
// After an error, call it again. Stop sending the tenant's prompts first, since one starts a new run.
func (r *Runs) Erase(ctx context.Context) error {
	if r.options.Tenant == "" {
		return setup.Invalid(errors.New("name the Tenant to erase"))
	}
	// A run that is used meanwhile moves in the list, so it is read until it is empty.
	for {
		ids, err := r.store.WithContext(ctx).IDsToErase()
		if err != nil {
			return err
		}
		var deleted bool
		for _, id := range ids {
			err := r.Delete(ctx, id)
			if err != nil && !errors.Is(err, ErrNoRun) {
				return err
			}
			deleted = deleted || err == nil
		}
		if !deleted {
			return r.agent.EraseTenantFiles(r.options)
		}
	}
}
