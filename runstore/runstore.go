// Package runstore defines the interface to the storage backend for runs. Import it only to write a store of your
// own, and test that store with corraltest.Store. By default Corral stores runs in files, and package postgres
// provides a store for PostgreSQL.
//
// A store holds opaque bytes and must return them unchanged. Corral masks secrets in the data and signs it before
// writing, and verifies it after reading. A store must match every name exactly, and must never return one
// [Owner]'s data for another.
package runstore

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"
)

// Store holds runs, and their pending questions and prompts. An implementation must be safe for concurrent use.
type Store interface {
	// Create creates a run with its first change, and returns the run's writer. If the run exists, Create fails
	// with ErrExists or ErrBusy.
	Create(ctx context.Context, run Run, first Change) (Writer, error)
	// Open returns a writer for an existing run. It fails with ErrNoRun if the run does not exist, and with ErrBusy
	// if the run has a writer. With takeOver, Open replaces that writer instead, provided that the store can stop
	// the old writer from appending anything more.
	Open(ctx context.Context, run Run, takeOver bool) (Writer, error)
	// Stat returns a run's state, or fails with ErrNoRun.
	Stat(ctx context.Context, run Run) (State, error)
	// Lines yields the lines of a log in order, after skipping the first skip lines. A line's bytes need only stay
	// valid until the next line is yielded.
	Lines(ctx context.Context, run Run, log Log, skip int64) iter.Seq2[[]byte, error]
	// List yields the owner's runs that match the query, in descending order of Updated and then
	// of ID. It includes queued runs: those that have a prompt and have not been created yet.
	List(ctx context.Context, owner Owner, query Query) iter.Seq2[Listed, error]
	// Active yields the agent's runs, of every tenant, that may have work left. Such a run has a writer, a queued
	// prompt, or a question that is answered or past its deadline, or else its latest change with a Head was
	// Unfinished. Corral checks each run again, so yielding extra runs is harmless.
	Active(ctx context.Context, agent string) iter.Seq2[Run, error]
	// Delete removes a run with its questions and prompts. It fails with ErrBusy if the run has a writer. If the
	// run does not exist, Delete still removes its prompts, and then fails with ErrNoRun.
	Delete(ctx context.Context, run Run) error
	// Prune is like Delete, but only for a run that has been idle since the time before. It also fails with ErrBusy
	// if the run was updated, or one of its prompts was posted, at or after that time. Prune must never remove a
	// later prompt, even one that is posted while Prune is running.
	Prune(ctx context.Context, run Run, before time.Time) error

	// Questions returns the run's questions that have no answer, oldest first.
	Questions(ctx context.Context, run Run) ([]Item, error)
	// ListQuestions yields the unanswered questions of all the owner's runs that match the query,
	// in ascending order of Stored, Run and ID. It ignores the query's Status.
	ListQuestions(ctx context.Context, owner Owner, query Query) iter.Seq2[Item, error]
	// Answer stores the answer to a question. It fails with ErrNotWaiting if the question already has an answer, or
	// does not exist.
	Answer(ctx context.Context, run Run, question string, answer []byte) error
	// AnswerTo returns a question's answer, or nil if there is none.
	AnswerTo(ctx context.Context, run Run, question string) ([]byte, error)

	// Post queues a prompt for a run, which need not exist yet. A second prompt with the same id is ignored.
	Post(ctx context.Context, run Run, id string, prompt []byte) error
	// Prompts returns the run's prompts in the order in which they were posted.
	Prompts(ctx context.Context, run Run) ([]Item, error)
}

// Writer is the only way to change a run, and a run has at most one. Corral never calls its methods concurrently.
type Writer interface {
	// Append stores a change, provided that the logs have the lengths at which this writer left them and that no
	// other writer has taken over. Otherwise Append changes nothing, and fails with ErrBusy.
	Append(ctx context.Context, change Change) error
	// Close lets another writer open the run.
	Close(ctx context.Context) error
}

// Owner identifies the tenant and the agent to which runs belong. Tenant may be any text, or empty.
type Owner struct{ Tenant, Agent string }

// Run names a run. Its ID, like that of an [Item], has only letters, digits, - and _.
type Run struct {
	Owner
	ID string
}

// Log names one of a run's two append-only logs.
type Log string

// The logs.
const (
	Transcript   Log = "transcript"   // the audit log: what was done, and who allowed it
	Conversation Log = "conversation" // what the model saw
)

// Change is one write to a run. Any of its fields may be empty.
type Change struct {
	// Transcript and Conversation each hold one line to append to that log: a JSON object with no line feed.
	Transcript, Conversation []byte
	// Head replaces the run's head: a short text that records how long the transcript is, so that truncation can be
	// detected.
	Head []byte
	// Summary, Status and Unfinished come with each Head, and replace the earlier ones. They let a
	// store list runs without reading their logs. A store may drop Summary and Status, and Corral
	// then reads the logs.
	Summary    []byte
	Status     string
	Unfinished bool // see Store.Active
	// Ask is a question to store, unless a question with its ID exists.
	Ask *Item
	// Settled is the ID of a question to remove, and Taken is the ID of a prompt to remove.
	Settled, Taken string
	// Durable requires that this change and all earlier ones survive a power failure.
	Durable bool
}

// Item is a stored question or prompt.
type Item struct {
	Run, ID string
	Data    []byte
	// Deadline is when a question expires, or zero for never. A store need not return it.
	Deadline time.Time
	// Stored is when the store received a question. Only ListQuestions sets it.
	Stored time.Time
}

// State is the current state of a run, as Store.Stat returns it.
type State struct {
	Head    []byte // may be padded with trailing spaces
	Open    bool   // the run has a writer
	Summary []byte // the latest, or nil
}

// Listed is a run in a list.
type Listed struct {
	ID      string
	Updated time.Time // for a queued run, when its first prompt was posted
	Queued  bool
	// Summary is the latest, or nil. Open need only be set together with a Summary.
	Summary []byte
	Open    bool
}

// The statuses that a store must derive itself. Every other status comes from a [Change].
const (
	Running = "running" // the run has a writer
	Queued  = "queued"  // the run has a prompt, and has not been created yet
)

// Query filters a list. The zero value matches everything.
type Query struct {
	// Status lets the store omit runs that are known to have a different status. Corral checks the status again, so
	// a store may ignore this field.
	Status string
	// Since (inclusive) and Before (exclusive) bound a run's Updated, or a question's Stored.
	Since, Before time.Time
	// After, unless it is zero, starts the list after this position.
	After Position
}

// Position is a place in a list: a run's Updated and ID, or a question's Stored, Run and ID.
type Position struct {
	Time          time.Time
	Run, Question string
}

// Errors to test for with errors.Is.
var (
	ErrNoRun      = errors.New("there is no such run")
	ErrExists     = errors.New("the run exists already")
	ErrBusy       = errors.New("it is in use by another session")
	ErrNotWaiting = errors.New("no such question is waiting: it was answered, it timed out, or its run has ended")
	ErrDamaged    = errors.New("the run is damaged")
)

// Damage is an error that says where and how stored data differs from what was written. It matches ErrDamaged.
type Damage struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Problem string `json:"problem"`
}

func (d *Damage) Error() string {
	if d.Line == 0 {
		return d.File + " " + d.Problem
	}
	return fmt.Sprintf("%s: line %d %s", d.File, d.Line, d.Problem)
}

func (d *Damage) Unwrap() error { return ErrDamaged }
