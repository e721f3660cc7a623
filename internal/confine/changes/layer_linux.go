package changes

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

var (
	errHoldsUnseen = errors.New("the folder holds a denied file or a mount, so nothing else can take its place")
	errMovesUnseen = errors.New("the folder holds a denied file or a mount, which a rename would leave behind; " +
		"ask the user to rename the folder, or move the other entries and keep the folder")
	errTempName = errors.New("names such as .corral-*.tmp are Corral's own; choose another")
)

// Read returns what the command changed. It looks at the upper folders, and at the real paths that
// they name, and nowhere else. The error is a *Conflict if one of those changed after the command began.
func (c Command) Read(ctx context.Context) ([]Change, error) {
	r := &layerReader{Command: c, ctx: ctx}
	defer r.disk.close()
	for _, r.layer = range c.Layers {
		first := len(r.list)
		if err := errors.Join(r.top(), r.folder(r.layer.Dir, r.layer.Upper, merged)); err != nil {
			return nil, err
		}
		r.findConflicts(first)
	}
	if r.conflicts != nil {
		slices.SortFunc(r.conflicts, comparePaths)
		return nil, &Conflict{slices.Compact(r.conflicts)}
	}
	Sort(r.list)
	joinLinks(r.list)
	return r.list, r.checkRenamedFolders()
}

type layerReader struct {
	Command
	ctx       context.Context
	disk      disk
	layer     Layer // that is being read
	list      []Change
	conflicts []string
	staying   []string // folders that the command removed, and that hold something it did not see
}

// relation is how a folder of the upper layer stands to the real one.
type relation int

const (
	merged   relation = iota // it holds only what changed
	replaces                 // it holds all that is to be there
	fresh                    // there is no real folder
)

// top reads the layer's own folder. Its time is left out, so that it is listed only if the command meant to change it.
func (r *layerReader) top() error {
	info, err := os.Lstat(r.layer.Upper)
	if err != nil {
		return err
	}
	c, err := r.look(r.layer.Dir)
	if err != nil || c.Before.Kind != Folder {
		return os.Chmod(r.layer.Upper, ownerRights) // reading its entries tells what is wrong, if anything is
	}
	if err := r.readUpper(&c, r.layer.Upper, info); err != nil {
		return err
	}
	if c.After.Modified = (time.Time{}); !c.Idle() {
		r.list = append(r.list, c)
	}
	return nil
}

func (r *layerReader) folder(path, upper string, how relation) error {
	entries, err := os.ReadDir(upper)
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, entry := range entries {
		info, err := entry.Info()
		switch isTemp := scope.IsTemp(entry.Name()); {
		case err != nil:
			return err
		case isWhiteout(info) && (how != merged || isTemp):
			continue // in a folder that replaces another, a whiteout only hides what was hidden anyway
		case isTemp:
			return errorAt(filepath.Join(path, entry.Name()), errTempName)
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
	if info.Mode().IsRegular() && r.layer.Layout.IsLeftover(path) {
		// Git wrote an object that it could not see. The real one has the same content, unless it has been pruned since.
		if _, err := os.Lstat(path); err != nil {
			r.conflicts = append(r.conflicts, path)
		}
		return nil
	}
	c := Change{Path: path}
	if how != fresh {
		if c, err = r.look(path); err != nil {
			return err
		}
	}
	if err := r.readUpper(&c, upper, info); err != nil {
		return errorAt(path, err)
	}
	switch {
	case c.After.Kind == Folder:
		return r.enter(c, upper, how)
	case c.Before.Kind == Folder:
		return r.removeFolder(c)
	case !c.Idle() || c.retimes() || c.After.Inode != "":
		c.Appended = c.Discards() && c.After.Size > c.Before.Size && isWrittenUnlocked(path) && c.onlyAppends(r.ctx)
		r.list = append(r.list, c)
	}
	return nil
}

// look never reads a file that the command could not see, or whether a write changes it would tell what it holds.
func (r *layerReader) look(path string) (c Change, err error) {
	if !r.Unseen(path) {
		if c, err = r.disk.look(r.ctx, path); err == nil && r.wasTakenAway(c) {
			r.conflicts = append(r.conflicts, path)
		}
		return c, err
	}
	c.Path = path
	if c.found, err = r.disk.stat(path); c.found != nil {
		c.Before = stateOf(c.found)
	}
	return c, err
}

// enter reads a folder of the upper layer.
func (r *layerReader) enter(c Change, upper string, how relation) error {
	if c.Before.Kind != Folder {
		if how == merged && wasCopiedUp(upper) {
			r.conflicts = append(r.conflicts, c.Path) // the real folder went away while the command worked in it
		}
		r.list = append(r.list, c)
		return r.folder(c.Path, upper, fresh)
	}
	if isOpaque(upper) {
		how = replaces
	}
	first := len(r.list)
	err := r.folder(c.Path, upper, how)
	r.keepFolder(c, r.list[first:])
	return err
}

// keepFolder lists a folder that stays, if the command changed it, if its mode would keep the
// landing out, or if the landing has to set its time because it swaps entries there.
func (r *layerReader) keepFolder(c Change, inside []Change) {
	if c.Before.Modified.After(c.After.Modified) && c.Before.Modified.After(r.Began) {
		c.After.Modified = c.Before.Modified // someone else has added or removed an entry since
	}
	swaps := slices.ContainsFunc(inside, func(entry Change) bool { return !entry.inPlace() && filepath.Dir(entry.Path) == c.Path })
	// A temporary file in a folder that the command may not change is no reason to refuse the command.
	writable := r.layer.Layout == nil || r.layer.Layout.RightAt(c.Path) == scope.ReadWrite
	timed := (swaps || c.retimes()) && writable && gitFolder(c.Path) == ""
	readOnly := c.Before.Mode&0o222 == 0
	if !c.Idle() || timed || c.note != "" || (len(inside) > 0 && readOnly) {
		r.list = append(r.list, c)
	}
}

// removeFolder lists a folder's removal or replacement. It stays if it holds something that the command did not see.
func (r *layerReader) removeFolder(c Change) error {
	if r.Unseen(c.Path) { // for the guard to refuse, without naming what is in it
		r.list = append(r.list, c)
		return nil
	}
	first := len(r.list)
	emptied, err := r.removeContents(c.Path, nil)
	switch {
	case err != nil:
		return err
	case emptied:
		r.list = append(r.list, c)
	case c.After.Kind != Absent:
		return errorAt(c.Path, errHoldsUnseen)
	default:
		c.After, c.note = c.Before, "stays, with any .gitignore, since it holds a denied file or a mount"
		r.keepFolder(c, r.list[first:])
	}
	return nil
}

func (r *layerReader) removeContents(folder string, except map[string]bool) (emptied bool, err error) {
	names, err := r.disk.names(folder)
	if err != nil {
		return false, err
	}
	names = append(names, r.namesAtStart(folder)...)
	slices.Sort(names)
	emptied, first := true, len(r.list)
	for _, name := range slices.Compact(names) {
		path := filepath.Join(folder, name)
		switch {
		case except[name]:
		case r.Unseen(path) || scope.IsTemp(name) || isMountPoint(path) || r.isLayer(path):
			emptied = emptied && !r.disk.exists(path)
		default:
			gone, err := r.remove(path)
			if err != nil {
				return false, err
			}
			emptied = emptied && gone
		}
	}
	if !emptied {
		// Without the rules that ignore a denied file, the user's next `git add -A` would commit it.
		ignoreRules := filepath.Join(folder, ".gitignore")
		r.list = append(r.list[:first], slices.DeleteFunc(r.list[first:], func(c Change) bool { return c.Path == ignoreRules })...)
		r.staying = append(r.staying, folder)
	}
	return emptied, nil
}

func (r *layerReader) remove(path string) (gone bool, err error) {
	c, err := r.look(path)
	switch {
	case err != nil || c.Before.Kind == Absent:
		return true, err
	case c.Before.Kind != Folder:
		r.list = append(r.list, c)
		return true, nil
	}
	first := len(r.list)
	err = r.removeFolder(c)
	last := len(r.list) - 1
	return last >= first && r.list[last].Path == path && r.list[last].After.Kind == Absent, err
}

func (r *layerReader) isLayer(path string) bool {
	return slices.ContainsFunc(r.Layers, func(layer Layer) bool { return layer.Dir == path })
}

// checkRenamedFolders fails if the command renamed a folder that has to stay. Moving the
// denied file along could bring it into sight, and leaving it would split the folder.
func (r *layerReader) checkRenamedFolders() error {
	if len(r.staying) == 0 {
		return nil
	}
	made := map[string]bool{}
	for i := range r.list {
		made[r.list[i].Path] = r.list[i].After.Kind == Folder && r.list[i].Before.Kind != Folder
	}
	renamed := renames(r.list)
	for _, folder := range slices.Backward(r.staying) { // the outermost first
		for to, from := range renamed {
			if !pathname.Within(from.Path, folder) {
				continue
			}
			if newFolder, sameName := strings.CutSuffix(to.Path, from.Path[len(folder):]); sameName && made[newFolder] {
				return errorAt(folder, errMovesUnseen)
			}
		}
	}
	return nil
}
