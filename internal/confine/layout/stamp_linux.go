package layout

import (
	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/realpath"
)

func stampOf(path string) (stamp, error) {
	var status unix.Stat_t
	err := unix.Lstat(path, &status)
	return stamp{uint64(status.Dev), status.Ino, status.Mtim.Nano(), status.Ctim.Nano()}, err //nolint:unconvert // Dev is narrower on MIPS
}

func isDeadSocket(actual string) bool { return realpath.IsDeadSocket(actual) }
