//go:build !linux && !darwin

package changes

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// On Windows a new file takes its folder's access list.

func ownerOf(fs.FileInfo) *Owner { return nil }

func sharedInode(fs.FileInfo) string { return "" }

func hardLink(*os.File, string, *os.File, string) error { return errors.ErrUnsupported }

func setModified(folder *os.Root, name string, modified time.Time) error {
	if info, err := folder.Lstat(name); err != nil || info.Mode()&fs.ModeSymlink != 0 {
		return err // Chtimes would follow it
	}
	return folder.Chtimes(name, time.Time{}, modified)
}

func skipHole(_ *os.File, offset int64) (int64, error) { return offset, nil }

func readAttrs(*os.File) (map[string][]byte, error) { return nil, nil }

func setOwnerAndAttrs(*os.File, State) error { return nil }

func inodeName(fs.FileInfo) string { return "" }
