package loop

import (
	"context"
	"errors"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/types"
)

// How the work on a prompt can end, as the audit log stores it.
const (
	Finished    = string(types.Finished)
	Failed      = string(types.Failed)
	Limited     = string(types.Limited)
	Stopped     = string(types.Stopped)
	Interrupted = string(types.Interrupted)
	Waiting     = string(types.Waiting)
	Paused      = string(types.Paused)
)

// status tells how the work ended. What halted it counts for more than the error that followed.
func (s *Session) status(ctx context.Context, err error) (string, error) {
	if err == nil {
		return Finished, nil
	}
	cause := context.Cause(ctx)
	if limit, ok := errors.AsType[*guard.LimitError](cause); ok {
		return Limited, limit
	}
	switch {
	case errors.Is(cause, dispatch.ErrStopped), errors.Is(err, dispatch.ErrStopped):
		return Stopped, dispatch.ErrStopped
	case errors.Is(cause, dispatch.ErrUnrecorded):
		return Failed, Masked(s.Setup.Mask, cause)
	case cause != nil:
		return Interrupted, marked{"the run was interrupted", ctx.Err()}
	case errors.Is(err, dispatch.ErrWaiting):
		return Waiting, dispatch.ErrWaiting
	case errors.Is(err, dispatch.ErrPaused):
		return Paused, dispatch.ErrPaused
	case errors.Is(err, dispatch.ErrTemporary):
		return Paused, Masked(s.Setup.Mask, err)
	}
	return Failed, Masked(s.Setup.Mask, err)
}

// endedWith returns again the error of work that ended without an answer, and cannot go on.
func (s *Session) endedWith() error {
	if s.ended.Status == Stopped {
		return dispatch.ErrStopped
	}
	return errors.New(s.ended.Reason)
}

// marked is an error of a kind, in words of its own. It does not unwrap, since the other's words may hold a secret.
type marked struct {
	text string
	kind error
}

func (m marked) Error() string        { return m.text }
func (m marked) Is(target error) bool { return errors.Is(m.kind, target) }

func (m marked) As(target any) bool {
	_, wordless := target.(**engine.StatusError)
	return wordless && errors.As(m.kind, target)
}

// Masked returns an error of the same kind whose words hold no secret.
func Masked(mask *redact.Redactor, err error) error {
	if text := mask.String(err.Error()); text != err.Error() {
		return marked{text, err}
	}
	return err
}
