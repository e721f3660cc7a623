package scope

import (
	"os"

	"github.com/corral/corral/internal/confine/realpath"
)

// These names have moved to package realpath, and go away once their callers use that package.
type (
	Kind   = realpath.Kind
	Change = realpath.Change
)

const (
	Absent = realpath.Absent
	File   = realpath.File
	Folder = realpath.Folder
	Link   = realpath.Link
)

var ErrFolder, ErrLink = realpath.ErrFolder, realpath.ErrLink

func Real(path string) (string, error)            { return realpath.Resolve(path) }
func OpenRegular(actual string) (*os.File, error) { return realpath.OpenRegular(actual) }
func OpenFolder(actual string) (*os.Root, error)  { return realpath.OpenFolder(actual) }
