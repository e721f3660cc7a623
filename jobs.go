package corral

import (
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/types"
)

// Job describes a background job. See [types.Job].
type Job = types.Job

// JobStatus says where a background job stands.
type JobStatus = types.JobStatus

// The statuses of a job.
const (
	JobRunning = types.JobRunning
	JobExited  = types.JobExited
	JobDone    = types.JobDone
	JobStopped = types.JobStopped
)

// Jobs returns the background jobs that the session's agents have started, in order.
func (s *Session) Jobs() []Job {
	shell, err := s.inner.Shell()
	if err != nil {
		return nil
	}
	return shell.Jobs()
}

// StopJob ends a background job, and makes none of its changes. The model is told at its next step.
func (s *Session) StopJob(id string) error {
	shell, err := s.inner.Shell()
	if err == nil {
		err = shell.StopJob(id)
	}
	if err != nil {
		return setup.Invalid(err)
	}
	return nil
}

// Forward opens a port of the sandbox's network on 127.0.0.1, until the session ends, and returns the
// address to connect to. That address has the same port if the port is free.
//
// Call it only when the user asks. Every user of the machine can connect to the port, and a page that
// is served there runs the agent's code in the user's browser, where shell.allowedHosts does not hold.
func (s *Session) Forward(port int) (address string, err error) {
	shell, err := s.inner.Shell()
	if err == nil {
		address, err = shell.Forward(port)
	}
	if err != nil {
		return "", setup.Invalid(err)
	}
	return address, nil
}
