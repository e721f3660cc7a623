// Package agentcache locates the caches that an agent's commands keep between runs, and removes what a run added to
// them.
//
// A command can put anything in a cache, such as a tampered package, and a later run would build with it. So when
// the user undoes a run's changes, the run's additions to the caches must be removed too.
package agentcache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/corral/corral/internal/confine/sandbox"
)

// The folders in a project's [Dir].
const (
	// Private is the commands' XDG_CACHE_HOME.
	Private = "cache"
	// Downloads has a folder for each of the user's caches, with the changes that commands made to it.
	Downloads = "downloads"
	// SessionPrefix starts the name of each live session's folder.
	SessionPrefix = "session-"
	// Layers, in a session's folder, holds the commands' layers. If it is a symlink, the session has its Downloads in there too.
	Layers = "layers"

	// starts has an empty file for each run, whose time is that of the run's first command.
	starts = "starts"
)

// maxStartAge is well past the time for which a run can be undone.
const maxStartAge = 90 * 24 * time.Hour

// Dir returns the folder that an agent's commands have for a project, given the project's real path.
func Dir(agentDir, project string) string {
	return filepath.Join(agentDir, "shell", shortHash(project))
}

func shortHash(text string) string {
	digest := sha256.Sum256([]byte(text))
	return hex.EncodeToString(digest[:8])
}

// NoteCommand records when a run's first command starts. Call it before each command.
func NoteCommand(dir, run string) error {
	if err := os.MkdirAll(filepath.Join(dir, starts), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, starts, shortHash(run)), os.O_CREATE, 0o600) // an existing file keeps its time
	if err != nil {
		return err
	}
	return file.Close()
}

// Prune forgets the runs that are too old to undo. What it cannot remove waits for the next time.
func Prune(dir string) {
	entries, _ := os.ReadDir(filepath.Join(dir, starts))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxStartAge {
			_ = os.Remove(filepath.Join(dir, starts, entry.Name()))
		}
	}
}

// Drop removes each program's cache that has changed since a run's first command.
// It removes such a cache whole, because a program may not notice that some files of a package are missing.
func Drop(dir, run string) error {
	start, err := os.Stat(filepath.Join(dir, starts, shortHash(run)))
	if errors.Is(err, fs.ErrNotExist) { // the run had no command
		return nil
	} else if err != nil {
		return err
	}
	parents := []string{filepath.Join(dir, Private), filepath.Join(dir, Downloads)}
	sessions, _ := fs.Glob(os.DirFS(dir), SessionPrefix+"*")
	for _, session := range sessions {
		parents = append(parents, filepath.Join(dir, session, Layers, Downloads))
	}
	var errs []error
	for _, parent := range parents {
		_ = os.Chmod(parent, 0o700) // a command may have closed it
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			switch path := filepath.Join(parent, entry.Name()); {
			case !sandbox.ChangedSince(start.ModTime(), path):
			case entry.IsDir():
				errs = append(errs, sandbox.RemoveAll(path))
			default:
				errs = append(errs, os.Remove(path))
			}
		}
	}
	return errors.Join(errs...)
}
