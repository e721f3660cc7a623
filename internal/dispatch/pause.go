package dispatch

import (
	"context"
	"errors"
)

// ErrPaused ends the work on a prompt at a point from which it can go on.
var ErrPaused = errors.New("the run was paused")

// pause is a request to stop. The journal's lock guards it.
type pause struct {
	ctx    context.Context // made when it is first needed
	cancel context.CancelFunc
}

func (j *Journal) currentPause() pause {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.pause.ctx == nil {
		j.pause.ctx, j.pause.cancel = context.WithCancel(context.Background())
	}
	return j.pause
}

// Pause lets running calls finish, and stops any new call from starting.
func (j *Journal) Pause() { j.currentPause().cancel() }

// Paused reports whether Pause has been called since Unpause.
func (j *Journal) Paused() bool { return j.currentPause().ctx.Err() != nil }

// Unpause lets the next work run.
func (j *Journal) Unpause() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pause = pause{}
}

// Pausable returns a context that Pause also cancels. Use it only for work that can safely be repeated.
func (j *Journal) Pausable(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(j.currentPause().ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
