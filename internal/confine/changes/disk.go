package changes

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/corral/corral/internal/confine/scope"
)

// disk reaches paths through a handle on their folder, which no link can redirect. It keeps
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
	d.folder, err = scope.OpenFolder(folder)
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

// stat returns nil if nothing is at a path, as when a file or a link has taken its folder's place.
func (d *disk) stat(path string) (info fs.FileInfo, err error) {
	err = d.in(path, func(folder *os.Root, name string) error {
		info, err = folder.Lstat(name)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, scope.ErrLink) {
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

func (d *disk) names(folder string) ([]string, error) {
	root, err := d.open(folder)
	if err != nil {
		return nil, errorAt(folder, err)
	}
	file, err := root.Open(".")
	if err != nil {
		return nil, errorAt(folder, err)
	}
	defer file.Close()
	return file.Readdirnames(-1)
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
		file, err = scope.OpenRegular(path)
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
	err = c.Before.read(ctx, file)
	return c, err
}

// stateOf returns what a stat tells. A file's set-id bits are left out, so they never land.
func stateOf(info fs.FileInfo) State {
	switch mode := info.Mode(); {
	case mode.IsRegular():
		return State{Kind: File, Mode: mode.Perm(), Size: info.Size()}
	case mode.IsDir():
		return State{Kind: Folder, Mode: mode & (fs.ModePerm | fs.ModeSetgid | fs.ModeSticky)}
	case mode&fs.ModeSymlink != 0:
		return State{Kind: Link}
	}
	return State{Kind: Special}
}

// read adds what only the open file or folder tells.
func (s *State) read(ctx context.Context, file *os.File) (err error) {
	if s.Attrs, err = readAttrs(file); err != nil || s.Kind != File {
		return err
	}
	s.Hash, err = CopyHashed(ctx, io.Discard, file)
	return err
}

func sameAttrs(a, b map[string][]byte) bool { return maps.EqualFunc(a, b, bytes.Equal) }

// Untouched reports whether two looks at a path, each nil for nothing, found the same unchanged thing.
func Untouched(then, now fs.FileInfo) bool {
	if then == nil || now == nil {
		return then == nil && now == nil
	}
	return os.SameFile(then, now) && then.Size() == now.Size() && then.Mode() == now.Mode() && then.ModTime().Equal(now.ModTime())
}

const blockBytes = 64 << 10

var blocks = sync.Pool{New: func() any { return new([blockBytes]byte) }}

// CopyHashed copies content a block at a time, and returns its hash as a State holds it.
func CopyHashed(ctx context.Context, to io.Writer, from io.Reader) (string, error) {
	block := blocks.Get().(*[blockBytes]byte)
	defer blocks.Put(block)
	sum := sha256.New()
	_, err := io.CopyBuffer(io.MultiWriter(to, sum), interruptible{ctx, from}, block[:])
	return hex.EncodeToString(sum.Sum(nil)), err
}

type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (i interruptible) Read(into []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.from.Read(into)
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// SyncFolder makes the names in a folder last through a power cut, where the system can.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync() // Windows and some network file systems refuse
		folder.Close()
	}
}
