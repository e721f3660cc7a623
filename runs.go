package corral

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/loop"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/runstore"
)

// Store is a storage backend for runs, and for their pending questions and prompts. Package postgres provides one.
type Store = runstore.Store

// Runs gives access to one tenant's stored runs of an agent. Use it to list, verify and delete runs, and to answer
// their questions. It needs no session, so any replica of a service can use it. A run's ID must be given in full.
// Runs is safe for concurrent use.
type Runs struct {
	agent   *setup.Agent
	options setup.Options
	store   runlog.Store
	undo    undo.Store
}

// Runs returns access to the runs that sessions with these options store. The options Tenant, Home and RunsDir
// select the runs, and Secrets adds values to mask in answers and prompts. No run is read until you call a method.
func (a *Agent) Runs(options SessionOptions) (*Runs, error) {
	store, err := a.internal().Runs(options.internal())
	if err != nil {
		return nil, err
	}
	// There is no session here to receive a warning about a landing that a crash interrupted.
	record, err := a.internal().Undo(options.internal(), func(string) {})
	return &Runs{a.internal(), options.internal(), store, record}, err
}

// RunInfo is the summary of a stored run.
type RunInfo struct {
	ID string `json:"id"`
	// Status says how the work on the last prompt ended. It can also be Queued, Running, Unfinished, Damaged or
	// Unverified.
	Status  Status    `json:"status"`
	Project string    `json:"project,omitempty"` // the project folder
	Prompt  string    `json:"prompt"`            // the first prompt's words, or else its material; lists truncate it to 1,000 bytes
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
	Calls   int       `json:"calls"`
	Denied  int       `json:"denied"`
	Usage   Usage     `json:"usage"` // the total of all the run's sessions
}

// The statuses that only a RunInfo has.
const (
	Queued     Status = runlog.Queued     // the run has a prompt, but no session has started it
	Running    Status = runlog.Running    // a session has the run open
	Unfinished Status = runlog.Unfinished // the run's process was killed, or the run never got a prompt
	Damaged    Status = runlog.Damaged    // the stored run was altered after it was written
	Unverified Status = runlog.Unverified // the run was signed with an unknown key
)

func runInfo(s runlog.Summary) RunInfo {
	return RunInfo{
		ID: s.ID, Status: Status(s.Status), Project: s.Project, Prompt: s.Prompt, Started: s.Started, Updated: s.Updated,
		Calls: s.Calls, Denied: s.Denied, Usage: s.Usage,
	}
}

// Verify checks every line of a stored run against its signatures, to detect tampering. It fails with ErrDamaged if
// a line was changed, moved or removed, or cannot be checked with the agent's keys.
func (r *Runs) Verify(ctx context.Context, id string) (RunInfo, error) {
	store := r.store.WithContext(ctx)
	if err := store.Check(id); err != nil {
		return RunInfo{}, err
	}
	summary := store.Verify(id)
	return runInfo(summary), summary.Fault()
}

// History returns a run's stored events, after verifying them as Verify does. Unlike the events of Send, each Text
// event is a whole message, every prompt and every answer has an event, and there are no diffs and no RunStarted.
func (r *Runs) History(ctx context.Context, id string) ([]Event, error) {
	events, _, err := r.HistoryAfter(ctx, id, 0)
	return events, err
}

// HistoryAfter is like History, but returns only the events whose Seq is greater than after. Pass next as after in
// the following call. HistoryAfter reads and verifies only the new events, so it is cheap enough to poll.
func (r *Runs) HistoryAfter(ctx context.Context, id string, after int64) (events []Event, next int64, err error) {
	return history(r.store.WithContext(ctx), id, max(after, 0))
}

// History returns the stored events of the session's run. See [Runs.History].
func (s *Session) History() ([]Event, error) {
	events, _, err := history(s.inner.Run.Store(), s.ID(), 0)
	return events, err
}

func history(store runlog.Store, id string, after int64) (events []Event, next int64, err error) {
	next, err = loop.History(store, id, after, func(from dispatch.Event) {
		if event, public := publicEvent(id, from); public {
			events = append(events, event)
		}
	})
	return events, next, err
}

// Delete removes a run, even a Queued one, with its questions, its prompts and its undo history. It fails with
// ErrBusy while a session has the run open, unless TakeOver was set in the options given to [Agent.Runs].
func (r *Runs) Delete(ctx context.Context, id string) error {
	if err := r.store.WithContext(ctx).Delete(id); err != nil {
		return err
	}
	return r.undo.Remove(id)
}

// Cancel stops a run from any process. It stores a cancellation, which the run's session checks for before each
// tool call. The run then ends as Stopped: open calls do not run, their questions are withdrawn, and prompts that
// were posted before the cancellation are dropped. If no session is working on the run, the next session applies
// the cancellation first.
func (r *Runs) Cancel(ctx context.Context, run string) error {
	return r.store.WithContext(ctx).Cancel(run)
}

// Questions returns the questions that are waiting for an answer, oldest first. Pass a run's ID for that run's
// questions, or "" for those of all runs. If some questions were signed with an unknown key, Questions returns the
// others together with ErrUnknownKey.
func (r *Runs) Questions(ctx context.Context, run string) ([]Question, error) {
	return desk.Inbox{Runs: r.store.WithContext(ctx)}.List(run)
}

// Answer stores the answer to a question. A session that is blocked on the question continues by itself; if the
// Send ended with ErrWaiting, call [Session.Continue]. The first answer wins. A second answer, or one after the
// deadline, changes nothing and fails with ErrNotWaiting.
func (r *Runs) Answer(ctx context.Context, run, question string, answer Answer) error {
	if run == "" {
		return fmt.Errorf("name the question's run: %w", ErrNotWaiting)
	}
	inbox := desk.Inbox{Runs: r.store.WithContext(ctx)}
	found, err := inbox.Find(run, question)
	if err != nil {
		return err
	}
	answer.By = cmp.Or(answer.By, "the host")
	if err := found.Check(answer); err != nil {
		return setup.Invalid(err)
	}
	prepared, err := r.agent.Resolve(r.options)
	if err != nil {
		return err
	}
	return inbox.Answer(found, redact.Fields(prepared.Mask, answer))
}

// Post queues a prompt in the store. The run's next Send or Continue delivers it to the model. The run need not
// exist yet.
func (r *Runs) Post(ctx context.Context, run string, prompt Prompt) error {
	if err := runlog.CheckID(run); err != nil {
		return setup.Invalid(err)
	}
	prepared, err := r.agent.Resolve(r.options)
	if err != nil {
		return err
	}
	return loop.Post(r.store.WithContext(ctx), prepared.Mask, run, loop.NewPrompt(ctx, prompt))
}

// Posted returns the prompts that are queued for a run, oldest first, with known secrets masked.
func (r *Runs) Posted(ctx context.Context, run string) (prompts []Prompt, err error) {
	queue, err := r.store.WithContext(ctx).Queue(run)
	for _, item := range queue {
		if item.Cancels() {
			prompts = nil
		} else if item.Fault == nil {
			stored, err := loop.Decode(item)
			if err != nil {
				return nil, err
			}
			prompts = append(prompts, stored.Prompt)
		}
	}
	return prompts, err
}
