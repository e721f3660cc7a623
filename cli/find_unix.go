//go:build unix

package cli

import (
	"os"
	"syscall"
)

// isOwnFolder reports whether a folder is the user's, and not open to everyone as /tmp is.
func isOwnFolder(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return false
	}
	status, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(status.Uid) == os.Geteuid() && info.Mode().Perm()&0o002 == 0
}
