package types

import "time"

// Job describes a background job: a command that keeps running after its Bash call has returned.
type Job struct {
	ID      string // such as job-1
	Agent   string // the agent or subagent that started it
	Command string // with known secrets masked
	Started time.Time
	Status  JobStatus
}

// JobStatus is the state of a background job.
type JobStatus string

// The statuses of a job.
const (
	JobRunning JobStatus = "running"
	JobExited  JobStatus = "exited"  // the command exited; the guard judges its file changes at the agent's next step
	JobDone    JobStatus = "done"    // the command exited, and the guard has judged its file changes
	JobStopped JobStatus = "stopped" // the job was stopped, and its file changes were discarded
)
