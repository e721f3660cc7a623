package changes

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/corral/corral/internal/confine/realpath"
)

// disk reaches paths through a handle on their folder, which no symlink can redirect. It keeps
// the last handle, since a list goes folder by folder.
type disk struct {
	path   string
	folder *os.Root
}

func (d *disk) open(folder string) (*os.Root, error) {
	if d.folder != nil && d.path == folder {
		return d.folder, nil
	}
	d.close()
	var err error
	d.path = folder
	d.folder, err = realpath.OpenFolder(folder)
	return d.folder, err
}

func (d *disk) close() {
	if d.folder != nil {
		d.folder.Close()
		d.folder = nil
	}
}

// in runs an operation on a name in its folder, and gives an error the whole path.
func (d *disk) in(path string, do func(folder *os.Root, name string) error) error {
	folder, err := d.open(filepath.Dir(path))
	if err == nil {
		err = do(folder, filepath.Base(path))
	}
	return errorAt(path, err)
}

func errorAt(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		err = cause.Err
	}
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}

// stat returns nil if nothing is at a path, as when a file or a symlink has taken its folder's place.
func (d *disk) stat(path string) (info fs.FileInfo, err error) {
	err = d.in(path, func(folder *os.Root, name string) error {
		info, err = folder.Lstat(name)
		return err
	})
	if realpath.IsAbsent(err) || errors.Is(err, realpath.ErrLink) {
		return nil, nil
	}
	return info, err
}

func (d *disk) exists(path string) bool {
	info, _ := d.stat(path)
	return info != nil
}

func (d *disk) chmod(path string, mode fs.FileMode) error {
	return d.in(path, func(folder *os.Root, name string) error { return folder.Chmod(name, mode) })
}

// rename moves a path within its folder.
func (d *disk) rename(from, to string) error {
	return d.in(to, func(folder *os.Root, name string) error { return folder.Rename(filepath.Base(from), name) })
}

// withFolder runs an operation on an open folder.
func (d *disk) withFolder(path string, do func(folder *os.File) error) error {
	root, err := d.open(path)
	if err != nil {
		return errorAt(path, err)
	}
	folder, err := root.Open(".")
	if err != nil {
		return errorAt(path, err)
	}
	defer folder.Close()
	return errorAt(path, do(folder))
}

func (d *disk) names(path string) (names []string, err error) {
	err = d.withFolder(path, func(folder *os.File) error {
		names, err = folder.Readdirnames(-1)
		return err
	})
	return names, err
}

// look starts a change with what its path holds now.
func (d *disk) look(ctx context.Context, path string) (c Change, err error) {
	c.Path = path
	if c.found, err = d.stat(path); c.found == nil {
		return c, err
	}
	c.Before = stateOf(c.found)
	c.Before.Owner = ownerOf(c.found)
	var file *os.File
	switch c.Before.Kind {
	case Link:
		c.Before.Target, err = d.folder.Readlink(filepath.Base(path))
		return c, err
	case File:
		file, err = realpath.OpenRegular(path)
	case Folder:
		file, err = d.folder.Open(filepath.Base(path))
	default:
		return c, nil
	}
	if errors.Is(err, fs.ErrPermission) {
		return c, nil // it can still be replaced, though not kept
	} else if err != nil {
		return c, errorAt(path, err)
	}
	defer file.Close()
	if c.Before.Kind == File && isGitIndex(path) {
		c.Before.Staged, c.Before.Head = stagedIn(path, readGitFile), headOf(filepath.Dir(path), readGitFile)
	}
	err = c.Before.read(ctx, file)
	return c, err
}

// stateOf returns what a stat tells. A file's set-id bits are left out, so they never land.
func stateOf(info fs.FileInfo) State {
	modified := time.Unix(0, info.ModTime().UnixNano()).UTC() // JSON cannot hold every year that a file system can
	switch mode := info.Mode(); {
	case mode.IsRegular():
		return State{Kind: File, Mode: mode.Perm(), Size: info.Size(), Modified: modified, Inode: sharedInode(info)}
	case mode.IsDir():
		return State{Kind: Folder, Mode: mode & (fs.ModePerm | fs.ModeSetgid | fs.ModeSticky), Modified: modified}
	case mode&fs.ModeSymlink != 0:
		return State{Kind: Link, Modified: modified}
	}
	return State{Kind: Special}
}

func hasSetID(info fs.FileInfo) bool {
	return info != nil && info.Mode().IsRegular() && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0
}

// read adds what only the open file or folder tells.
func (s *State) read(ctx context.Context, file *os.File) (err error) {
	if s.Attrs, err = readAttrs(file); err != nil || s.Kind != File {
		return err
	}
	s.Hash, err = Hash(ctx, file)
	return err
}

// Untouched reports whether two stat results for a path describe the same unchanged file. A nil result means that
// nothing was at the path.
func Untouched(then, now fs.FileInfo) bool {
	if then == nil || now == nil {
		return then == nil && now == nil
	}
	return os.SameFile(then, now) && then.Size() == now.Size() && then.Mode() == now.Mode() && then.ModTime().Equal(now.ModTime())
}

// syncFolder makes the names in a folder last through a power cut, where the system can.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync() // Windows and some network file systems refuse
		folder.Close()
	}
}
