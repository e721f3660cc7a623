//go:build !linux

package scope

import "os"

// stampOf gives a stamp that is never relied on: only Linux has a sandbox to make fast.
func stampOf(real string) (_ stamp, isFolder bool, err error) {
	info, err := os.Lstat(real)
	return stamp{inode: 1}, err == nil && info.IsDir(), err
}
