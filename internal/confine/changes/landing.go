package changes

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// ownerRights are what a landing needs on a folder. One that lacks them has them until the Sweep.
const ownerRights = 0o700

// Landing applies a list of changes to the disk, in three steps. Stage builds every new file under a temporary
// name. Swap renames the new files into place and moves the old ones aside, so Swap needs no free disk space and
// TakeBack can reverse it exactly. Sweep removes whatever is left under temporary names.
//
// A Landing's JSON holds everything that TakeBack and Sweep need after a crash.
type Landing struct {
	ID      string   `json:"id"`
	Changes []Change `json:"changes"`

	folderTimes []*Change // the folders whose time Sweep sets
}

// NewLanding prepares a landing without touching the disk.
func NewLanding(list []Change) Landing { return Landing{ID: rand.Text(), Changes: list} }

// move is one rename's worth of a landing: a change, and those inside the folder that it makes or removes.
type move struct {
	*Change
	all           []Change
	staged, aside string // beside Path
}

func (l *Landing) moves() iter.Seq[move] {
	return func(yield func(move) bool) {
		for start, end := 0, 0; start < len(l.Changes); start = end {
			top := &l.Changes[start]
			end = start + 1
			if top.inPlace() || top.Appended {
				continue
			}
			for end < len(l.Changes) && pathname.Within(l.Changes[end].Path, top.Path) {
				end++
			}
			temp := func(role string) string {
				return filepath.Join(filepath.Dir(top.Path), scope.TempName(l.ID+"-"+role+strconv.Itoa(start)))
			}
			if !yield(move{Change: top, all: l.Changes[start:end], staged: temp("new"), aside: temp("old")}) {
				return
			}
		}
	}
}

// Swap renames the staged files into place. After an error, call TakeBack.
func (l *Landing) Swap(ctx context.Context) error {
	var d disk
	defer d.close()
	checker := newChecker(&d, l.Changes)
	// git's new objects go first, so that no ref or index names a missing one if a crash comes between.
	moves := slices.Collect(l.moves())
	objects := slices.DeleteFunc(slices.Clone(moves), func(m move) bool { return !m.addsGitStorage() })
	for _, m := range append(objects, slices.DeleteFunc(moves, move.addsGitStorage)...) {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := checker.check(m.all)
		if err == nil {
			err = d.swap(m)
		} else if m.refreshesIndex() {
			continue // the user's index is newer, and nothing is lost with this one
		}
		if err != nil {
			return err
		}
	}
	for i := range l.Changes {
		if c := &l.Changes[i]; c.inPlace() {
			if err := errors.Join(ctx.Err(), d.adjust(c)); err != nil {
				return err
			}
		}
	}
	for i := range l.Changes { // last, since an append cannot be taken back
		if c := &l.Changes[i]; c.Appended {
			if err := d.append(c); err != nil {
				return err
			}
		}
	}
	l.flush()
	return nil
}

func (d *disk) swap(m move) error {
	// With a second name for the old file, there is no moment in which the path is missing.
	link := func(folder *os.Root, name string) error { return folder.Link(name, filepath.Base(m.aside)) }
	linked := m.Before.Kind == File && m.After.Kind == File && d.in(m.Path, link) == nil
	if m.Before.Kind != Absent && !linked {
		if err := d.rename(m.Path, m.aside); err != nil {
			return errorAt(m.Path, err)
		}
	}
	if m.After.Kind == Absent {
		return nil
	}
	return d.rename(m.staged, m.Path)
}

// adjust makes a change to a file or folder that keeps its inode.
func (d *disk) adjust(c *Change) error {
	if info, err := d.stat(c.Path); info == nil || stateOf(info).Kind != c.Before.Kind {
		return errors.Join(err, &Conflict{[]string{c.Path}})
	}
	if c.Before.Kind != Folder && c.retimes() {
		_ = d.setModified(c.Path, c.After.Modified) // only its owner may
	}
	if !c.Before.sameOwnerAndAttrs(c.After) {
		if err := d.setOwnerAndAttrs(c.Path, c.After); err != nil {
			return err
		}
	} else if c.Before.Same(c.After) {
		return nil
	}
	return d.chmod(c.Path, c.After.workingMode())
}

// unadjust reverses adjust, as far as the path is still as adjust left it.
func (d *disk) unadjust(c *Change) error {
	if c.Before.Kind != Folder && c.retimes() {
		if info, _ := d.stat(c.Path); info != nil && stateOf(info).Modified.Equal(c.After.Modified) && !c.Before.Modified.IsZero() {
			_ = d.setModified(c.Path, c.Before.Modified)
		}
	}
	if c.Idle() {
		return nil
	}
	if !c.Before.sameOwnerAndAttrs(c.After) {
		if now, err := d.look(context.Background(), c.Path); err == nil && now.Before.Kind == Folder && now.Before.sameOwnerAndAttrs(c.After) {
			return errors.Join(d.setOwnerAndAttrs(c.Path, c.Before), d.chmod(c.Path, c.Before.workingMode()))
		}
	}
	return d.changeMode(c.Path, c.After, c.Before.workingMode())
}

func (d *disk) setModified(path string, modified time.Time) error {
	return d.in(path, func(folder *os.Root, name string) error { return setModified(folder, name, modified) })
}

func (d *disk) setOwnerAndAttrs(path string, s State) error {
	return d.withFolder(path, func(folder *os.File) error { return setOwnerAndAttrs(folder, s) })
}

// workingMode is the mode during a landing.
func (s State) workingMode() fs.FileMode {
	if s.Kind == Folder {
		return s.Mode | ownerRights
	}
	return s.Mode
}

// TakeBack rolls back whatever part of Swap was done. If another program has changed a path since, that change is
// kept, and the path's original content is saved under a new name next to it. TakeBack returns those new names.
// Git's new objects are kept too.
func (l *Landing) TakeBack() (beside []string, err error) {
	var d disk
	defer d.close()
	vanished := l.vanished(&d)
	for m := range l.moves() {
		if m.Before.Kind == Absent && slices.ContainsFunc(m.all, func(c Change) bool { return vanished[c.After.Hash] }) {
			continue // it is the new name of a file whose old name cannot be put back
		}
		if m.addsGitStorage() {
			continue // the user may have made a commit or a stash that refers to it
		}
		name, fault := d.takeBack(m, l.ID)
		if name != "" {
			beside = append(beside, name)
		}
		err = errors.Join(err, fault)
	}
	for i := range l.Changes {
		if c := &l.Changes[i]; c.inPlace() {
			err = errors.Join(err, d.unadjust(c))
		}
	}
	l.flush()
	return beside, err
}

// vanished returns the hashes of the files that Swap set aside, and that something has deleted since.
func (l *Landing) vanished(d *disk) map[string]bool {
	hashes := map[string]bool{}
	for m := range l.moves() {
		for _, c := range m.all {
			if c.Before.Hash != "" && !d.exists(c.Path) && !d.exists(m.aside+c.Path[len(m.Path):]) {
				hashes[c.Before.Hash] = true
			}
		}
	}
	return hashes
}

func (d *disk) takeBack(m move, id string) (beside string, err error) {
	setAside, err := d.stat(m.aside)
	if err != nil || (m.Before.Kind != Absent && setAside == nil) {
		return "", err
	}
	if m.After.Kind != Absent && !d.exists(m.staged) {
		d.removeLanded(m.all)
	}
	now, err := d.stat(m.Path)
	switch {
	case err != nil || setAside == nil:
		return "", err
	case now == nil:
		return "", d.rename(m.aside, m.Path)
	case os.SameFile(now, setAside):
		return "", nil // it has only got its second name
	}
	beside = filepath.Join(filepath.Dir(m.Path), "before-"+id[:min(len(id), 6)]+"-"+filepath.Base(m.Path))
	return beside, d.rename(m.aside, beside)
}

// removeLanded removes what is still as the changes left it. A folder stays if anything is left in it.
func (d *disk) removeLanded(list []Change) {
	for _, c := range slices.Backward(list) {
		now, err := d.look(context.Background(), c.Path)
		if err == nil && c.After.Kind != Absent && now.Before.sameContent(c.After) {
			_ = d.in(c.Path, (*os.Root).Remove)
		}
	}
}

// changeMode sets a path's mode, if it is still the working mode of the given state.
func (d *disk) changeMode(path string, from State, to fs.FileMode) error {
	info, err := d.stat(path)
	if info == nil {
		return err
	}
	if now := stateOf(info); now.Kind != from.Kind || now.Mode != from.workingMode() || now.Mode == to {
		return nil
	}
	return d.chmod(path, to)
}

// Sweep removes a landing's temporary files. Call it last, whether the changes were applied, never made or rolled
// back.
func (l *Landing) Sweep(landed bool) (err error) {
	var d disk
	defer d.close()
	for m := range l.moves() {
		err = errors.Join(err, d.removeAll(m.staged), d.removeAside(m))
	}
	if landed {
		l.refreshIndexes(&d)              // only now, since removing a file's temporary name sets its change time
		for _, c := range l.folderTimes { // likewise for the time of its folder
			_ = d.setModified(c.Path, c.After.Modified) // only its owner may
		}
	}
	for _, c := range slices.Backward(l.Changes) {
		final := c.Before
		if landed {
			final = c.After
		}
		if !final.Umask && final.Mode != final.workingMode() && (landed || c.inPlace()) {
			err = errors.Join(err, d.changeMode(c.Path, final, final.Mode))
		}
	}
	return err
}

func (d *disk) removeAside(m move) error {
	if m.Before.Kind == Absent {
		return nil
	}
	for _, c := range m.all {
		if c.Before.Mode != c.Before.workingMode() {
			_ = d.chmod(m.aside+c.Path[len(m.Path):], c.Before.workingMode()) // if it matters, the removal says so
		}
	}
	return d.removeAll(m.aside)
}

func (d *disk) removeAll(path string) error {
	if !d.exists(path) {
		return nil
	}
	return d.in(path, (*os.Root).RemoveAll)
}
