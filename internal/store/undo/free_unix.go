//go:build linux || darwin

package undo

import (
	"math"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// freeBytes returns the room on the disk where a folder is, or will be.
func freeBytes(folder string) int64 {
	var stat unix.Statfs_t
	for unix.Statfs(folder, &stat) != nil && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	if stat.Blocks == 0 { // it does not say
		return math.MaxInt64
	}
	return int64(min(uint64(stat.Bavail), 1<<40)) * int64(stat.Bsize) //nolint:unconvert // the types differ by system
}
