package runlog

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

// birthTime is far longer than a run takes to get its lock and its first line.
const birthTime = time.Minute

// Pruning says which runs are to go: those that meet every condition.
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

// Skip is a run that was due to go, and why it stays.
type Skip struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Prune removes runs of the agent. It leaves those in use, and whatever it cannot tell to be a run.
func (s Store) Prune(p Pruning) (Pruned, error) {
	pruned := Pruned{Removed: []string{}, Skipped: []Skip{}}
	all, err := s.glances()
	if err != nil {
		return pruned, err
	}
	for _, g := range p.due(all) {
		reason := g.reasonToStay()
		if reason == "" && !p.DryRun {
			if err := remove(g.dir); errors.Is(err, errInUse) {
				reason = "it is in use"
			} else if err != nil {
				return pruned, err
			}
		}
		if reason == "" {
			pruned.Removed = append(pruned.Removed, g.id)
		} else {
			pruned.Skipped = append(pruned.Skipped, Skip{g.id, reason})
		}
	}
	return pruned, nil
}

func (p Pruning) due(all []glance) (due []glance) {
	for _, g := range all {
		known := g.first.Kind == Started
		switch {
		case known && p.Project != "" && !sameFolder(g.first.Project, p.Project):
		case g.unborn && time.Since(g.used) < birthTime:
		case known && p.Keep > 0:
			p.Keep--
		case g.used.Before(p.Before):
			due = append(due, g)
		}
	}
	return due
}

func (g glance) reasonToStay() string {
	switch {
	case inUse(g.dir):
		return "it is in use"
	case g.first.Version > version:
		return "a newer Corral recorded it"
	case g.first.Kind != Started && !g.unborn:
		return "it cannot be read as a run"
	}
	return ""
}

// remove takes the transcript last, so that a removal which is cut short can be repeated.
func remove(dir string) error {
	lock, err := lockRun(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); name != lockFile && name != transcriptFile {
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	// Windows cannot remove a lock that is held.
	if err := errors.Join(os.RemoveAll(filepath.Join(dir, transcriptFile)), lock.Close()); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}
