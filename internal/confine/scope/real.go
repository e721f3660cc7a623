package scope

import (
	"os"
	"strings"
)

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

// OpenRegular opens the regular file at a real path. It follows no link, and checks no right.
func OpenRegular(actual string) (*os.File, error) { return openRegular(Path{Real: actual}) }

// OpenFolder returns a handle on the folder at a real path. It follows no link, and checks no right.
func OpenFolder(actual string) (*os.Root, error) {
	checked, err := openNoLinks(actual, true)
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
		return nil, ErrLink
	}
	return root, nil
}
