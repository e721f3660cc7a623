package scope

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// How the name of a file that is being written starts and ends.
const (
	tempPrefix = ".corral-"
	tempSuffix = ".tmp"
)

var (
	errReadAccess = errors.New("the path was checked for reading only")
	errReadOnly   = errors.New("the file is marked read-only")
)

// WriteFile creates or replaces a regular file in one step, keeping its mode and making
// the folders above it. It checks the path again, and follows no link.
func (s *Scope) WriteFile(p Path, content io.Reader) error {
	return s.inFolder("write", p, true, func(dir *os.Root, name string) error {
		old, err := dir.Lstat(name)
		if err := regular(old, err); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if old != nil && old.Mode().Perm()&0o222 == 0 {
			return errReadOnly
		}
		return stage(dir, content, old, func(temp string) error { return dir.Rename(temp, name) })
	})
}

// CreateFile is WriteFile, but fails with fs.ErrExist rather than replace anything.
func (s *Scope) CreateFile(p Path, content io.Reader) error { return s.create(p, content, nil) }

func (s *Scope) create(p Path, content io.Reader, like fs.FileInfo) error {
	return s.inFolder("create", p, true, func(dir *os.Root, name string) error {
		return stage(dir, content, like, func(temp string) error {
			if err := dir.Link(temp, name); err == nil || errors.Is(err, fs.ErrExist) {
				return err
			}
			// Where there are no hard links, an empty file holds the name.
			holder, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			holder.Close()
			return dir.Rename(temp, name)
		})
	})
}

// Move moves a regular file and never replaces one. The copy is whole before the
// original goes, so a crash leaves at least one of them.
func (s *Scope) Move(from, to Path) error {
	return s.inFolder("move", from, false, func(dir *os.Root, name string) error {
		file, err := openRegular(from)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err == nil {
			err = s.create(to, file, info)
		}
		file.Close()
		if err != nil {
			return err
		}
		return dir.Remove(name)
	})
}

// inFolder checks a change and makes it through a handle on the path's folder, which no link can redirect.
func (s *Scope) inFolder(op string, p Path, makeFolders bool, change func(dir *os.Root, name string) error) error {
	if !p.Access.Changes() {
		return s.failure(op, p, errReadAccess)
	}
	if err := s.Check(p); err != nil {
		return err
	}
	dir, err := openFolder(filepath.Dir(p.Real), makeFolders)
	if err != nil {
		return s.failure(op, p, err)
	}
	defer dir.Close()
	return s.failure(op, p, change(dir, filepath.Base(p.Real)))
}

func openFolder(actual string, create bool) (*os.Root, error) {
	checked, err := openNoLinks(actual, true)
	if create && errors.Is(err, fs.ErrNotExist) && filepath.Dir(actual) != actual {
		if err = makeFolder(actual); err == nil {
			checked, err = openNoLinks(actual, true)
		}
	}
	if err != nil {
		return nil, err
	}
	defer checked.Close()
	// OpenRoot follows links, so its folder counts only if it is the one just opened without.
	root, err := os.OpenRoot(actual + separator + ".")
	if err != nil {
		return nil, err
	}
	want, errWant := checked.Stat()
	got, errGot := root.Stat(".")
	if errWant != nil || errGot != nil || !os.SameFile(want, got) {
		root.Close()
		return nil, errLink
	}
	return root, nil
}

func makeFolder(actual string) error {
	parent, err := openFolder(filepath.Dir(actual), true)
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := parent.Mkdir(filepath.Base(actual), 0o777); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// stage writes content to a temporary file, with the mode and owner of like if that is
// not nil, and has publish give it its name.
func stage(dir *os.Root, content io.Reader, like fs.FileInfo, publish func(temp string) error) error {
	temp, mode := tempPrefix+rand.Text()+tempSuffix, fs.FileMode(0o666)
	if like != nil {
		mode = 0o600 // until it has the old file's
	}
	file, name, err := createTemp(dir, temp, mode)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Remove(temp) }() // already gone after a rename
	_, err = io.Copy(file, content)
	if err == nil && like != nil {
		keepOwner(file, like)
		err = file.Chmod(like.Mode().Perm())
	}
	if err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = name()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return publish(temp)
}

// createTemp returns a new file, and a function after which it goes by the name temp.
// Where it can do without a name until then, a crash in mid-write leaves nothing behind.
func createTemp(dir *os.Root, temp string, mode fs.FileMode) (file *os.File, name func() error, err error) {
	if file, name = createUnnamed(dir, temp, mode); file != nil {
		return file, name, nil
	}
	file, err = dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return file, func() error { return nil }, err
}

func isTemp(name string) bool {
	return strings.HasPrefix(name, tempPrefix) && strings.HasSuffix(name, tempSuffix)
}
