package changes

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// manyChanges is where one sync of the whole file system beats one for each file.
const manyChanges = 64

var errContent = errors.New("its content is not the one that was recorded")

// Stage builds every new file, link and folder under a temporary name beside its place, and
// makes it last through a power cut. After an error, call Sweep.
func (l *Landing) Stage(ctx context.Context) error {
	var d disk
	defer d.close()
	for i := range l.Changes {
		if c := &l.Changes[i]; c.inPlace() && c.Before.Mode != c.Before.workingMode() {
			if err := d.chmod(c.Path, c.Before.workingMode()); err != nil {
				return err
			}
		}
	}
	for m := range l.moves() {
		for i := range m.all {
			c := &m.all[i]
			if c.After.Kind == Absent {
				continue
			}
			build := func(folder *os.Root, name string) error { return c.build(ctx, folder, name, !l.syncsAtOnce()) }
			if err := d.in(m.staged+c.Path[len(m.Path):], build); err != nil {
				return errorAt(c.Path, err)
			}
		}
	}
	if l.syncsAtOnce() {
		l.flush()
	}
	return nil
}

func (c *Change) build(ctx context.Context, folder *os.Root, name string, sync bool) error {
	if c.After.Kind == Link {
		return folder.Symlink(c.After.Target, name)
	}
	file, err := c.After.create(folder, name)
	if err != nil {
		return err
	}
	if c.After.Kind == File {
		err = c.fill(ctx, file)
	}
	if err == nil {
		err = setOwnerAndAttrs(file, c.After)
	}
	if err == nil && !c.After.Umask {
		err = folder.Chmod(name, c.After.workingMode())
	}
	if err == nil && c.After.Kind == File && !c.modified.IsZero() {
		err = folder.Chtimes(name, time.Time{}, c.modified)
	}
	if err == nil && c.After.Kind == File && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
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

func (c *Change) fill(ctx context.Context, file *os.File) error {
	content, err := c.Content()
	if err != nil {
		return err
	}
	defer content.Close()
	hash, err := CopyHashed(ctx, sparse{file}, content)
	switch {
	case err != nil:
		return err
	case hash != c.After.Hash:
		return errContent
	case c.After.Size >= blockBytes:
		return file.Truncate(c.After.Size) // it may end in a hole
	}
	return nil
}

// sparse leaves a hole for a block of zeros, so that a file which took no room takes none.
type sparse struct{ file *os.File }

func (s sparse) Write(block []byte) (int, error) {
	if bytes.Count(block, []byte{0}) < blockBytes {
		return s.file.Write(block)
	}
	_, err := s.file.Seek(int64(len(block)), io.SeekCurrent)
	return len(block), err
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
	for folder := range folders {
		SyncFolder(folder)
	}
}
