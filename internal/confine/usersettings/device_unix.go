//go:build unix

package usersettings

import (
	"syscall"

	"github.com/corral/corral/internal/text/pathname"
)

// device identifies the file system that a path is on, or would be on if it were created.
func device(path string) uint64 {
	for dir := range pathname.Upwards(path) {
		var status syscall.Stat_t
		if syscall.Stat(dir, &status) == nil {
			return uint64(status.Dev) //nolint:unconvert // its type differs between systems
		}
	}
	return 0
}

func isWritableByUser(dir string) bool {
	const write = 2
	return syscall.Access(dir, write) == nil
}
