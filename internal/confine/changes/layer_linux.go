package changes

import (
	"context"
	"errors"
	"io"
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

// wasTakenAway reports whether someone else deleted or renamed a path, or put another folder there, while the command ran.
// The path's own change time cannot tell that.
func (r *layerReader) wasTakenAway(c Change) bool {
	if r.layer.Start == nil {
		return false
	}
	if c.Before.Kind == Folder {
		inode, _, known := r.layer.Start.Listing(c.Path)
		return known && inode != inodeOf(c.found)
	}
	_, existed := slices.BinarySearch(r.namesAtStart(filepath.Dir(c.Path)), filepath.Base(c.Path))
	return existed && c.Before.Kind == Absent
}

func (r *layerReader) namesAtStart(folder string) (names []string) {
	if r.layer.Start != nil {
		_, names, _ = r.layer.Start.Listing(folder)
	}
	return names
}

// readUpper sets After. A whiteout, and a device, pipe or socket, leave it absent.
func (r *layerReader) readUpper(c *Change, upper string, info fs.FileInfo) (err error) {
	after := stateOf(info)
	if after.Kind == Special {
		return nil
	}
	copiedUp := wasCopiedUp(upper)
	after.Owner = landingOwner(c.Before, info, copiedUp)
	if after.Kind == Link {
		c.After = after
		c.After.Target, err = os.Readlink(upper)
		return err
	}
	if err := after.readOwn(r.ctx, upper); err != nil {
		return err
	}
	after.Attrs = landingAttrs(c.Before, after, copiedUp)
	if after.Kind == File && isGitIndex(c.Path) {
		after.Staged = stagedIn(c.Path, r.readThroughLayer)
	}
	c.After, c.Source = after, upper
	c.Content = func() (io.ReadCloser, error) { return os.Open(upper) }
	c.Replaced = after.Kind == File && hasSetID(c.found) != hasSetID(info)
	if hasSetID(info) && !c.Idle() {
		c.note = "lands without its set-user-id and set-group-id bits"
	}
	return nil
}

// readOwn reads a file or folder of an upper folder, whatever mode the command gave it.
func (s *State) readOwn(ctx context.Context, upper string) error {
	locked := s.Mode&0o400 == 0 || s.Mode != s.workingMode()
	if locked {
		if err := os.Chmod(upper, s.Mode|ownerRights); err != nil {
			return err
		}
	}
	file, err := os.Open(upper)
	if err != nil {
		return err
	}
	defer file.Close()
	err = s.read(ctx, file)
	if acl := s.Attrs[accessACL]; locked && len(acl) > aclOwnerRights {
		acl[aclOwnerRights] = byte(s.Mode.Perm() >> 6) // the chmod above has changed the ACL too
	}
	return err
}

// aclOwnerRights is the offset of the owner's rights in an ACL, whose first entry is the owner's.
const aclOwnerRights = 6

// landingOwner returns the owner that a path gets. Only root can give a file away in the sandbox, and not always. So
// a file that a command has written anew, as `sed -i` does, keeps the owner of the file that it replaces.
func landingOwner(before State, upper fs.FileInfo, copiedUp bool) *Owner {
	owner, self := ownerOf(upper), Owner{User: os.Geteuid(), Group: os.Getegid()}
	switch {
	case self.User == 0 && (copiedUp || *owner != self):
		return owner
	case before.Kind == stateOf(upper).Kind:
		return before.Owner
	}
	return nil
}

// landingAttrs returns the attributes as the command left them, along with those that the sandbox kept it from copying.
func landingAttrs(before, after State, copiedUp bool) map[string][]byte {
	attrs := map[string][]byte{}
	for name, value := range before.Attrs {
		// Only root's sandbox knows the other users whom an ACL names.
		uncopied := !strings.HasPrefix(name, "user.") && (!isACL(name) || (os.Geteuid() != 0 && !copiedUp))
		if uncopied && before.Kind == after.Kind {
			attrs[name] = value
		}
	}
	for name, value := range after.Attrs {
		if name != securityLabel { // the label is that of Corral's home
			attrs[name] = value
		}
	}
	return attrs
}

// readThroughLayer reads one of git's files as the command left it.
func (r *layerReader) readThroughLayer(path string) []byte {
	if data := readGitFile(r.layer.Upper + path[len(r.layer.Dir):]); data != nil {
		return data
	}
	return readGitFile(path)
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

// findConflicts notes the paths of the current layer that someone else has changed too.
// It drops the changes to such paths that lose nothing by not landing.
func (r *layerReader) findConflicts(first int) {
	r.list = append(r.list[:first], slices.DeleteFunc(r.list[first:], func(c Change) bool {
		if c.found == nil || !changedAt(c.found).After(r.Began) {
			return false
		}
		switch atStart := r.indexAtStart(c); {
		case c.Idle():
			return c.Before.Kind != Folder
		case c.refreshesIndex() || atStart.sameStaged(c.After):
			return true // the command staged nothing that the user's index lacks
		case atStart.sameStaged(c.Before):
			// The user's git has only refreshed the index.
		case !r.Unseen(c.Path):
			r.conflicts = append(r.conflicts, c.Path)
		}
		return false
	})...)
}

// indexAtStart returns what git's index staged when the command began. For any other path, it returns an empty State.
func (r *layerReader) indexAtStart(c Change) State {
	if c.Before.Staged == "" || r.layer.Start == nil {
		return State{}
	}
	return State{Staged: stagedIn(c.Path, func(path string) []byte {
		if path == c.Path {
			return r.layer.Start.IndexAt(path)
		}
		return readGitFile(path) // a shared index never changes
	})}
}
