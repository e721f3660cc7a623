package corral

import (
	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/loop"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/runstore"
)

// Errors to test for with errors.Is.
var (
	// ErrInvalid marks a fault in the agent file, the spec or the options.
	ErrInvalid = setup.ErrInvalid
	// ErrUntrusted is the cause when a folder asks for permissions that the user has not accepted. See ReviewTrust.
	ErrUntrusted = setup.ErrUntrusted
	// ErrLimit ends a run that has reached one of its Limits.
	ErrLimit = guard.ErrLimit
	// ErrOutput ends a run whose answers keep failing SessionOptions.OutputSchema.
	ErrOutput = loop.ErrOutput
	// ErrStopped ends a run when the user answers Stop.
	ErrStopped = dispatch.ErrStopped
	// ErrWaiting ends a Send whose run waits for an answer.
	ErrWaiting = dispatch.ErrWaiting
	// ErrPaused ends a Send after Session.Pause.
	ErrPaused = dispatch.ErrPaused
	// ErrTemporary is for a tool, a [Hook] or a [Meter] to wrap in its error when a later attempt may succeed:
	//
	//	return "", fmt.Errorf("%w: %w", corral.ErrTemporary, err)
	//
	// The model is not told. The call stays open, the Send ends as Paused with that error, and the
	// next Continue or Send tries again with the same Call.Key. So a tool may return ErrTemporary
	// only if it had no effect or is idempotent.
	ErrTemporary = dispatch.ErrTemporary
	// ErrBusy says that the session is at work, that another session has the run open, or that one has taken it over.
	ErrBusy = runstore.ErrBusy
	// ErrIdle says that there is no Send to steer.
	ErrIdle = loop.ErrIdle
	// ErrNoRun says that the tenant has no run of that id.
	ErrNoRun = runstore.ErrNoRun
	// ErrNotWaiting says that an answer comes too late, or is to no question of that run.
	ErrNotWaiting = runstore.ErrNotWaiting
	// ErrNothingToUndo says that a run has no change to undo, or no undo to take back.
	ErrNothingToUndo = undo.ErrNothing
	// ErrDamaged says that a run does not verify.
	ErrDamaged = runstore.ErrDamaged
	// ErrUnknownKey says that a run or a question was signed with none of the keys in Options.
	ErrUnknownKey = runlog.ErrUnknownKey
)
