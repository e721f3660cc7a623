package scope

import "golang.org/x/sys/unix"

// stampOf fails for a folder that may not be entered, and for what is no folder.
func stampOf(dir string) (stamp, error) {
	var status unix.Stat_t
	err := unix.Lstat(dir+"/.", &status)
	return stamp{uint64(status.Dev), status.Ino, status.Mtim.Nano(), status.Ctim.Nano()}, err //nolint:unconvert // Dev is narrower on MIPS
}
