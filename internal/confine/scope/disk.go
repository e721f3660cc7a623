package scope

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// disk is the file system as it would be after some changes. The zero value is the disk as it is.
// Its methods take real paths, but for trace.
type disk struct {
	changes map[string]Change
	added   map[string][]string // the names of the new entries, by folder
}

func diskAfter(all []Change) disk {
	d := disk{changes: make(map[string]Change, len(all)), added: map[string][]string{}}
	for _, change := range all {
		d.changes[change.Path] = change
		if dir := filepath.Dir(change.Path); change.Was == Absent {
			d.added[dir] = append(d.added[dir], filepath.Base(change.Path))
		}
	}
	return d
}

// isReplaced reports whether the changes put something new at a path or above it, so that what the disk has there is gone.
func (d disk) isReplaced(path string) bool {
	for dir := range upwards(path) {
		if change, ok := d.changes[dir]; ok && (change.Was != Folder || change.Is != Folder) {
			return true
		}
	}
	return false
}

// kind takes whatever is neither a folder nor a link for a file.
func (d disk) kind(path string) Kind {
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

func (d disk) readLink(path string) (target string, isLink bool) {
	if change, ok := d.changes[path]; ok {
		return change.Content, change.Is == Link
	}
	if d.isReplaced(path) {
		return "", false
	}
	target, err := os.Readlink(path)
	return target, err == nil
}

// trace returns where an absolute path leads, and every path that is looked up on the way.
func (d disk) trace(path string) (actual string, way []string) {
	actual, err := followLinks(path, func(step string) (string, bool) {
		way = append(way, step)
		return d.readLink(step)
	})
	if err != nil {
		return filepath.Clean(path), way
	}
	return actual, way
}

// read returns the content of a regular file. A missing one has none.
func (d disk) read(path string, limit int64) ([]byte, error) {
	if change, ok := d.changes[path]; ok && change.Is == File {
		path = follow(change.Content)
	} else if d.isReplaced(path) || path == os.DevNull {
		return nil, nil
	}
	file, err := openRegular(Path{Real: path})
	if isAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		err = errors.Join(err, fmt.Errorf("it is larger than %d MiB", limit>>20))
	}
	return data, err
}

// list returns the paths in a folder.
func (d disk) list(dir string) (paths []string) {
	names := slices.Clone(d.added[dir])
	if !d.isReplaced(dir) {
		entries, _ := readFolder(dir) // a file, or nothing at all, has no entries
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		if change, ok := d.changes[join(dir, name)]; !ok || change.Is != Absent {
			paths = append(paths, join(dir, name))
		}
	}
	return paths
}

// from starts a relative path at dir. It does not clean, since ".." means something else after a link.
func from(dir, path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) || strings.HasPrefix(path, separator) {
		return path
	}
	return dir + separator + path
}
