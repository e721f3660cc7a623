package corral

import (
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/types"
)

// Job describes a background job. See [types.Job].
type Job = types.Job

// JobStatus is the state of a background job.
type JobStatus = types.JobStatus

// The statuses of a job.
const (
	JobRunning = types.JobRunning
	JobExited  = types.JobExited
	JobDone    = types.JobDone
	JobStopped = types.JobStopped
)

// Jobs returns the background jobs that the agent and its subagents have started in this session, oldest first.
func (s *Session) Jobs() []Job {
	shell, err := s.inner.Shell()
	if err != nil {
		return nil
	}
	return shell.Jobs()
}

// StopJob ends a background job and discards its file changes. The model is told at its next step.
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

// Forward makes a port inside the sandbox reachable on 127.0.0.1 until the session ends, for example so that the
// user can open a development server. It returns the address to connect to, which has the same port number if that
// port is free.
//
// Call Forward only when the user asks for it. Every user of the machine can connect to the port. A page that is
// served there runs the agent's code in the user's browser, where shell.allowedHosts does not apply.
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
