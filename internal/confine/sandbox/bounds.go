package sandbox

import (
	"io/fs"
	"path/filepath"
	"time"
)

// Bounds are what a command with a Scratch may use at one time. A zero field has the default.
type Bounds struct {
	Tasks  int64 // processes and threads: 256 for each processor, and at least 4,096
	Memory int64 // in bytes: three quarters of the machine's
	Disk   int64 // in bytes written: 32 GiB
}

// DiskUsed returns the room taken by what was changed in some folders since a time.
func DiskUsed(since time.Time, dirs ...string) (total int64) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil //nolint:nilerr // the rest still counts
			}
			if info, err := entry.Info(); err == nil {
				total += roomSince(info, since)
			}
			return nil
		})
	}
	return total
}
