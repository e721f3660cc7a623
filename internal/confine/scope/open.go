package scope

import (
	"errors"
	"io/fs"
	"os"
)

var (
	// ErrFolder is the cause when a path that should be a file is a folder.
	ErrFolder = errors.New("it is a folder, not a file")
	// ErrLink is the cause when a link is on the way to a real path.
	ErrLink = errors.New("a link on the way loops, or appeared after the path was checked")

	errSpecial = errors.New("it is a pipe, socket or device, not a regular file")
)

// Open opens a regular file for reading. It checks the path again, and follows no link.
func (s *Scope) Open(p Path) (*os.File, error) {
	if err := s.Check(p); err != nil {
		return nil, err
	}
	file, err := openRegular(p)
	return file, s.failure("open", p, err)
}

func openRegular(p Path) (*os.File, error) {
	if !p.listed { // merely opening a pipe or a device can have an effect, so look first
		if err := regular(os.Lstat(p.Real)); err != nil {
			return nil, err
		}
	}
	file, err := openNoLinks(p.Real, false)
	if err != nil {
		return nil, err
	}
	if err := regular(file.Stat()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func regular(info fs.FileInfo, err error) error {
	switch {
	case err != nil || info.Mode().IsRegular():
		return err
	case info.IsDir():
		return ErrFolder
	case info.Mode()&fs.ModeSymlink != 0:
		return ErrLink
	}
	return errSpecial
}

// failure words an error with the name that the call used, in place of any real path.
func (s *Scope) failure(op string, p Path, err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		err = cause.Err
	}
	return &fs.PathError{Op: op, Path: s.Display(p.Named), Err: err}
}
