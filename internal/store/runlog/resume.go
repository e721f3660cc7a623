package runlog

import (
	"errors"
	"fmt"

	"github.com/corral/corral/runstore"
)

// Resume goes on with the run of exactly this id. A run that it refuses is left as it is.
func (s Store) Resume(id string, header Header) (*Run, *Past, error) {
	if CheckID(id) != nil {
		return nil, nil, s.missing(id)
	}
	run, past, err := s.resume(id, header)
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

// Open resumes the run of this id, or starts it if there is none. A runner starts a run only for what
// is in its queue, or it would bring back one that was deleted while its session was starting.
func (s Store) Open(id string, header Header) (*Run, *Past, error) {
	if s.isManaged() {
		if queue, err := s.Queue(id); err != nil {
			return nil, nil, err
		} else if len(queue) == 0 {
			return s.Resume(id, header)
		}
	}
	run, err := s.CreateAs(id, header)
	if errors.Is(err, runstore.ErrExists) || errors.Is(err, runstore.ErrBusy) {
		return s.Resume(id, header)
	}
	return run, &Past{}, err
}

func (s Store) whenBusy() string {
	if s.Backend == nil {
		return "wait for it to end, or start a new run"
	}
	return "wait for it to end or, if its process has died, take the run over"
}

func (s Store) resume(id string, header Header) (*Run, *Past, error) {
	p := s.preview(runstore.Listed{ID: id})
	if p.empty {
		return nil, nil, s.nothingRecorded(id)
	}
	writer, err := s.backend().Open(s.context(), s.run(id), s.TakeOver)
	if err != nil {
		return nil, nil, err
	}
	keys, err := s.keysFor(p)
	run := s.newRun(id, keys)
	run.writer, header.Managed = writer, s.isManaged()
	var past *Past
	if err == nil {
		if run.digestKey = keys.withID(p.first.Key); run.digestKey == nil {
			run.digestKey = keys[0]
		}
		past, err = run.resume(header)
	}
	if err != nil {
		return nil, nil, errors.Join(err, run.Close())
	}
	return run, past, nil
}

func (s Store) nothingRecorded(id string) error {
	return &Damage{File: s.dirOf(id), Problem: "holds no run: nothing was recorded there"}
}

func (r *Run) resume(header Header) (*Past, error) {
	agent := r.logs.store.Agent
	past, first, lost, err := r.logs.readPast()
	switch {
	case err != nil && !lost:
		return nil, err
	case first.Agent != agent:
		return nil, fmt.Errorf("it belongs to the agent %s, not %s", first.Agent, agent)
	case !r.logs.store.AnyProject && !SameProject(first.Project, header.Project):
		return nil, fmt.Errorf("it belongs to another project, %s: resume it there, or give a service a Project that outlives its releases", first.Project)
	}
	if err := r.logs.checkLength(); err != nil {
		return nil, err
	}
	if lost {
		past.noteLoss(r.logs.transcript.lines + 1)
		if err := r.recordLoss(); err != nil {
			return nil, err
		}
	} else if past.endsInTornStep(r.logs.transcript.lines) {
		if past, err = r.voidLastLine(); err != nil {
			return nil, err
		}
	}
	r.sender = past.Sender
	return past, r.Record(Entry{Kind: Resumed, Header: header, Unmanaged: !header.Managed})
}

// voidLastLine takes back half a step, so that the step is done again as a whole. Otherwise a call's
// amount would count twice, and the model would have a prompt that the audit log lacks.
func (r *Run) voidLastLine() (*Past, error) {
	if err := r.Write(Step{Line: &Line{Void: true}, Durable: true}); err != nil {
		return nil, err
	}
	return r.Reread()
}

// Reread returns the run as a session that resumed it now would find it.
func (r *Run) Reread() (*Past, error) {
	s, keys := r.storeAndKeys()
	logs := s.newLogs(r.ID, keys)
	past, _, _, err := logs.readPast()
	return past, err
}

// readPast also returns the transcript's first entry. See readTranscript for lost.
func (l *logs) readPast() (past *Past, first Entry, lost bool, err error) {
	past = &Past{}
	if err := l.readConversation(past.add); err != nil {
		return nil, first, false, err
	}
	past.endConversation()
	texts := userTexts{}
	lost, err = l.readTranscript(func(entry Entry) {
		if l.transcript.lines == 1 {
			first = entry
		}
		past.note(entry, l.transcript.lines, l.store.Agent)
		texts.note(entry)
	})
	texts.dropRefusals(past.Facts)
	return past, first, lost, err
}

// recordLoss first moves the head back, so that a crash cannot leave it ahead of the transcript.
func (r *Run) recordLoss() error {
	if err := r.writer.Append(r.logs.store.context(), r.logs.withHead(runstore.Change{})); err != nil {
		return err
	}
	text := fmt.Sprintf("line %d was found torn on resuming, and what it said is lost", r.logs.transcript.lines+1)
	return r.Record(Entry{Kind: Lost, Text: text})
}
