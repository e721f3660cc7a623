package scope

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Open opens a regular file for reading. It checks the path again, and follows no symlink.
func (s *Scope) Open(p Path) (*os.File, error) {
	if err := s.Check(p); err != nil {
		return nil, err
	}
	open := realpath.OpenRegular
	if p.listed {
		open = realpath.OpenListed
	}
	file, err := open(p.Real)
	return file, s.failure("open", p, err)
}

// OpenNamed opens a regular file that the user named. It need not be in a granted folder, but
// it may not be denied, by its name or by where it leads. No tool may call this.
func (s *Scope) OpenNamed(name string) (*os.File, Path, error) {
	p, err := s.Resolve(name, Read)
	if err != nil {
		return nil, p, err
	}
	if denial := cmp.Or(s.hiddenName(pathname.Fold(p.Named)), s.hiddenPlace(p.Real)); denial != nil {
		denial.Reason = s.Display(p.Named) + " " + denial.Reason
		return nil, p, denial
	}
	file, err := realpath.OpenRegular(p.Real)
	return file, p, s.failure("open", p, err)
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

// How the name of a file that is being written starts and ends.
const (
	tempPrefix = ".corral-"
	tempSuffix = ".tmp"
)

// TempName returns a name for a change on its way. No walk lists it, and no tool or command can make it.
func TempName(id string) string { return tempPrefix + id + tempSuffix }

// IsTemp reports whether a name is one of TempName's.
func IsTemp(name string) bool {
	return strings.HasPrefix(name, tempPrefix) && strings.HasSuffix(name, tempSuffix)
}
