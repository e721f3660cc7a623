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

// Landing puts a list of changes on the disk. Stage builds all that is new under temporary
// names. Swap renames it into place and sets the old aside, so it needs no room on the disk, and
// TakeBack can reverse it exactly. Sweep removes what is left under temporary names.
//
// Its JSON is all that TakeBack and Sweep need after a crash.
type Landing struct {
	ID      string   `json:"id"`
	Changes []Change `json:"changes"`
}

// NewLanding touches nothing yet.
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
			if top.inPlace() {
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

// Check returns a *Conflict if a path is no longer as its change found it.
func (l *Landing) Check() error {
	var d disk
	defer d.close()
	return d.check(l.Changes)
}

func (d *disk) check(list []Change) error {
	var changed []string
	for i := range list {
		c := &list[i]
		now, err := d.stat(c.Path)
		if err != nil {
			return err
		}
		staysFolder := c.Before.Kind == Folder && c.inPlace() && now != nil && now.IsDir()
		staysIndex := c.After.Kind == File && c.Before.Kind == File && isGitIndex(c.Path) && now != nil
		if !staysFolder && !staysIndex && !Untouched(c.found, now) {
			changed = append(changed, c.Path)
		}
	}
	if changed != nil {
		return &Conflict{changed}
	}
	return nil
}

// Swap makes the staged changes. After an error, call TakeBack.
func (l *Landing) Swap(ctx context.Context) error {
	var d disk
	defer d.close()
	for m := range l.moves() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := d.swap(m); err != nil {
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
	l.flush()
	return nil
}

func (d *disk) swap(m move) error {
	if err := d.check(m.all); err != nil {
		return err
	}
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

// adjust gives a file or folder that stays its new mode and time.
func (d *disk) adjust(c *Change) error {
	if info, err := d.stat(c.Path); info == nil || stateOf(info).Kind != c.Before.Kind {
		return errors.Join(err, &Conflict{[]string{c.Path}})
	}
	if c.Before.Kind == File && !c.modified.IsZero() {
		_ = d.folder.Chtimes(filepath.Base(c.Path), time.Time{}, c.modified) // only its owner may
	}
	if c.Idle() {
		return nil
	}
	return d.chmod(c.Path, c.After.workingMode())
}

// workingMode is the mode during a landing.
func (s State) workingMode() fs.FileMode {
	if s.Kind == Folder {
		return s.Mode | ownerRights
	}
	return s.Mode
}

// TakeBack reverses as much of Swap as was done. Where someone has changed a path since, that
// stays, and what it held before gets a name beside it; TakeBack returns those names.
func (l *Landing) TakeBack() (beside []string, err error) {
	var d disk
	defer d.close()
	for m := range l.moves() {
		name, fault := d.takeBack(m, l.ID)
		if name != "" {
			beside = append(beside, name)
		}
		err = errors.Join(err, fault)
	}
	for i := range l.Changes {
		if c := &l.Changes[i]; c.inPlace() && !c.Idle() {
			err = errors.Join(err, d.changeMode(c.Path, c.After, c.Before.workingMode()))
		}
	}
	l.flush()
	return beside, err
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

// Sweep ends a landing, whether its changes stand or were never made or were taken back.
func (l *Landing) Sweep(landed bool) (err error) {
	var d disk
	defer d.close()
	for m := range l.moves() {
		if landed {
			err = errors.Join(err, d.removeAside(m))
		} else {
			err = errors.Join(err, d.removeAll(m.staged), d.removeAside(m))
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
