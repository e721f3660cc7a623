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

// Store keeps runs, and the questions and prompts that wait for them. Package postgres has one.
type Store = runstore.Store

// Runs are one tenant's runs of an agent. They need no session, so any replica can use them.
// Ids are matched exactly. It is safe for concurrent use.
type Runs struct {
	agent   *setup.Agent
	options setup.Options
	store   runlog.Store
	undo    undo.Store
}

// Runs returns the runs that sessions with these options keep. Tenant, Home and RunsDir say where
// they are, and Secrets what more to mask in an answer or a prompt. It reads nothing yet.
func (a *Agent) Runs(options SessionOptions) (*Runs, error) {
	store, err := a.internal().Runs(options.internal())
	if err != nil {
		return nil, err
	}
	// A warning of a landing that a crash cut short has no listener here.
	record, err := a.internal().Undo(options.internal(), func(string) {})
	return &Runs{a.internal(), options.internal(), store, record}, err
}

// RunInfo sums up a run.
type RunInfo struct {
	ID string `json:"id"`
	// Status is how the work on the last prompt ended, or one of those that only a RunInfo has.
	Status  Status    `json:"status"`
	Project string    `json:"project,omitempty"` // its folder
	Prompt  string    `json:"prompt"`            // the first; a list cuts it after 1,000 bytes
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
	Calls   int       `json:"calls"`
	Denied  int       `json:"denied"`
	Usage   Usage     `json:"usage"` // of all its sessions
}

// The statuses that only a RunInfo has.
const (
	Queued     Status = runlog.Queued     // it has a prompt, and no session has begun it
	Running    Status = runlog.Running    // a session has it open
	Unfinished Status = runlog.Unfinished // its process was killed, or it never got a prompt
	Damaged    Status = runlog.Damaged    // it is not as it was written
	Unverified Status = runlog.Unverified // it was signed with another key
)

func runInfo(s runlog.Summary) RunInfo {
	return RunInfo{
		ID: s.ID, Status: Status(s.Status), Project: s.Project, Prompt: s.Prompt, Started: s.Started, Updated: s.Updated,
		Calls: s.Calls, Denied: s.Denied, Usage: s.Usage,
	}
}

// Verify checks every line of a run. It fails with ErrDamaged if one was changed, moved or cut,
// or cannot be checked with this key.
func (r *Runs) Verify(ctx context.Context, id string) (RunInfo, error) {
	store := r.store.WithContext(ctx)
	if err := store.Check(id); err != nil {
		return RunInfo{}, err
	}
	summary := store.Verify(id)
	return runInfo(summary), summary.Fault()
}

// History returns a run's events so far, and fails like Verify. A Text event is a whole message, and
// each prompt and each answer has an event too. There are no diffs, and no RunStarted.
func (r *Runs) History(ctx context.Context, id string) ([]Event, error) {
	events, _, err := r.HistoryAfter(ctx, id, 0)
	return events, err
}

// HistoryAfter returns the events of History whose Seq is above after, and the value of after for
// the next call. It reads and verifies only those events, so it is cheap enough to poll.
func (r *Runs) HistoryAfter(ctx context.Context, id string, after int64) (events []Event, next int64, err error) {
	return history(r.store.WithContext(ctx), id, max(after, 0))
}

// History is Runs.History for the session's own run.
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

// Delete removes a run, which may be Queued, with its questions, prompts and Changes. It fails with
// ErrBusy while a session has the run open, unless these runs' options have TakeOver.
func (r *Runs) Delete(ctx context.Context, id string) error {
	if err := r.store.WithContext(ctx).Delete(id); err != nil {
		return err
	}
	return r.undo.Remove(id)
}

// Cancel leaves a mark in the store, which the run's session looks for before each call. The run
// then ends as Stopped: open calls do not run, their questions are withdrawn, and the prompts that
// were posted before the mark are dropped. With no session at work, the next one does that first.
func (r *Runs) Cancel(ctx context.Context, run string) error {
	return r.store.WithContext(ctx).Cancel(run)
}

// Questions returns the questions that can be answered, oldest first: those of one run, or for "" of all.
// If some were signed with an unknown key, it returns the others together with ErrUnknownKey.
func (r *Runs) Questions(ctx context.Context, run string) ([]Question, error) {
	return desk.Inbox{Runs: r.store.WithContext(ctx)}.List(run)
}

// Answer answers a question. A session that is waiting on it goes on by itself; otherwise call Session.Continue.
// The first answer wins: a later one, or one past the deadline, changes nothing and fails with ErrNotWaiting.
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

// Post keeps a prompt in the store, for the next Send or Continue of a run that need not exist yet.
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

// Posted returns the prompts that wait for a run, oldest first, with known secrets masked.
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
