package changes

import "github.com/corral/corral/internal/confine/realpath"

// holders finds the processes that have locked a file. macOS has no cheap way to tell that a file is open for writing.
type holders struct{}

// find returns a process that holds the file, in words, or "".
func (*holders) find(path string) string {
	file, err := realpath.OpenRegular(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if isLocked(file) {
		return "another process"
	}
	return ""
}
