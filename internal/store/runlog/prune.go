package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/corral/corral/runstore"
)

// creationTime is far longer than a run takes to get its lock and its first line.
const creationTime = time.Minute

// Pruning selects the runs to remove: those that meet every condition.
type Pruning struct {
	Project string    // of this project, if it is set
	Before  time.Time // last used before this
	Keep    int       // not among this many that were used last
	DryRun  bool
}

// Pruned is what Prune did, or in a dry run would do.
type Pruned struct {
	Removed []string `json:"removed"`
	Skipped []Skip   `json:"skipped"`
}

// Skip is a run that was selected but not removed, with the reason.
type Skip struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Prune removes runs of the agent. It leaves those in use, and whatever it cannot tell to be a run.
func (s Store) Prune(p Pruning) (Pruned, error) {
	pruned := Pruned{Removed: []string{}, Skipped: []Skip{}}
	for run, err := range s.previews() {
		if err != nil {
			return pruned, err
		}
		if !p.takes(run) {
			continue
		}
		reason := s.reasonToStay(run)
		if reason == "" && !p.DryRun {
			if err := s.remove(run.ID); errors.Is(err, runstore.ErrBusy) {
				reason = "it is in use"
			} else if err != nil {
				return pruned, err
			}
		}
		if reason == "" {
			pruned.Removed = append(pruned.Removed, run.ID)
		} else {
			pruned.Skipped = append(pruned.Skipped, Skip{run.ID, reason})
		}
	}
	return pruned, nil
}

// takes reports whether a run is due to go. It must see the last used first, to count those that it keeps.
func (p *Pruning) takes(run preview) bool {
	switch {
	case p.Project != "" && run.ofAnotherProject(p.Project):
		return false
	case run.empty && time.Since(run.Updated) < creationTime:
		return false
	case run.first.Kind == Started && p.Keep > 0:
		p.Keep--
		return false
	}
	return run.Updated.Before(p.Before)
}

func (s Store) reasonToStay(run preview) string {
	switch {
	case s.inUse(run.ID):
		return "it is in use"
	case run.first.Version > version:
		return "a newer Corral recorded it"
	case run.first.Kind != Started && !run.empty:
		return "it cannot be read as a run"
	}
	return ""
}

func (s Store) inUse(id string) bool {
	state, _ := s.backend().Stat(s.context(), s.run(id))
	return state.Open
}

// Delete removes the run of exactly this id, which may be queued, unless it is in use.
func (s Store) Delete(id string) error {
	if CheckID(id) != nil || s.preview(runstore.Listed{ID: id}).ofAnotherAgent(s) {
		return s.missing(id)
	}
	queue, _ := s.backend().Prompts(s.context(), s.run(id)) // removing fails in the same way
	err := s.remove(id)
	if errors.Is(err, runstore.ErrBusy) && s.TakeOver {
		err = s.takeOverAndRemove(id)
	}
	switch {
	case errors.Is(err, ErrNoRun) && len(queue) > 0:
		return nil
	case errors.Is(err, ErrNoRun):
		return s.missing(id)
	}
	if err != nil {
		return fmt.Errorf("cannot delete run %s: %w", id, err)
	}
	return nil
}

// DeleteIfIdle removes a run unless it has been used, or has had a prompt, since a time. It then fails with ErrBusy.
func (s Store) DeleteIfIdle(id string, since time.Time) error {
	return s.backend().Prune(s.context(), s.run(id), since)
}

func (s Store) remove(id string) error { return s.backend().Delete(s.context(), s.run(id)) }

func (s Store) takeOverAndRemove(id string) error {
	writer, err := s.backend().Open(s.context(), s.run(id), true)
	if err != nil {
		return err
	}
	return cmp.Or(writer.Close(s.context()), s.remove(id))
}

// IDsToErase returns the id of every run of the agent, whether it is queued, empty or damaged.
func (s Store) IDsToErase() (ids []string, err error) {
	for run, err := range s.backend().List(s.context(), s.owner(), runstore.Query{}) {
		if err != nil {
			return nil, err
		}
		if s.Dir == "" || !s.preview(run).ofAnotherAgent(s) {
			ids = append(ids, run.ID)
		}
	}
	return ids, nil
}
