package sandbox

import (
	"io/fs"
	"path/filepath"
	"time"
)

// Bounds are the resource limits of a command that has a Scratch. A field that is zero gets its default.
type Bounds struct {
	Tasks  int64 // processes and threads: 256 for each processor, and at least 4,096
	Memory int64 // in bytes: three quarters of the machine's
	Disk   int64 // in bytes written: 32 GiB
}

// DiskUsed returns the disk space taken by the files in the given folders that have changed since a time.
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
