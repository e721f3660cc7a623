package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/types"
)

const (
	// MaxJobs is how many background jobs of one session may run at once.
	MaxJobs = 8
	// defaultWait is how long TaskOutput waits for a job to end.
	defaultWait = 30 * time.Second
)

var errStopped = errors.New("it was stopped")

// job is a command that goes on after its Bash call has returned.
type job struct {
	types.Job // its Status and told need the mutex of jobs
	*execution
	// told is set once the model knows that the job has ended.
	told bool

	ended chan struct{} // closed once err is set
	err   error
}

// jobs are a session's background jobs, in the order of their start.
type jobs struct {
	// starting is held for the whole of a start, which can be slow. The status line needs only mutex.
	starting sync.Mutex
	closed   bool

	mutex sync.Mutex
	all   []*job
}

// startJob returns as soon as the command runs.
func (s *Shell) startJob(call *tool.Call, in input) (tool.Result, error) {
	s.jobs.starting.Lock()
	defer s.jobs.starting.Unlock()
	if s.jobs.closed {
		return tool.Result{}, errors.New("the session is closed")
	}
	if running := s.jobs.with(types.JobRunning); len(running) >= MaxJobs {
		return tool.Result{}, fmt.Errorf("%d jobs are running, which is the most; end one with TaskStop first: %s", MaxJobs, describeJobs(running))
	}
	ctx, stop := context.WithCancelCause(context.Background())
	call = call.Detach(ctx)
	e, err := s.start(ctx, stop, &hostGate{ctx: ctx, reach: call.Reach}, call, in)
	if err != nil {
		stop(nil)
		return tool.Result{}, err
	}
	s.jobs.mutex.Lock()
	defer s.jobs.mutex.Unlock()
	j := &job{execution: e, ended: make(chan struct{}), Job: types.Job{
		ID: "job-" + strconv.Itoa(len(s.jobs.all)+1), Agent: call.Agent, Command: call.Mask.String(in.Command), Started: time.Now(), Status: types.JobRunning,
	}}
	s.jobs.all = append(s.jobs.all, j)
	go s.awaitJob(ctx, j)
	return tool.Result{Text: fmt.Sprintf("Started %s. TaskOutput returns its output, and TaskStop ends it. You are told when it exits.", j.ID)}, nil
}

// awaitJob waits for a job's end. The layer of a job that was stopped goes at once; any other waits for collect.
func (s *Shell) awaitJob(ctx context.Context, j *job) {
	defer close(j.ended)
	j.err = j.process.Wait()
	status := types.JobExited
	if ctx.Err() != nil {
		status, j.err = types.JobStopped, context.Cause(ctx)
	}
	j.stop(nil) // withdraws a question about a host
	j.close()
	if status == types.JobStopped {
		s.folders.release(j.own)
	}
	s.jobs.mutex.Lock()
	defer s.jobs.mutex.Unlock()
	j.Status = status
}

// with returns the jobs that have one of the statuses.
func (list *jobs) with(statuses ...types.JobStatus) []*job {
	list.mutex.Lock()
	defer list.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(list.all), func(j *job) bool { return !slices.Contains(statuses, j.Status) })
}

func (list *jobs) find(id string) (*job, error) {
	list.mutex.Lock()
	defer list.mutex.Unlock()
	for _, j := range list.all {
		if strings.EqualFold(j.ID, strings.TrimSpace(id)) {
			return j, nil
		}
	}
	if len(list.all) == 0 {
		return nil, fmt.Errorf("there is no job %.40q: this session has started none, and no job outlives its session", id)
	}
	return nil, fmt.Errorf("there is no job %.40q; the jobs are %s", id, describeJobs(list.all))
}

func describeJobs(list []*job) string {
	names := make([]string, len(list))
	for i, j := range list {
		names[i] = fmt.Sprintf("%s (%.60q)", j.ID, j.Command)
	}
	return changes.List(names)
}

// syncJobs returns once every running job can see all the changes that were made so far.
func (s *Shell) syncJobs() {
	for _, j := range s.jobs.with(types.JobRunning) {
		j.process.Sync()
	}
}

// Jobs returns the session's jobs, in the order of their start.
func (s *Shell) Jobs() (all []types.Job) {
	s.jobs.mutex.Lock()
	defer s.jobs.mutex.Unlock()
	for _, j := range s.jobs.all {
		all = append(all, j.Job)
	}
	return all
}

// TakeEnded returns the jobs that have ended without the model knowing, and counts the model as told.
// The caller makes a TaskOutput call for each. If agent is not "", only that agent's jobs are taken.
func (s *Shell) TakeEnded(agent string) (ended []types.Job) {
	candidates := s.jobs.with(types.JobExited, types.JobStopped)
	s.jobs.mutex.Lock()
	defer s.jobs.mutex.Unlock()
	for _, j := range candidates {
		if !j.told && (agent == "" || j.Agent == agent) {
			j.told, ended = true, append(ended, j.Job)
		}
	}
	return ended
}

// StopJob ends a job for the user. The model is told at its next step.
func (s *Shell) StopJob(id string) error {
	j, err := s.jobs.find(id)
	if err == nil {
		s.stopJob(j, errors.New("the user stopped it"))
	}
	return err
}

// stopJob ends a running job, and waits for it. It reports whether the job is now a stopped one.
func (s *Shell) stopJob(j *job, cause error) bool {
	j.stop(cause)
	<-j.ended
	s.jobs.mutex.Lock()
	defer s.jobs.mutex.Unlock()
	return j.Status == types.JobStopped
}

// StopJobs ends every job for good. It returns a notice for the user, or "" if no work was lost.
func (s *Shell) StopJobs() (notice string) {
	s.jobs.starting.Lock()
	s.jobs.closed = true
	s.jobs.starting.Unlock()
	unfinished := s.jobs.with(types.JobRunning, types.JobExited)
	for _, j := range unfinished {
		j.stop(errStopped)
	}
	for _, j := range unfinished {
		<-j.ended
		if s.jobs.change(j, types.JobExited, types.JobStopped) {
			s.folders.release(j.own)
		}
	}
	if len(unfinished) == 0 {
		return ""
	}
	return "The session ended, so Corral stopped these background jobs" + s.lostChanges(", and made none of their changes") + ": " + describeJobs(unfinished) + "."
}

// change moves a job from one status to another, and reports whether the job had the first.
func (list *jobs) change(j *job, from, to types.JobStatus) bool {
	list.mutex.Lock()
	defer list.mutex.Unlock()
	if j.Status != from {
		return false
	}
	j.Status, j.told = to, true
	return true
}

// lostChanges returns the words about a stopped job's changes. Below the full sandbox there is no layer, so changes stay.
func (s *Shell) lostChanges(words string) string {
	if s.config.Level != sandbox.Full {
		return ""
	}
	return words
}

type outputInput struct {
	ID      string   `json:"task_id" jsonschema:"Such as job-1"`
	Block   *bool    `json:"block,omitempty" jsonschema:"Wait for the job to end; true by default"`
	Timeout *float64 `json:"timeout,omitempty" jsonschema:"How long to wait, in milliseconds: 30000 by default, 600000 at most"`
}

func (in outputInput) wait() time.Duration {
	switch {
	case in.Block != nil && !*in.Block:
		return 0
	case in.Timeout == nil:
		return defaultWait
	}
	return milliseconds(*in.Timeout)
}

// jobOutput is TaskOutput. It is also how the changes of a job that has exited come to be judged and landed.
func (s *Shell) jobOutput(ctx context.Context, call *tool.Call, in outputInput) (tool.Result, error) {
	j, err := s.jobs.find(in.ID)
	if err != nil {
		return tool.Result{}, err
	}
	j.process.Sync()
	select {
	case <-j.ended:
	case <-time.After(in.wait()):
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return tool.Result{}, context.Cause(ctx)
	}
	s.jobs.mutex.Lock()
	status := j.Status
	j.told = status != types.JobRunning
	s.jobs.mutex.Unlock()
	if status == types.JobExited && s.jobs.change(j, types.JobExited, types.JobDone) {
		result, err := s.finish(ctx, call, j.execution, j.err)
		result.Text = strings.TrimSuffix(s.heading(j, status)+"\n"+result.Text, "\n")
		return result, err
	}
	text := j.output.take()
	if text == "" {
		text = "(no new output)"
	}
	return tool.Result{Text: withNotes(s.heading(j, status)+"\n"+text, []string{j.staleNote()})}, nil
}

func (s *Shell) heading(j *job, status types.JobStatus) string {
	switch status {
	case types.JobRunning:
		return "[" + j.ID + " is running]"
	case types.JobStopped:
		return fmt.Sprintf("[%s has ended: %v%s]", j.ID, j.err, s.lostChanges(". None of its changes were made"))
	}
	if j.err == nil {
		return "[" + j.ID + " has exited with status 0]"
	}
	return "[" + j.ID + " has exited and failed]"
}

type stopInput struct {
	ID string `json:"task_id" jsonschema:"Such as job-1"`
}

// jobStop is TaskStop.
func (s *Shell) jobStop(_ context.Context, _ *tool.Call, in stopInput) (tool.Result, error) {
	j, err := s.jobs.find(in.ID)
	if err != nil {
		return tool.Result{}, err
	}
	if !s.stopJob(j, errStopped) {
		return tool.Result{Text: j.ID + " had already exited."}, nil
	}
	s.jobs.change(j, types.JobStopped, types.JobStopped) // the model needs no further notice
	return tool.Result{Text: "Stopped " + j.ID + "." + s.lostChanges(" None of its changes were made.")}, nil
}
