package realpath

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/corral/corral/internal/text/pathname"
)

// openNoLinks opens a file or folder for reading. Windows follows symlinks on the way, so
// the handle is asked where it ended up, and is given out only if that is the path itself.
func openNoLinks(actual string, _ bool) (*os.File, error) {
	file, err := os.Open(actual)
	if err != nil {
		return nil, err
	}
	final, err := finalPath(windows.Handle(file.Fd()))
	if err == nil && !strings.EqualFold(final, actual) {
		err = ErrLink
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func finalPath(handle windows.Handle) (string, error) {
	buffer := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(handle, &buffer[0], uint32(len(buffer)), 0); err != nil {
		return "", err
	}
	path := windows.UTF16ToString(buffer)
	if share, ok := strings.CutPrefix(path, `\\?\UNC\`); ok {
		return `\\` + share, nil
	}
	return strings.TrimPrefix(path, `\\?\`), nil
}

// longName replaces short names, such as PROGRA~1, and mapped drives in the part of a path that exists.
func longName(path string) string {
	for dir := range pathname.Upwards(path) {
		name, err := windows.UTF16PtrFromString(dir)
		if err != nil {
			break
		}
		handle, err := windows.CreateFile(name, 0, 0, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
		if err != nil {
			continue
		}
		final, err := finalPath(handle)
		windows.CloseHandle(handle)
		if err == nil {
			return filepath.Join(final, path[len(dir):])
		}
	}
	return path
}

// IsPlainName refuses devices, streams, and the trailing dots and spaces that Windows drops:
// each is a second name for something else.
func IsPlainName(name string) bool {
	return name == "" || name == "." || name == ".." || filepath.IsLocal(name) && strings.TrimRight(name, ". ") == name
}

// TryLockFolder does nothing: Windows has no lock on a folder.
func TryLockFolder(string) (release func(), ok bool) { return func() {}, true }
