package realpath

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/corral/corral/internal/text/pathname"
)

var (
	// ErrFolder is the cause when a path that should be a file is a folder.
	ErrFolder = errors.New("it is a folder, not a file")
	// ErrLink is the cause when a symlink is on the way to a real path.
	ErrLink = errors.New("a symlink in the path loops, or appeared after the path was checked")
	// ErrSpecial is the cause when a path that should be a file is a pipe, socket or device.
	ErrSpecial = errors.New("it is a pipe, socket or device, not a regular file")
)

// OpenRegular opens the regular file at a real path for reading.
func OpenRegular(actual string) (*os.File, error) {
	// Merely opening a pipe or a device can have an effect, so look first.
	if err := Regular(os.Lstat(actual)); err != nil {
		return nil, err
	}
	return OpenListed(actual)
}

// OpenListed is [OpenRegular] for a path that a folder listing has just shown to be a regular file.
func OpenListed(actual string) (*os.File, error) {
	file, err := openNoLinks(actual, false)
	if err != nil {
		return nil, err
	}
	if err := Regular(file.Stat()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Regular takes the results of a Stat call, and returns an error unless they describe a regular file.
func Regular(info fs.FileInfo, err error) error {
	switch {
	case err != nil || info.Mode().IsRegular():
		return err
	case info.IsDir():
		return ErrFolder
	case info.Mode()&fs.ModeSymlink != 0:
		return ErrLink
	}
	return ErrSpecial
}

// OpenFolder returns a handle on the folder at a real path.
func OpenFolder(actual string) (*os.Root, error) {
	checked, err := openNoLinks(actual, true)
	if err != nil {
		return nil, err
	}
	defer checked.Close()
	// OpenRoot follows symlinks, so its folder counts only if it is the one that was just opened without.
	root, err := os.OpenRoot(actual + pathname.Separator + ".")
	if err != nil {
		return nil, err
	}
	want, errWant := checked.Stat()
	got, errGot := root.Stat(".")
	if errWant != nil || errGot != nil || !os.SameFile(want, got) {
		root.Close()
		return nil, ErrLink
	}
	return root, nil
}

// ReadFolder returns the entries of the folder at a real path, in no order. With an error, it returns as many as it could read.
func ReadFolder(actual string) ([]os.DirEntry, error) {
	dir, err := openNoLinks(actual, true)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}

// IsAbsent reports whether an error means that nothing is at the path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
