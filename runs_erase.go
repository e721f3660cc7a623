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
	store := r.store.WithContext(ctx)
	for run, err := range store.List(runstore.Query{Before: before}) {
		if err != nil {
			return deleted, err
		}
		if status := Status(run.Status); status != Finished && status != Failed && status != Limited && status != Stopped {
			continue
		}
		posted, err := r.Posted(ctx, run.ID)
		if err == nil && len(posted) == 0 {
			// The store checks the age again, since the run may have been used after it was listed.
			if err = store.DeleteIfIdle(run.ID, before); err == nil {
				deleted, err = append(deleted, run.ID), r.undo.Remove(run.ID)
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
// If these runs' options have a Project and not SharedFolders, its writable folders count as the
// tenant's too, unless another tenant has used them.
//
// It fails with ErrBusy if a session has a run open, unless these runs' options have TakeOver.
// After an error, call it again. Stop sending the tenant's prompts first, since one starts a new run.
func (r *Runs) Erase(ctx context.Context) error {
	if r.options.Tenant == "" {
		return setup.Invalid(errors.New("name the Tenant to erase"))
	}
	// This comes first, since the runs of earlier releases are the only record of their folders.
	if err := r.agent.ClaimFoldersToErase(r.options, r.store.WithContext(ctx)); err != nil {
		return err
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
