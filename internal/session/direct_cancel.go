package session

import (
	"errors"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/store/runlog"
)

// A cancellation in the store acts on a Direct like the answer Stop: the calls that run are ended,
// those that wait are given up, and no call starts until the user has typed again.

// haltIfCancelled returns the run's queue up to its last cancellation, and halts the session if
// there is one. If the queue cannot be read, it ends the calls that are running.
func (d *Direct) haltIfCancelled() ([]runlog.Posted, error) {
	run := d.session.Run
	queue, err := run.Store().Queue(run.ID)
	if err != nil {
		err = fmt.Errorf("%w: looking for a cancellation: %w", dispatch.ErrUnrecorded, err)
		d.halt(err)
		return nil, err
	}
	for i, item := range slices.Backward(queue) {
		if item.Cancels() {
			d.halt(dispatch.ErrStopped)
			return queue[:i+1], nil
		}
	}
	return nil, nil
}

// applyCancellations carries out the cancellations in the queue, and drops the prompts before them.
// The session is halted before a cancellation leaves the queue, so a call cannot miss both.
func (d *Direct) applyCancellations() error {
	items, err := d.haltIfCancelled()
	if len(items) == 0 {
		return err
	}
	if err := d.Cancel(); err != nil {
		return err
	}
	for _, item := range items {
		if err := d.session.Run.Write(runlog.Step{Line: &runlog.Line{Prompt: item.ID}, Taken: item.ID, Durable: true}); err != nil {
			return errors.Join(dispatch.ErrUnrecorded, err)
		}
	}
	return nil
}
