package corral

import (
	"context"
	"errors"
	"time"

	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/runstore"
)

// Prune deletes the runs that have ended and were last used before the given time, and returns their IDs. Call it
// regularly to enforce a retention period. A run has ended if it is Finished, Failed, Limited or Stopped and has no
// queued prompt. To remove other runs, use ListPage and Delete.
func (r *Runs) Prune(ctx context.Context, before time.Time) (deleted []string, err error) {
	if before.IsZero() {
		return nil, setup.Invalid(errors.New("Prune needs a time before which runs are deleted"))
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

// Erase deletes everything that the agent stores about the tenant, for example when a customer closes their
// account. That is every run with its questions and prompts, memory, undo history, sign-ins, and the writable
// folders that only this tenant's sessions used. If the options given to [Agent.Runs] have a Project and not
// SharedFolders, that project's writable folders are deleted too, unless another tenant has used them.
//
// Stop sending the tenant's prompts first, because a prompt would start a new run. Erase fails with ErrBusy if a
// session has a run open, unless the options have TakeOver. After an error, call Erase again.
func (r *Runs) Erase(ctx context.Context) error {
	if r.options.Tenant == "" {
		return setup.Invalid(errors.New("name the Tenant to erase"))
	}
	// This comes first, since the runs of earlier releases are the only record of their folders.
	if err := r.agent.ClaimFoldersToErase(r.options, r.store.WithContext(ctx)); err != nil {
		return err
	}
	// A run that is used meanwhile moves within the list, so read the list again until it is empty.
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
