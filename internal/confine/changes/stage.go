package changes

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
)

// manyChanges is where one sync of the whole file system beats one for each file.
const manyChanges = 64

// Stage builds every new file, symlink and folder under a temporary name next to its destination, and syncs it to
// disk. After an error, call Sweep.
func (l *Landing) Stage(ctx context.Context) (err error) {
	var d disk
	defer d.close()
	finish := (*os.File).Close
	if !l.syncsAtOnce() {
		var syncs errgroup.Group // side by side, so that the disk can commit several files together
		defer func() { err = errors.Join(err, syncs.Wait()) }()
		finish = func(file *os.File) error {
			syncs.Go(func() error { return syncAndClose(file) })
			return nil
		}
	}
	for i := range l.Changes {
		if err := l.prepareFolder(&d, &l.Changes[i]); err != nil {
			return err
		}
	}
	links := newLinker(l.Changes)
	for m := range l.moves() {
		for i := range m.all {
			c := &m.all[i]
			staged := m.staged + c.Path[len(m.Path):]
			if c.After.Kind == Absent || links.link(&d, c, staged) {
				continue
			}
			build := func(folder *os.Root, name string) error { return c.build(ctx, folder, name, finish) }
			if err := d.in(staged, build); err != nil {
				return errorAt(c.Path, err)
			}
		}
	}
	if l.syncsAtOnce() {
		l.flush()
	}
	return nil
}

// prepareFolder opens a read-only folder for the landing, and notes whether Sweep is to set the folder's time.
func (l *Landing) prepareFolder(d *disk, c *Change) error {
	if c.After.Kind != Folder {
		return nil
	}
	// If someone else has added or removed an entry meanwhile, an earlier time would hide that.
	now, _ := d.stat(c.Path)
	if !c.After.Modified.IsZero() && (!c.inPlace() || Untouched(c.found, now)) {
		l.folderTimes = append(l.folderTimes, c)
	}
	if c.inPlace() && c.Before.Mode != c.Before.workingMode() {
		return d.chmod(c.Path, c.Before.workingMode())
	}
	return nil
}

// build makes the new file, folder or symlink under a name. It hands a complete file to finish, which must close the file.
func (c *Change) build(ctx context.Context, folder *os.Root, name string, finish func(*os.File) error) error {
	if c.After.Kind == Link {
		return c.After.buildSymlink(folder, name)
	}
	file, err := c.After.create(folder, name)
	if err != nil {
		return err
	}
	if c.After.Kind == File {
		err = Copy(ctx, file, c.Content, c.After.Size, c.After.Hash)
	}
	if err == nil {
		err = setOwnerAndAttrs(file, c.After)
	}
	if err == nil && !c.After.Umask {
		err = folder.Chmod(name, c.After.workingMode())
	}
	if err == nil && c.After.Kind == File && !c.After.Modified.IsZero() {
		err = setModified(folder, name, c.After.Modified)
	}
	if err == nil && c.After.Kind == File {
		return finish(file)
	}
	return errors.Join(err, file.Close())
}

func syncAndClose(file *os.File) error { return errors.Join(file.Sync(), file.Close()) }

func (s State) buildSymlink(folder *os.Root, name string) error {
	if err := folder.Symlink(s.Target, name); err != nil {
		return err
	}
	if s.Owner != nil {
		_ = folder.Lchown(name, s.Owner.User, s.Owner.Group) // only root may
	}
	if s.Modified.IsZero() {
		return nil
	}
	return setModified(folder, name, s.Modified)
}

// create makes an empty file or folder, which is private until it gets a mode of its own.
func (s State) create(folder *os.Root, name string) (*os.File, error) {
	mode := fs.FileMode(ownerRights)
	if s.Umask {
		mode = fs.ModePerm
	}
	if s.Kind == File {
		return folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode&^0o111)
	}
	if err := folder.Mkdir(name, mode); err != nil {
		return nil, err
	}
	return folder.Open(name)
}

func (l *Landing) syncsAtOnce() bool { return canSyncFileSystems && len(l.Changes) > manyChanges }

// flush makes what was done in the changes' folders last through a power cut.
func (l *Landing) flush() {
	folders := map[string]bool{}
	for i := range l.Changes {
		folders[filepath.Dir(l.Changes[i].Path)] = true
	}
	if l.syncsAtOnce() {
		syncFileSystems(folders)
		return
	}
	var syncs sync.WaitGroup
	for folder := range folders {
		syncs.Go(func() { syncFolder(folder) })
	}
	syncs.Wait()
}
