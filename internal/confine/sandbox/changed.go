package sandbox

import (
	"io/fs"
	"path/filepath"
	"time"
)

// ChangedSince reports whether a file, or anything in a folder, has changed since a time. What cannot be read counts as changed.
func ChangedSince(since time.Time, path string) (changed bool) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if changed = err != nil || !changeTime(info).Before(since); changed {
			return fs.SkipAll
		}
		return nil
	})
	return changed
}
