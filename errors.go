package corral

import (
	"errors"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/loop"
	"github.com/corral/corral/internal/setup"
)

// Errors to test for with errors.Is.
var (
	// ErrInvalid marks a fault in the agent file, the spec or the options.
	ErrInvalid = setup.ErrInvalid
	// ErrUntrusted is the cause when a folder asks for powers that the person has not accepted. See ReviewTrust.
	ErrUntrusted = setup.ErrUntrusted
	// ErrLimit ends a run that has reached one of its Limits.
	ErrLimit = guard.ErrLimit
	// ErrOutput ends a run whose answers keep failing SessionOptions.OutputSchema.
	ErrOutput = loop.ErrOutput
	// ErrStopped ends a run when the person answers Stop.
	ErrStopped = dispatch.ErrStopped
)

// marked is an error of a kind, in words of its own.
type marked struct {
	text string
	kind error
}

func (m marked) Error() string { return m.text }
func (m marked) Unwrap() error { return m.kind }

// masked keeps an error's kind only if its words hold no secret.
func masked(mask *redact.Redactor, err error) error {
	if text := mask.String(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}
