package changes

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/corral/corral/internal/confine/realpath"
)

var (
	errReadOnly  = errors.New("the file is marked read-only")
	errIrregular = errors.New("it is a symlink, pipe, socket or device, not a regular file")
)

// Put returns the changes that would write content to a regular file. The last change is the file's own, and any
// earlier ones create its parent folders. A file that is replaced keeps its mode, owner and attributes.
func Put(ctx context.Context, path string, content []byte) ([]Change, error) {
	var d disk
	defer d.close()
	c, err := d.lookAtFile(ctx, path)
	if err != nil {
		return nil, err
	}
	if c.Before.Kind == File && c.Before.Mode&0o222 == 0 {
		return nil, errorAt(path, errReadOnly)
	}
	c.Content = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	c.After = State{Kind: File, Mode: c.Before.Mode, Umask: c.Before.Kind == Absent, Size: int64(len(content)), Owner: c.Before.Owner, Attrs: c.Before.Attrs}
	if c.After.Hash, err = Hash(ctx, bytes.NewReader(content)); err != nil {
		return nil, err
	}
	return d.withFolders(c)
}

// Move returns the changes that would rename a regular file. The new name must not exist.
func Move(ctx context.Context, from, to string) ([]Change, error) {
	var d disk
	defer d.close()
	source, errSource := d.lookAtFile(ctx, from)
	target, errTarget := d.lookAtFile(ctx, to)
	switch {
	case errSource != nil || errTarget != nil:
		return nil, errors.Join(errSource, errTarget)
	case source.Before.Kind == Absent:
		return nil, errorAt(from, fs.ErrNotExist)
	case target.Before.Kind != Absent:
		return nil, errorAt(to, fs.ErrExist)
	}
	target.After, target.Content = source.Before, source.Old
	list, err := d.withFolders(target)
	list = append(list, source)
	Sort(list)
	return list, err
}

// Old opens the file that the change has yet to replace.
func (c *Change) Old() (io.ReadCloser, error) { return realpath.OpenRegular(c.Path) }

// Found describes the path as the proposal found it. It is nil if nothing was there.
func (c *Change) Found() fs.FileInfo { return c.found }

func (d *disk) lookAtFile(ctx context.Context, path string) (Change, error) {
	c, err := d.look(ctx, path)
	switch {
	case err != nil || c.Before.Kind == Absent || c.Before.Kind == File:
		return c, err
	case c.Before.Kind == Folder:
		return c, errorAt(path, realpath.ErrFolder)
	}
	return c, errorAt(path, errIrregular)
}

// withFolders puts the missing folders above a change in front of it.
func (d *disk) withFolders(c Change) ([]Change, error) {
	list := []Change{c}
	for path := filepath.Dir(c.Path); ; path = filepath.Dir(path) {
		_, err := d.open(path)
		if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
			Sort(list)
			return list, errorAt(c.Path, err)
		}
		list = append(list, Change{Path: path, After: State{Kind: Folder, Umask: true}})
	}
}
