package runlog

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

// Resume goes on with the run that id, or the start of one, names. A run that it refuses is left as it is.
func (s Store) Resume(id, project string) (*Run, *Past, error) {
	id, err := s.Find(id)
	if err != nil {
		return nil, nil, err
	}
	g := s.glance(id)
	k, err := s.keyFor(g)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot resume run %s: %w", id, err)
	}
	run, err := openRun(g.dir, k)
	if err != nil {
		return nil, nil, err
	}
	past, err := run.resume(s.Agent, project)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("cannot resume run %s: %w", id, err), run.Close())
	}
	return run, past, nil
}

// keyFor returns the key to check a run with, if there is anything to check.
func (s Store) keyFor(g glance) (key, error) {
	if g.unborn {
		return nil, &Damage{File: g.dir, Problem: "holds no run: nothing was recorded there"}
	}
	k, err := loadKey(s.Home)
	if errors.Is(err, fs.ErrNotExist) {
		err = &Damage{File: filepath.Join(s.Home, keyFile), Problem: "is missing: restore it, or use the Corral home that recorded the run"}
	}
	return k, err
}

func (r *Run) resume(agent, project string) (*Past, error) {
	past := &Past{}
	if _, err := r.conversation.scan(past.add); err != nil {
		return nil, err
	}
	past.findOpenCalls()
	var first Entry
	lost, err := r.transcript.read(func(entry Entry) {
		if r.transcript.lines == 1 {
			first = entry
		}
		past.note(entry, r.transcript.lines, agent)
	})
	switch {
	case err != nil && !lost:
		return nil, err
	case first.Agent != agent:
		return nil, fmt.Errorf("it belongs to the agent %s, not %s", first.Agent, agent)
	case !sameFolder(first.Project, project):
		return nil, fmt.Errorf("it belongs to another project, %s: resume it there", first.Project)
	}
	return past, r.goOn(lost)
}

// goOn drops torn lines, and records the resumption.
func (r *Run) goOn(lost bool) error {
	if err := r.transcript.writeHead(); err != nil {
		return err
	}
	for _, c := range []*chain{&r.transcript.chain, &r.conversation} {
		if err := c.cutTo(c.tip); err != nil {
			return err
		}
	}
	if lost {
		text := fmt.Sprintf("line %d was found torn on resuming, and what it said is lost", r.transcript.lines+1)
		if err := r.Record(Entry{Kind: Lost, Text: text}); err != nil {
			return err
		}
	}
	return r.Record(Entry{Kind: Resumed})
}
