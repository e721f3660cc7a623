package undo

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The bounds of an agent's store.
const (
	maxAge        = 30 * 24 * time.Hour
	maxStoreBytes = 2 << 30

	pruneEvery      = time.Hour
	pruneEveryBytes = 64 << 20
)

func (s Store) pruneIfDue() {
	info, err := os.Stat(filepath.Join(s.dir, ".pruned"))
	if err != nil || time.Since(info.ModTime()) > pruneEvery {
		s.prune()
	}
}

// prune removes the runs that have long changed nothing, and then the oldest contents beyond
// the bounds. A record without its contents still says what changed. What cannot be removed waits for the next time.
func (s Store) prune() {
	runs, err := os.ReadDir(s.dir)
	if err != nil {
		return
	}
	_ = os.WriteFile(filepath.Join(s.dir, ".pruned"), nil, 0o600)
	type keptFile struct {
		path string
		fs.FileInfo
	}
	var all []keptFile
	for _, run := range runs {
		dir := filepath.Join(s.dir, run.Name())
		info, err := run.Info()
		if err != nil || run.Name() == ".pruned" {
			continue
		}
		if time.Since(info.ModTime()) > maxAge {
			_ = os.RemoveAll(dir)
		}
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			if info, err := file.Info(); err == nil && strings.HasSuffix(file.Name(), "."+string(kept)) {
				all = append(all, keptFile{filepath.Join(dir, file.Name()), info})
			}
		}
	}
	slices.SortFunc(all, func(a, b keptFile) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for _, file := range all {
		if size += file.Size(); size > maxStoreBytes || time.Since(file.ModTime()) > maxAge {
			_ = os.Remove(file.path)
		}
	}
}
