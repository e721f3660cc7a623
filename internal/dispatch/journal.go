package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/store/runlog"
)

// maxBacklog bounds the events that wait for a listener: warnings, and verdicts on jobs and servers.
const maxBacklog = 200

// ErrUnrecorded ends a run: no call runs unless it is in the audit log.
var ErrUnrecorded = errors.New("the run's audit log could not be written")

// Event is an entry of the audit log, plus the fields that are shown to the user but not stored.
type Event struct {
	runlog.Entry
	Diff    string
	Options []string
}

// Journal is the only way to write to the audit log and to the session's listener. It masks every event, and ends
// the run if the audit log cannot be written.
type Journal struct {
	Log  *runlog.Run
	Mask *redact.Redactor
	// Written is called with each event once it is in the log, including the events that no listener gets. It may be nil.
	Written func(Event)

	mu       sync.Mutex
	halt     context.CancelCauseFunc
	pause    pause
	listener func(Event)
	backlog  []Event
}

// Begin starts the work on a prompt. Only one prompt may be in progress. The returned context is cancelled, with
// the cause, when a limit, the user or a failure of the audit log ends the run.
func (j *Journal) Begin(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, halt := context.WithCancelCause(ctx)
	j.OnHalt(halt)
	return ctx, halt
}

// OnHalt sets the function that ends the work in progress. It must not use the journal.
func (j *Journal) OnHalt(halt context.CancelCauseFunc) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.halt = halt
}

// Halt ends the work in progress, subagents included.
func (j *Journal) Halt(cause error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.halt != nil {
		j.halt(cause)
	}
}

// Listen sets the listener, or removes it if listener is nil. The listener may be called from several goroutines.
// It first receives the events that occurred while there was no listener.
func (j *Journal) Listen(listener func(Event)) {
	j.mu.Lock()
	backlog := j.backlog
	j.listener, j.backlog = listener, nil
	j.mu.Unlock()
	for _, event := range backlog {
		j.show(event)
	}
}

// Backlog returns and clears the warnings that are waiting for a listener.
func (j *Journal) Backlog() (warnings []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.backlog = slices.DeleteFunc(j.backlog, func(event Event) bool {
		if event.Kind == runlog.Warned {
			warnings = append(warnings, event.Text)
		}
		return event.Kind == runlog.Warned
	})
	return warnings
}

// Record writes an event to the audit log and then passes it to the listener.
func (j *Journal) Record(event Event) error { return j.RecordWith(event, runlog.Step{}) }

// Write writes an event to the audit log without passing it to the listener.
func (j *Journal) Write(event Event) error { return j.WriteWith(event, runlog.Step{}) }

// WriteWith is like Write, and stores the step together with the event. The step must be masked already.
func (j *Journal) WriteWith(event Event, step runlog.Step) error {
	return j.store(new(j.masked(event)), step)
}

// WriteNumbered is WriteWith, and also returns the event's Seq.
func (j *Journal) WriteNumbered(event Event, step runlog.Step) (seq int64, err error) {
	event = j.masked(event)
	err = j.store(&event, step)
	return event.Seq, err
}

// Show passes an event to the listener without writing it to the audit log.
func (j *Journal) Show(event Event) { j.show(j.masked(event)) }

// Warn tells the user, whether or not the audit log can be written.
func (j *Journal) Warn(text string) {
	event := j.masked(Event{Entry: runlog.Entry{Kind: runlog.Warned, Text: text}})
	_ = j.Log.Write(runlog.Step{Entry: &event.Entry}) // nothing rests on a warning
	j.show(event)
}

// Append adds a line, which must be masked already, to the stored conversation.
func (j *Journal) Append(line runlog.Line) error { return j.haltOn(j.Log.Append(line)) }

// RecordWith is like Record, and stores the step together with the event. The step must be masked already.
func (j *Journal) RecordWith(event Event, step runlog.Step) error {
	event = j.masked(event)
	err := j.store(&event, step)
	if err == nil {
		j.show(event)
	}
	return err
}

func (j *Journal) store(event *Event, step runlog.Step) error {
	step.Entry = &event.Entry
	err := j.Log.Write(step)
	if err == nil && j.Written != nil {
		j.Written(*event)
	}
	return j.haltOn(err)
}

func (j *Journal) show(event Event) {
	j.mu.Lock()
	listener := j.listener
	if listener == nil && (event.Kind == runlog.Warned || event.Kind == runlog.Judged) && len(j.backlog) < maxBacklog {
		j.backlog = append(j.backlog, event)
	}
	j.mu.Unlock()
	if listener != nil {
		listener(event)
	}
}

func (j *Journal) masked(event Event) Event {
	event = redact.Fields(j.Mask, event)
	if event.Time.IsZero() {
		event.Time = runlog.Now()
	}
	return event
}

func (j *Journal) haltOn(err error) error {
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrUnrecorded, err)
		j.Halt(err)
	}
	return err
}
