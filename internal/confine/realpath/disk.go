package realpath

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/corral/corral/internal/text/pathname"
)

// Kind is the type of the file at a path.
type Kind int

// The kinds.
const (
	Absent Kind = iota
	File
	Folder
	Link
)

// Change is what a command did to one path. It is not on the disk yet.
type Change struct {
	Path    string // real
	Was, Is Kind
	Content string // where the new file can be read, or the new symlink's target
}

// Disk is the file system as it would be after some changes. The zero value is the disk as it is.
// Its methods take real paths, except for Trace.
type Disk struct {
	changes map[string]Change
	added   map[string][]string // the names of the new entries, by folder
}

// After returns the disk as it would be after the changes.
func After(all []Change) Disk {
	d := Disk{changes: make(map[string]Change, len(all)), added: map[string][]string{}}
	for _, change := range all {
		d.changes[change.Path] = change
		if dir := filepath.Dir(change.Path); change.Was == Absent {
			d.added[dir] = append(d.added[dir], filepath.Base(change.Path))
		}
	}
	return d
}

// isReplaced reports whether the changes put something new at a path or above it, so that what the disk has there is gone.
func (d Disk) isReplaced(path string) bool {
	for dir := range pathname.Upwards(path) {
		if change, ok := d.changes[dir]; ok && (change.Was != Folder || change.Is != Folder) {
			return true
		}
	}
	return false
}

// Kind returns what stands at a path. Whatever is neither a folder nor a symlink counts as a file.
func (d Disk) Kind(path string) Kind {
	if change, ok := d.changes[path]; ok {
		return change.Is
	}
	if d.isReplaced(path) {
		return Absent
	}
	switch info, err := os.Lstat(path); {
	case err != nil:
		return Absent
	case info.IsDir():
		return Folder
	case info.Mode()&fs.ModeSymlink != 0:
		return Link
	}
	return File
}

// ReadLink returns the target of a symlink.
func (d Disk) ReadLink(path string) (target string, isLink bool) {
	if change, ok := d.changes[path]; ok {
		return change.Content, change.Is == Link
	}
	if d.isReplaced(path) {
		return "", false
	}
	target, err := os.Readlink(path)
	return target, err == nil
}

// Trace resolves the symlinks in an absolute path, and also returns every path that it looked up in doing so.
func (d Disk) Trace(path string) (actual string, way []string) {
	actual, err := followLinks(path, func(step string) (string, bool) {
		way = append(way, step)
		return d.ReadLink(step)
	})
	if err != nil {
		return filepath.Clean(path), way
	}
	return actual, way
}

// Read returns the content of a regular file. A missing one has none.
func (d Disk) Read(path string, limit int64) ([]byte, error) {
	if change, ok := d.changes[path]; ok && change.Is == File {
		path = Follow(change.Content)
	} else if d.isReplaced(path) || path == os.DevNull {
		return nil, nil
	}
	file, err := OpenRegular(path)
	if IsAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var data bytes.Buffer
	if info, err := file.Stat(); err == nil {
		data.Grow(int(min(info.Size(), limit)) + bytes.MinRead)
	}
	size, err := data.ReadFrom(io.LimitReader(file, limit+1))
	if size > limit {
		err = errors.Join(err, fmt.Errorf("it is larger than %d MiB", limit>>20))
	}
	return data.Bytes(), err
}

// List returns the paths in a folder.
func (d Disk) List(dir string) (paths []string) {
	names := slices.Clone(d.added[dir])
	if !d.isReplaced(dir) {
		entries, _ := ReadFolder(dir) // a file, or nothing at all, has no entries
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		if change, ok := d.changes[pathname.Child(dir, name)]; !ok || change.Is != Absent {
			paths = append(paths, pathname.Child(dir, name))
		}
	}
	return paths
}

// Change returns the change to a path, if there is one.
func (d Disk) Change(path string) (Change, bool) {
	change, found := d.changes[path]
	return change, found
}

// IsSettled reports whether a file's timestamp is old enough that any later change would get a later timestamp,
// although the file system's clock is coarse.
func IsSettled(changed, now time.Time) bool {
	tick := 20 * time.Millisecond
	if changed.UnixNano()%int64(time.Millisecond) == 0 {
		tick = 3 * time.Second
	}
	return now.Sub(changed) > tick
}
