package loop

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/store/runlog"
)

// cancelInterval is how often a runner's session looks for a cancellation during a call or a request.
const cancelInterval = time.Second

func (s *Session) queue() ([]runlog.Posted, error) {
	queue, err := s.Run.Store().Queue(s.Run.ID)
	if err != nil {
		return nil, fmt.Errorf("%w: reading the run's prompts: %w", dispatch.ErrUnrecorded, err)
	}
	return queue, nil
}

// checkCancelled returns ErrStopped if a cancellation waits in the store. It fails if it cannot tell.
func (s *Session) checkCancelled() error {
	queue, err := s.queue()
	if slices.ContainsFunc(queue, runlog.Posted.Cancels) {
		return dispatch.ErrStopped
	}
	return err
}

// watchForCancellation lets a cancellation interrupt a long call or request. Any other host has
// the session at hand, and cancels its context.
func (s *Session) watchForCancellation(ctx context.Context) (stop func()) {
	if !s.Run.Managed() {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		store := s.Run.Store().WithContext(ctx)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(cancelInterval):
			}
			// A failure need not end the work: the check before the next call would meet it too.
			if queue, _ := store.Queue(s.Run.ID); slices.ContainsFunc(queue, runlog.Posted.Cancels) {
				s.Dispatcher.Journal.Halt(dispatch.ErrStopped)
			}
		}
	})
	return func() {
		cancel()
		watcher.Wait()
	}
}

// lastCancellation returns the index of the last cancellation that the run has not had, or -1.
func (s *Session) lastCancellation(queue []runlog.Posted) int {
	for i, item := range slices.Backward(queue) {
		if item.Cancels() && !s.delivered[item.ID] {
			return i
		}
	}
	return -1
}

// applyCancellations carries out the cancellations in the queue, and leaves the prompts that came after them.
func (s *Session) applyCancellations(ctx context.Context) error {
	queue, err := s.queue()
	if err != nil {
		return err
	}
	last := s.lastCancellation(queue)
	for _, item := range queue[last+1:] {
		if item.Cancels() { // it was carried out, and a crash left it in the queue
			if err := s.Run.Write(runlog.Step{Taken: item.ID}); err != nil {
				return err
			}
		}
	}
	if last < 0 {
		return nil
	}
	return s.stopAndDrop(ctx, queue[:last+1])
}

// Cancel ends the work that is left: open calls, their questions, and prompts that were posted.
func (s *Session) Cancel() error {
	return s.Do(context.Background(), func(ctx context.Context) error {
		queue, err := s.queue()
		if err != nil {
			return err
		}
		return s.stopAndDrop(ctx, queue)
	})
}

// stopAndDrop ends the run as Stopped, unless it had nothing left to do, and takes items out of its
// queue. A cancellation goes after the prompts that it drops, so a crash in between loses nothing.
func (s *Session) stopAndDrop(ctx context.Context, items []runlog.Posted) error {
	hasPrompt := slices.ContainsFunc(items, func(item runlog.Posted) bool { return !item.Cancels() && !s.delivered[item.ID] })
	if s.ended.Status != Stopped && (hasPrompt || s.ended.Status != Finished) {
		s.ended = runlog.Entry{}
		if last, err := s.finish(ctx, dispatch.ErrStopped, "", 0); last.Status != Stopped || s.ended.Status == "" {
			return err
		}
	}
	for _, item := range items {
		if err := s.Run.Write(runlog.Step{Line: &runlog.Line{Prompt: item.ID}, Taken: item.ID}); err != nil {
			return err
		}
		s.delivered[item.ID] = true
	}
	return s.Run.Write(runlog.Step{Durable: true})
}
