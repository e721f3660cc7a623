// Package runstore says what Corral needs of the place where runs are kept. Import it only to
// write a store of your own, and check that with corraltest.Store. Files are the default, and
// package postgres has another.
//
// A store keeps bytes, and gives them back unchanged. Corral masks and signs them first, and
// checks them when it reads them. Every name is matched exactly, and nothing of one [Owner]
// may show under another.
package runstore

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"
)

// Store keeps runs, and the questions and prompts that wait for them. It is safe for concurrent use.
type Store interface {
	// Create makes a run of its first change, and opens it. If the run exists, it fails with
	// ErrExists or ErrBusy.
	Create(ctx context.Context, run Run, first Change) (Writer, error)
	// Open fails with ErrNoRun, or with ErrBusy if the run has a writer. With takeOver it
	// displaces that writer instead, if it can make sure that the writer appends nothing more.
	Open(ctx context.Context, run Run, takeOver bool) (Writer, error)
	// Stat fails with ErrNoRun if there is no such run.
	Stat(ctx context.Context, run Run) (State, error)
	// Lines yields the lines of a log in order, without the first skip of them. A line need only
	// stay valid until the next is yielded.
	Lines(ctx context.Context, run Run, log Log, skip int64) iter.Seq2[[]byte, error]
	// List yields the owner's runs that match the query, in descending order of Updated and then
	// of ID. It includes queued runs: those that have a prompt and have not been created yet.
	List(ctx context.Context, owner Owner, query Query) iter.Seq2[Listed, error]
	// Active yields each of the agent's runs, of every tenant, that may have work left: it has a
	// writer, a prompt, or a question that is answered or past its deadline, or its latest change
	// with a Head was Unfinished. Corral checks each one, so yielding other runs too does no harm.
	Active(ctx context.Context, agent string) iter.Seq2[Run, error]
	// Delete removes a run with its questions and prompts. It fails with ErrBusy if the run has
	// a writer. If there is no such run, it removes the prompts and fails with ErrNoRun.
	Delete(ctx context.Context, run Run) error
	// Prune is Delete for a run that has been idle since a time. It also fails with ErrBusy if the
	// run's Updated, or the posting of one of its prompts, is not before that time. It never removes
	// a later prompt, not even one that is posted while it works.
	Prune(ctx context.Context, run Run, before time.Time) error

	// Questions returns the run's questions that have no answer, oldest first.
	Questions(ctx context.Context, run Run) ([]Item, error)
	// ListQuestions yields the unanswered questions of all the owner's runs that match the query,
	// in ascending order of Stored, Run and ID. It ignores the query's Status.
	ListQuestions(ctx context.Context, owner Owner, query Query) iter.Seq2[Item, error]
	// Answer gives a question its answer. It fails with ErrNotWaiting if the question has one
	// already, or does not exist.
	Answer(ctx context.Context, run Run, question string, answer []byte) error
	// AnswerTo returns a question's answer, or nil if there is none.
	AnswerTo(ctx context.Context, run Run, question string) ([]byte, error)

	// Post keeps a prompt for a run, which need not exist yet. A second one with its id is dropped.
	Post(ctx context.Context, run Run, id string, prompt []byte) error
	// Prompts returns the run's prompts in the order in which they were posted.
	Prompts(ctx context.Context, run Run) ([]Item, error)
}

// Writer is the one way to change a run. Its methods are called one at a time.
type Writer interface {
	// Append makes a change, provided that the logs are as long as this writer left them and
	// that no other has taken over. Otherwise it changes nothing, and fails with ErrBusy.
	Append(ctx context.Context, change Change) error
	// Close lets another writer open the run.
	Close(ctx context.Context) error
}

// Owner is whose runs they are. Tenant is any text, or empty.
type Owner struct{ Tenant, Agent string }

// Run names a run. Its ID, like that of an [Item], has only letters, digits, - and _.
type Run struct {
	Owner
	ID string
}

// Log names one of a run's two lists of lines.
type Log string

// The logs.
const (
	Transcript   Log = "transcript"   // what was done, and who allowed it
	Conversation Log = "conversation" // what the model saw
)

// Change is one step of a run. Any part may be empty.
type Change struct {
	// Transcript and Conversation are a new line for each log: a JSON object with no line feed.
	Transcript, Conversation []byte
	// Head replaces the run's head, a short text that says how far the transcript goes.
	Head []byte
	// Summary, Status and Unfinished come with each Head, and replace the earlier ones. They let a
	// store list runs without reading their logs. A store may drop Summary and Status, and Corral
	// then reads the logs.
	Summary    []byte
	Status     string
	Unfinished bool // see Store.Active
	// Ask is a question to keep, unless there is one with its id.
	Ask *Item
	// Settled is the id of a question to remove, and Taken that of a prompt.
	Settled, Taken string
	// Durable asks that this change and all before it survive a power cut.
	Durable bool
}

// Item is a question or a prompt.
type Item struct {
	Run, ID string
	Data    []byte
	// Deadline is when a question expires, or zero. A store need not give it back.
	Deadline time.Time
	// Stored is when the store took a question. Only ListQuestions sets it.
	Stored time.Time
}

// State is where a run stands.
type State struct {
	Head    []byte // spaces may follow it
	Open    bool   // it has a writer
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

// The statuses that a store works out itself. Every other comes from [Change].
const (
	Running = "running" // the run has a writer
	Queued  = "queued"  // the run has a prompt, and has not been created yet
)

// Query narrows a list. The zero value matches everything.
type Query struct {
	// Status leaves out the runs that are known to have another. Corral checks the status again,
	// so a store may ignore it.
	Status string
	// Since (inclusive) and Before (exclusive) bound a run's Updated, or a question's Stored.
	Since, Before time.Time
	// After starts the list behind this position, unless it is zero.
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

// Damage says where and how what is stored differs from what was written. It is an ErrDamaged.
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
