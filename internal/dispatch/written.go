package dispatch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/store/undo"
)

// noteWriter records who writes files before they land, so that a crash leaves none unmarked.
// If the session is not exposed, it may yet be by this call's own result.
func (d *Dispatcher) noteWriter(c *call, list []*changes.Change) error {
	var written []*changes.Change
	var fresh []undo.Version
	for _, change := range list {
		if !change.Writes() {
			continue
		}
		written = append(written, change)
		if change.Before.Kind == changes.Absent && !c.Tool.Shell {
			fresh = append(fresh, undo.Version{Path: change.Path, New: true})
		}
	}
	c.mu.Lock()
	c.unmarked = append(c.unmarked, changes.Paths(written)...)
	c.mu.Unlock()
	return d.markWritten(c, fresh...)
}

// markWritten marks what a call wrote, if the session is exposed by now. Other news goes first.
func (d *Dispatcher) markWritten(c *call, news ...undo.Version) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.unmarked) > 0 && d.Meter.Exposure() != "" {
		for _, path := range c.unmarked {
			news = append(news, undo.Version{Path: path, Exposed: true})
		}
		c.unmarked = nil
	}
	return d.Record.Written.Add(news...)
}

// writtenExposed returns one of the files that an exposed session wrote, or with no files any that
// is still in reach, or "". A marked folder stands for all that is in it.
func (d *Dispatcher) writtenExposed(files []string) (string, error) {
	var paths []string
	for _, file := range files {
		for path := file; path != filepath.Dir(path); path = filepath.Dir(path) {
			paths = append(paths, path)
		}
	}
	found, err := d.Record.Written.Find(func(v undo.Version) bool {
		if !v.Exposed {
			return false
		}
		_, err := os.Lstat(v.Path)
		return len(files) > 0 || !errors.Is(err, fs.ErrNotExist)
	}, paths...)
	return found.Path, err
}
