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
	// ErrInvalid means that the agent file, the spec or the options have a mistake.
	ErrInvalid = setup.ErrInvalid
	// ErrUntrusted means that the project asks for permissions that the user has not accepted. Use ReviewTrust to
	// show them to the user.
	ErrUntrusted = setup.ErrUntrusted
	// ErrLimit means that the run ended because it reached one of its Limits.
	ErrLimit = guard.ErrLimit
	// ErrOutput means that the run ended because the model's answers repeatedly failed to match
	// SessionOptions.OutputSchema.
	ErrOutput = loop.ErrOutput
	// ErrStopped means that the run ended because the user answered Stop, or because it was cancelled.
	ErrStopped = dispatch.ErrStopped
	// ErrWaiting means that a Send ended because the run is waiting for an answer. Call Session.Continue once the
	// question is answered.
	ErrWaiting = dispatch.ErrWaiting
	// ErrPaused means that a Send ended because of Session.Pause. Call Session.Continue to resume the run.
	ErrPaused = dispatch.ErrPaused
	// ErrTemporary marks a failure that a later attempt may not have. Wrap it in the error that your tool, [Hook]
	// or [Meter] returns:
	//
	//	return "", fmt.Errorf("%w: %w", corral.ErrTemporary, err)
	//
	// The model is not told about the failure. The call stays open, the Send ends as Paused with that error, and
	// the next Continue or Send retries the call with the same Call.Key. So a tool may return ErrTemporary only if
	// it had no effect or is idempotent.
	ErrTemporary = dispatch.ErrTemporary
	// ErrBusy means that the session is already handling a Send, that another session has the run open, or that
	// another session has taken the run over.
	ErrBusy = runstore.ErrBusy
	// ErrIdle means that Steer was called with no Send in progress.
	ErrIdle = loop.ErrIdle
	// ErrNoRun means that the tenant has no run with that ID.
	ErrNoRun = runstore.ErrNoRun
	// ErrNotWaiting means that the question was already answered, has expired, or does not belong to that run.
	ErrNotWaiting = runstore.ErrNotWaiting
	// ErrNothingToUndo means that the run has no change to undo, or no undo to redo.
	ErrNothingToUndo = undo.ErrNothing
	// ErrDamaged means that a stored run failed verification.
	ErrDamaged = runstore.ErrDamaged
	// ErrUnknownKey means that a run or a question was signed with a key that is not in Options.
	ErrUnknownKey = runlog.ErrUnknownKey
)
