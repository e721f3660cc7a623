package types

import "time"

// Job describes a background job: a command that goes on after its Bash call has returned.
type Job struct {
	ID      string // such as job-1
	Agent   string // the agent or subagent that started it
	Command string // masked
	Started time.Time
	Status  JobStatus
}

// JobStatus says where a background job stands.
type JobStatus string

// The statuses of a job.
const (
	JobRunning JobStatus = "running"
	JobExited  JobStatus = "exited"  // by itself; its changes are judged at the agent's next step
	JobDone    JobStatus = "done"    // it exited, and its changes have been judged
	JobStopped JobStatus = "stopped" // none of its changes were made
)
