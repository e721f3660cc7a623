package runlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"

	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/runstore"
)

// preview is what a run's first line says of it, unverified.
type preview struct {
	runstore.Listed
	first struct { // zero if it cannot be read
		frame
		Entry
	}
	empty bool // its folder is being created, or the process was killed while it was
}

func (s Store) preview(run runstore.Listed) preview {
	p := preview{Listed: run}
	for line, err := range s.lines(run.ID, runstore.Transcript) {
		if err == nil {
			_ = json.Unmarshal(line, &p.first)
			return p
		}
	}
	p.empty = s.Backend == nil && runfiles.IsEmpty(s.dirOf(run.ID))
	return p
}

// ofAnotherAgent is possible because agents may share a runs folder.
func (p preview) ofAnotherAgent(s Store) bool {
	return p.first.Kind == Started && p.first.Agent != s.Agent
}

func (p preview) ofAnotherProject(project string) bool {
	return p.first.Kind == Started && !SameProject(p.first.Project, project)
}

// previews yields the runs that are not known to be another agent's, the last used first.
func (s Store) previews() iter.Seq2[preview, error] {
	return func(yield func(preview, error) bool) {
		for run, err := range s.backend().List(s.context(), s.owner(), runstore.Query{}) {
			if err != nil {
				yield(preview{}, err)
				return
			}
			if run.Queued {
				continue
			}
			if p := s.preview(run); !p.ofAnotherAgent(s) && !yield(p, nil) {
				return
			}
		}
	}
}

// All yields the ids of the agent's runs, the last used first.
func (s Store) All() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for p, err := range s.previews() {
			if !p.empty && !yield(p.ID, err) {
				return
			}
		}
	}
}

// IDs returns what All yields.
func (s Store) IDs() (ids []string, err error) {
	for id, err := range s.All() {
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// Latest returns the id of the project's most recently used run. A run that is too damaged to name its project is
// included, so that Resume refuses that run instead of silently resuming an older one. A run that never got a
// prompt, for example because its start was interrupted, is returned only if there is no other.
func (s Store) Latest(project string) (id string, err error) {
	for p, err := range s.previews() {
		if err != nil {
			return "", err
		}
		if p.empty || p.ofAnotherProject(project) {
			continue
		}
		run := s.Read(p.ID, func(Entry) {})
		if errors.Is(run.Err(), ErrNoRun) {
			continue
		}
		if run.Prompt != "" || run.Err() != nil {
			return p.ID, nil
		}
		id = cmp.Or(id, p.ID)
	}
	if id == "" {
		return "", noRun(fmt.Sprintf("no run of %s to continue in the project %s", s.Agent, project))
	}
	return id, nil
}

// SameProject reports whether a run belongs in a project. One that was recorded with none belongs in any.
func SameProject(recorded, project string) bool {
	if recorded == "" || recorded == project {
		return true
	}
	first, errA := os.Stat(recorded)
	second, errB := os.Stat(project)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
