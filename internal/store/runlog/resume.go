package runlog

import (
	"errors"
	"fmt"

	"github.com/corral/corral/runstore"
)

// Resume goes on with the run of exactly this id. A run that it refuses is left as it is.
func (s Store) Resume(id, project string) (*Run, *Past, error) {
	if CheckID(id) != nil {
		return nil, nil, s.missing(id)
	}
	run, past, err := s.resume(id, project)
	switch {
	case errors.Is(err, ErrNoRun):
		return nil, nil, s.missing(id)
	case errors.Is(err, runstore.ErrBusy):
		return nil, nil, fmt.Errorf("cannot resume run %s: %w; %s", id, err, s.whenBusy())
	case err != nil:
		return nil, nil, fmt.Errorf("cannot resume run %s: %w", id, err)
	}
	return run, past, nil
}

func (s Store) whenBusy() string {
	if s.Backend == nil {
		return "wait for it to end, or start a new run"
	}
	return "wait for it to end or, if its process has died, take the run over"
}

func (s Store) resume(id, project string) (*Run, *Past, error) {
	p := s.preview(runstore.Listed{ID: id})
	if p.empty {
		return nil, nil, s.nothingRecorded(id)
	}
	writer, err := s.backend().Open(s.context(), s.run(id), s.TakeOver)
	if err != nil {
		return nil, nil, err
	}
	k, err := s.keyFor(p)
	run := s.newRun(id, k)
	run.writer = writer
	var past *Past
	if err == nil {
		past, err = run.resume(project)
	}
	if err != nil {
		return nil, nil, errors.Join(err, run.Close())
	}
	return run, past, nil
}

func (s Store) nothingRecorded(id string) error {
	return &Damage{File: s.dirOf(id), Problem: "holds no run: nothing was recorded there"}
}

func (r *Run) resume(project string) (*Past, error) {
	past, agent := &Past{}, r.logs.store.Agent
	if err := r.logs.readConversation(past.add); err != nil {
		return nil, err
	}
	past.findOpenCalls()
	var first Entry
	lost, err := r.logs.readTranscript(func(entry Entry) {
		if r.logs.transcript.lines == 1 {
			first = entry
		}
		past.note(entry, r.logs.transcript.lines, agent)
	})
	switch {
	case err != nil && !lost:
		return nil, err
	case first.Agent != agent:
		return nil, fmt.Errorf("it belongs to the agent %s, not %s", first.Agent, agent)
	case !sameProject(first.Project, project):
		return nil, fmt.Errorf("it belongs to another project, %s: resume it there", first.Project)
	}
	if err := r.logs.checkLength(); err != nil {
		return nil, err
	}
	if lost {
		if err := r.recordLoss(); err != nil {
			return nil, err
		}
	}
	return past, r.Record(Entry{Kind: Resumed})
}

// recordLoss first moves the head back, so that a crash cannot leave it ahead of the transcript.
func (r *Run) recordLoss() error {
	if err := r.writer.Append(r.logs.store.context(), runstore.Change{Head: r.logs.head()}); err != nil {
		return err
	}
	text := fmt.Sprintf("line %d was found torn on resuming, and what it said is lost", r.logs.transcript.lines+1)
	return r.Record(Entry{Kind: Lost, Text: text})
}
