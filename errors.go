package corral

import "errors"

// Errors to test for with errors.Is.
var (
	// ErrInvalid marks a fault in the agent file, the spec or the options.
	ErrInvalid = errors.New("the agent is not valid")
	// ErrLimit ends a run that has reached one of its Limits.
	ErrLimit = errors.New("the run reached a limit")
	// ErrStopped ends a run when the person answers Stop.
	ErrStopped = errors.New("the person stopped the run")
)

// marked is an error of a kind, in words of its own.
type marked struct {
	text string
	kind error
}

func (m marked) Error() string { return m.text }
func (m marked) Unwrap() error { return m.kind }

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return marked{err.Error(), ErrInvalid}
}
