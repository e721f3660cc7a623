package runlog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/corral/corral/runstore"
)

// Run is a run that is being recorded. It is in use until Close, and safe for concurrent
// use. A write that fails leaves the run as it was, and later ones may succeed.
type Run struct {
	ID  string
	Dir string // "" in a host's store

	// digestKey is the key that the run began with, so that a digest outlives a rotation.
	digestKey key

	mu     sync.Mutex
	writer runstore.Writer // nil once closed
	logs   logs
	sender Sender
}

// Step is a group of writes that are stored together. Any part may be empty.
type Step struct {
	Entry *Entry
	Line  *Line
	// Ask is a question for the inbox, as a JSON object. Settled is the id of one to take out.
	Ask     *runstore.Item
	Settled string
	// Taken is the id of a posted prompt that the run now holds.
	Taken string
	// Durable makes this step and all before it survive a power cut. Any step survives a kill.
	Durable bool
}

func (s Store) newRun(id string, keys keyring) *Run {
	// The end of a run must be recorded even if its context has ended.
	detached := s.WithContext(context.WithoutCancel(s.context()))
	return &Run{ID: id, Dir: s.dirOf(id), logs: detached.newLogs(id, keys)}
}

// Record adds an entry to the transcript.
func (r *Run) Record(entry Entry) error { return r.Write(Step{Entry: &entry}) }

// Append adds a line to the conversation.
func (r *Run) Append(line Line) error { return r.Write(Step{Line: &line}) }

// Write stores a step, and sets the Seq of its entry.
func (r *Run) Write(step Step) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.logs
	change, err := next.add(step)
	if r.writer == nil {
		err = os.ErrClosed
	}
	if err == nil {
		err = r.writer.Append(next.store.context(), change)
	}
	if err != nil {
		return fmt.Errorf("cannot record run %s: %w", r.ID, err)
	}
	r.logs = next
	if step.Line != nil && step.Line.Sender != nil {
		r.sender = *step.Line.Sender
	}
	if step.Entry != nil {
		step.Entry.Seq = int64(next.transcript.lines)
		r.logs.noteQuestion(*step.Entry)
	}
	return nil
}

// add signs a step, and moves the chains past it.
func (l *logs) add(step Step) (runstore.Change, error) {
	change := runstore.Change{Settled: step.Settled, Taken: step.Taken, Durable: step.Durable}
	if step.Line != nil {
		object, err := encode(storedLine{After: l.transcript.lines, Paired: step.Entry != nil, Line: *step.Line})
		if err != nil {
			return change, err
		}
		change.Conversation = l.conversation.add(object)
	}
	if step.Entry != nil {
		entry := *step.Entry
		entry.Time = cmp.Or(entry.Time, Now()).UTC().Truncate(time.Millisecond)
		if entry.Kind == Asked {
			entry.Asking = l.asked[entry.Question] + 1
		}
		object, err := encodeEntry(storedEntry{l.conversation.lines, entry})
		if err != nil {
			return change, err
		}
		change.Transcript = l.transcript.add(object)
		l.summary.add(entry)
		change = l.withHead(change)
	}
	if ask := step.Ask; ask != nil {
		signed := l.store.signItem(l.transcript.keys, questionItem, runstore.Item{Run: l.id, ID: ask.ID, Data: ask.Data})
		var question struct{ Deadline time.Time }
		if err := json.Unmarshal(ask.Data, &question); err != nil {
			return change, err
		}
		change.Ask = &runstore.Item{Run: l.id, ID: ask.ID, Data: signed, Deadline: question.Deadline}
	}
	return change, nil
}

// Sender returns the sender of the latest prompt that the run has taken. Its metadata must not be changed.
func (r *Run) Sender() Sender {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sender
}

// Managed reports whether the session that has the run open is a runner's.
func (r *Run) Managed() bool {
	s, _ := r.storeAndKeys()
	return s.isManaged()
}

// Now returns the time as exactly as it is stored.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func encodeEntry(entry storedEntry) ([]byte, error) {
	object, err := encode(entry)
	if err != nil && entry.Input != nil {
		// A call whose input is not even JSON is worth recording too.
		entry.Input, _ = json.Marshal(string(entry.Input))
		return encode(entry)
	}
	return object, err
}

// Close lets another session resume the run. Closing again does nothing.
func (r *Run) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	writer := r.writer
	if writer == nil {
		return nil
	}
	r.writer = nil
	return writer.Close(r.logs.store.context())
}
