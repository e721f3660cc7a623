package dispatch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/undo"
)

// A file that came from the web, or that an exposed session wrote, carries a mark, and exposes any session that
// reads the file. Dispatch marks every file that an exposed session writes, and stores those marks in Corral's
// home. The sources' manifest and a wiki page's front matter also hold marks, which travel with a project to other
// machines. No tool acts on a mark itself: findMark looks in all three places, for every tool.

// MarkFinder returns the mark of one of the files, which are real paths, or the zero Mark. With no
// files, it returns the mark of any file that a command could read.
type MarkFinder func(files []string) (guard.Mark, error)

func (r Record) findMark(finders []MarkFinder, files []string) (mark guard.Mark, err error) {
	for _, find := range append(slices.Clip(finders), r.writtenExposed) {
		if mark, err = find(files); mark.Path != "" || err != nil {
			break
		}
	}
	return mark, err
}

// noteWriter records which session writes the files before they land, so that a crash cannot leave a file unmarked.
// Even if the session is not exposed yet, this call's own result may expose it.
func (r Record) noteWriter(c *call, meter *Meter, list []*changes.Change) error {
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
	return r.markWritten(c, meter, fresh...)
}

// markWritten marks what a call wrote, if the session is exposed by now. The entries in news are written before the marks.
func (r Record) markWritten(c *call, meter *Meter, news ...undo.Version) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.unmarked) > 0 && meter.Exposure() != "" {
		for _, path := range c.unmarked {
			news = append(news, undo.Version{Path: path, Exposed: true})
		}
		c.unmarked = nil
	}
	return r.Written.Add(news...)
}

// writtenExposed is the [MarkFinder] for the marks in Corral's home.
func (r Record) writtenExposed(files []string) (guard.Mark, error) {
	var paths []string
	for _, file := range files {
		for path := file; path != filepath.Dir(path); path = filepath.Dir(path) {
			paths = append(paths, path)
		}
	}
	found, err := r.Written.Find(func(v undo.Version) bool {
		if !v.Exposed {
			return false
		}
		_, err := os.Lstat(v.Path)
		return len(files) > 0 || !errors.Is(err, fs.ErrNotExist)
	}, paths...)
	return guard.Mark{Path: found.Path}, err
}
