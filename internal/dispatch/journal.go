package dispatch

import (
	"errors"
	"fmt"
	"sync"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/store/runlog"
)

// maxBacklog bounds the warnings that wait for a listener.
const maxBacklog = 200

// ErrUnrecorded ends a run: no call runs without its record.
var ErrUnrecorded = errors.New("the run's record could not be written")

// Event is an entry of the transcript, with what only the person needs.
type Event struct {
	runlog.Entry
	Diff    string
	Options []string
}

// Journal is the only way to the transcript and to the session's listener. It masks what passes.
type Journal struct {
	Run  *runlog.Run
	Mask *redact.Redactor

	mu       sync.Mutex
	listener func(Event)
	backlog  []Event
}

// Listen sets the listener, which may be called from several goroutines, or takes it away.
// It first gets the warnings that came while there was none.
func (j *Journal) Listen(listener func(Event)) {
	j.mu.Lock()
	backlog := j.backlog
	j.listener, j.backlog = listener, nil
	j.mu.Unlock()
	for _, event := range backlog {
		j.show(event)
	}
}

// Backlog takes the warnings that wait for a listener.
func (j *Journal) Backlog() (warnings []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, event := range j.backlog {
		warnings = append(warnings, event.Text)
	}
	j.backlog = nil
	return warnings
}

// Record writes an event to the transcript and then shows it.
func (j *Journal) Record(event Event) error { return j.record(event, false) }

// Write writes an event to the transcript alone.
func (j *Journal) Write(event Event) error { return j.store(j.masked(event), false) }

// Show gives an event to the listener alone.
func (j *Journal) Show(event Event) { j.show(j.masked(event)) }

// Warn tells the person, whether or not the transcript can be written.
func (j *Journal) Warn(text string) {
	event := Event{Entry: runlog.Entry{Kind: runlog.Warned, Text: text}}
	if j.Record(event) != nil {
		j.Show(event)
	}
}

// Append adds a line, which must be masked already, to the stored conversation.
func (j *Journal) Append(line runlog.Line) error { return unrecorded(j.Run.Append(line)) }

func (j *Journal) record(event Event, durable bool) error {
	event = j.masked(event)
	err := j.store(event, durable)
	if err == nil {
		j.show(event)
	}
	return err
}

func (j *Journal) store(event Event, durable bool) error {
	err := j.Run.Record(event.Entry)
	if err == nil && durable {
		err = j.Run.Sync()
	}
	return unrecorded(err)
}

func (j *Journal) show(event Event) {
	j.mu.Lock()
	listener := j.listener
	if listener == nil && event.Kind == runlog.Warned && len(j.backlog) < maxBacklog {
		j.backlog = append(j.backlog, event)
	}
	j.mu.Unlock()
	if listener != nil {
		listener(event)
	}
}

func (j *Journal) masked(event Event) Event {
	for _, text := range []*string{&event.Call, &event.Tool, &event.Reason, &event.By, &event.Text, &event.Diff} {
		*text = j.Mask.String(*text)
	}
	if event.Input != nil {
		event.Input = j.Mask.JSON(event.Input)
	}
	return event
}

func unrecorded(err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnrecorded, err)
	}
	return nil
}
