// Package runfiles is the default store. It keeps each run in a folder, with a lock that the operating system
// releases when the holder dies. The store follows no symlink, because a runs folder may be part of a cloned
// repository.
package runfiles

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/runstore"
)

// The files of a run.
const (
	TranscriptFile   = "transcript.jsonl"
	ConversationFile = "conversation.jsonl"
	HeadFile         = "head.json"
	lockFile         = "lock"
	unfinishedFile   = "unfinished" // empty; it exists while the latest change is Unfinished
	ignoreFile       = ".gitignore"
)

// Store keeps runs in Corral's home.
type Store struct {
	Home string
	Dir  string // the runs folder, in place of the one in the agent's folder
}

// Folder returns the folder that holds an owner's runs.
func (s Store) Folder(owner runstore.Owner) string {
	if s.Dir != "" {
		return home.Tenant(s.Dir, owner.Tenant)
	}
	return filepath.Join(s.agentDir(owner), "runs")
}

func (s Store) agentDir(owner runstore.Owner) string {
	return home.Agent(home.Tenant(s.Home, owner.Tenant), owner.Agent)
}

// RunDir returns a run's folder.
func (s Store) RunDir(run runstore.Run) string { return filepath.Join(s.Folder(run.Owner), run.ID) }

// generatedID matches the ids that Corral chooses.
var generatedID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{8}-\d{6}-[0-9a-f]{8}$`) })

// IsGeneratedID reports whether an id is of the form that Corral chooses.
func IsGeneratedID(id string) bool { return generatedID().MatchString(id) }

// find returns when a run was last changed. The runs folder may be the user's own, so a
// folder is a run only if it has a transcript, or a name that Corral chose.
func (s Store) find(run runstore.Run) (runstore.Listed, error) {
	dir := s.RunDir(run)
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir()) {
		return runstore.Listed{}, runstore.ErrNoRun
	}
	if err != nil {
		return runstore.Listed{}, err
	}
	if transcript, err := os.Lstat(filepath.Join(dir, TranscriptFile)); err == nil {
		info = transcript
	} else if errors.Is(err, fs.ErrNotExist) && !IsGeneratedID(run.ID) {
		return runstore.Listed{}, runstore.ErrNoRun
	}
	return runstore.Listed{ID: run.ID, Updated: info.ModTime()}, nil
}

// Stat gives no head for a run whose head is not there.
func (s Store) Stat(_ context.Context, run runstore.Run) (runstore.State, error) {
	if _, err := s.find(run); err != nil {
		return runstore.State{}, err
	}
	dir := s.RunDir(run)
	head, err := ReadSmall(filepath.Join(dir, HeadFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return runstore.State{Head: head, Open: isLocked(dir)}, err
}

// Delete implements runstore.Store.
func (s Store) Delete(_ context.Context, run runstore.Run) error {
	if _, err := s.find(run); err != nil {
		return errors.Join(err, os.RemoveAll(s.promptsDir(run)))
	}
	return s.remove(run, func() ([]string, error) { return []string{s.promptsDir(run)}, nil })
}

// Prune removes the prompts one by one, since Post takes no lock and may be adding another.
func (s Store) Prune(_ context.Context, run runstore.Run, before time.Time) error {
	if _, err := s.find(run); err != nil {
		return err
	}
	err := s.remove(run, func() (prompts []string, err error) {
		listed, errRun := s.find(run) // again, now that nobody can write
		names, errPrompts := namesIn(s.promptsDir(run))
		if err := errors.Join(errRun, errPrompts); err != nil {
			return nil, err
		}
		busy := !listed.Updated.Before(before)
		for _, name := range names {
			if posted, isPrompt := postedAt(name); isPrompt {
				busy = busy || !posted.Before(before)
				prompts = append(prompts, filepath.Join(s.promptsDir(run), name))
			}
		}
		if busy {
			return nil, runstore.ErrBusy
		}
		return prompts, nil
	})
	if err == nil {
		_ = os.Remove(s.promptsDir(run)) // unless a prompt has just come
	}
	return err
}

// remove locks a run, and removes it together with the paths that choosePrompts then returns.
// Of the run's own files it takes the head first, for IsDeleted, and the transcript last, so that a removal
// which is cut short can be repeated.
func (s Store) remove(run runstore.Run, choosePrompts func() ([]string, error)) error {
	dir := s.RunDir(run)
	lock, err := lockRun(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	paths, err := choosePrompts()
	if err != nil {
		return err
	}
	names, err := namesIn(dir)
	if err != nil {
		return err
	}
	paths = append(paths, s.questionsDir(run), filepath.Join(dir, HeadFile))
	for _, name := range names {
		if name != lockFile && name != TranscriptFile {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	for _, path := range append(paths, filepath.Join(dir, TranscriptFile)) {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	// Windows cannot remove a lock that is held.
	return errors.Join(lock.Close(), os.RemoveAll(dir))
}

// IsDeleted reports whether the run in a folder has been deleted, or is being deleted now. Its checks are in the
// order of the steps of remove, so that a removal cannot slip between them.
func IsDeleted(dir string) bool {
	lacks := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return errors.Is(err, fs.ErrNotExist)
	}
	return lacks(HeadFile) && (isLocked(dir) || lacks(TranscriptFile))
}
