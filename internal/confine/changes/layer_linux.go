package changes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/scope"
)

// maxFileBytes bounds the time spent on one file, which may be all holes and so have cost the command nothing.
const maxFileBytes = 64 << 30

var (
	errTooLarge    = fmt.Errorf("it is larger than %d GiB", maxFileBytes>>30)
	errHoldsUnseen = errors.New("the folder holds a denied file or a mount, so nothing else can take its place")
)

// Read returns what the command changed. It looks at the upper folders, and at the real paths that
// they name, and nowhere else. The error is a *Conflict if one of those changed after the command began.
func (c Command) Read(ctx context.Context) ([]Change, error) {
	r := &layerReader{Command: c, ctx: ctx}
	defer r.disk.close()
	for _, layer := range c.Layers {
		if err := os.Chmod(layer.Upper, ownerRights); err != nil {
			return nil, err
		}
		if err := r.folder(layer.Dir, layer.Upper, merged); err != nil {
			return nil, err
		}
	}
	Sort(r.list)
	return r.withoutConflicts()
}

type layerReader struct {
	Command
	ctx   context.Context
	disk  disk
	list  []Change
	moved []string // real folders that went away while the command worked in them
}

// relation is how a folder of the upper layer stands to the real one.
type relation int

const (
	merged   relation = iota // it holds only what changed
	replaces                 // it holds all that is to be there
	fresh                    // there is no real folder
)

func (r *layerReader) folder(path, upper string, how relation) error {
	entries, err := os.ReadDir(upper)
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		// In a folder that replaces another, a whiteout only hides what was hidden anyway.
		if scope.IsTemp(entry.Name()) || (how != merged && isWhiteout(info)) {
			continue
		}
		listed[entry.Name()] = true
		if err := r.entry(filepath.Join(path, entry.Name()), filepath.Join(upper, entry.Name()), info, how); err != nil {
			return err
		}
	}
	if how == replaces {
		_, err = r.removeContents(path, listed)
	}
	return err
}

func (r *layerReader) entry(path, upper string, info fs.FileInfo, how relation) (err error) {
	c := Change{Path: path}
	if how != fresh {
		if c, err = r.look(path); err != nil {
			return err
		}
	}
	if err := c.readUpper(r.ctx, upper, info); err != nil {
		return errorAt(path, err)
	}
	switch {
	case c.After.Kind == Folder:
		return r.enter(c, upper, how)
	case c.Before.Kind == Folder:
		return r.removeFolder(c)
	}
	untouched := c.Idle() && (c.Before.Kind != File || c.modified.Equal(c.found.ModTime()))
	if !untouched {
		r.list = append(r.list, c)
	}
	return nil
}

// look never reads a file that the command could not see, or whether a write changes it would tell what it holds.
func (r *layerReader) look(path string) (c Change, err error) {
	if !r.Unseen(path) {
		return r.disk.look(r.ctx, path)
	}
	c.Path = path
	if c.found, err = r.disk.stat(path); c.found != nil {
		c.Before = stateOf(c.found)
	}
	return c, err
}

// readUpper sets After. A whiteout, and a device, pipe or socket, leave it absent.
func (c *Change) readUpper(ctx context.Context, upper string, info fs.FileInfo) (err error) {
	after := stateOf(info)
	switch {
	case after.Kind == Special:
		return nil
	case after.Kind == Link:
		c.After = after
		c.After.Target, err = os.Readlink(upper)
		return err
	case after.Size > maxFileBytes:
		return errTooLarge
	}
	if after.Mode&0o400 == 0 || after.Mode != after.workingMode() {
		if err := os.Chmod(upper, ownerRights); err != nil {
			return err
		}
	}
	file, err := os.Open(upper)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := after.read(ctx, file); err != nil {
		return err
	}
	delete(after.Attrs, "security.selinux") // the label is that of Corral's home
	if c.Before.Kind == after.Kind {
		after.Owner = c.Before.Owner
		after.Attrs = overlaid(c.Before.Attrs, after.Attrs)
	}
	c.After, c.Source, c.modified = after, upper, info.ModTime()
	c.Content = func() (io.ReadCloser, error) { return os.Open(upper) }
	return nil
}

func overlaid(below, above map[string][]byte) map[string][]byte {
	if len(below) == 0 {
		return above
	}
	all := maps.Clone(below)
	maps.Copy(all, above)
	return all
}

// enter reads a folder of the upper layer.
func (r *layerReader) enter(c Change, upper string, how relation) error {
	if c.Before.Kind != Folder {
		if how == merged && wasCopiedUp(upper) {
			r.moved = append(r.moved, c.Path)
		}
		r.list = append(r.list, c)
		return r.folder(c.Path, upper, fresh)
	}
	if isOpaque(upper) {
		how = replaces
	}
	count := len(r.list)
	err := r.folder(c.Path, upper, how)
	r.keepFolder(c, len(r.list) > count)
	return err
}

// keepFolder lists a folder that stays, if its mode changes or would keep the landing out.
func (r *layerReader) keepFolder(c Change, changedInside bool) {
	readOnly := c.Before.Mode&0o222 == 0
	if !c.Idle() || (changedInside && readOnly) {
		r.list = append(r.list, c)
	}
}

// removeFolder lists a folder's removal or replacement. It stays if it holds something that the command did not see.
func (r *layerReader) removeFolder(c Change) error {
	if r.Unseen(c.Path) { // for the guard to refuse, without naming what is in it
		r.list = append(r.list, c)
		return nil
	}
	count := len(r.list)
	emptied, err := r.removeContents(c.Path, nil)
	switch {
	case err != nil:
		return err
	case emptied:
		r.list = append(r.list, c)
	case c.After.Kind != Absent:
		return errorAt(c.Path, errHoldsUnseen)
	default:
		c.After = c.Before
		r.keepFolder(c, len(r.list) > count)
	}
	return nil
}

func (r *layerReader) removeContents(folder string, except map[string]bool) (emptied bool, err error) {
	names, err := r.disk.names(folder)
	if err != nil {
		return false, err
	}
	emptied = true
	for _, name := range names {
		path := filepath.Join(folder, name)
		if except[name] {
			continue
		}
		if r.Unseen(path) || scope.IsTemp(name) || isMountPoint(path) || r.isLayer(path) {
			emptied = false
			continue
		}
		gone, err := r.remove(path)
		if err != nil {
			return false, err
		}
		emptied = emptied && gone
	}
	return emptied, nil
}

func (r *layerReader) remove(path string) (gone bool, err error) {
	c, err := r.disk.look(r.ctx, path)
	switch {
	case err != nil || c.Before.Kind == Absent:
		return true, err
	case c.Before.Kind != Folder:
		r.list = append(r.list, c)
		return true, nil
	}
	count := len(r.list)
	err = r.removeFolder(c)
	last := len(r.list) - 1
	return last >= count && r.list[last].Path == path && r.list[last].After.Kind == Absent, err
}

func (r *layerReader) isLayer(path string) bool {
	return slices.ContainsFunc(r.Layers, func(layer Layer) bool { return layer.Dir == path })
}

// withoutConflicts fails if a changed path was changed by someone else too. git's index is no
// conflict: if the command changed nothing else in that repository, it only refreshed it, and the other index stays.
func (r *layerReader) withoutConflicts() ([]Change, error) {
	worked := map[string]bool{}
	for i := range r.list {
		if c := &r.list[i]; !isGitIndex(c.Path) {
			worked[gitFolder(c.Path)] = true
		}
	}
	conflicts := r.moved
	list := slices.DeleteFunc(r.list, func(c Change) bool {
		switch {
		case c.found == nil || !changedAt(c.found).After(r.Began):
		case c.Idle():
			return c.Before.Kind == File
		case isGitIndex(c.Path):
			return !worked[gitFolder(c.Path)]
		case !r.Unseen(c.Path):
			conflicts = append(conflicts, c.Path)
		}
		return false
	})
	if conflicts != nil {
		return nil, &Conflict{conflicts}
	}
	return list, nil
}
