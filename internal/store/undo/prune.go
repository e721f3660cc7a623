package undo

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// pruneAfter prunes the store if the run has kept much since the last time. It comes after
// the landing, since an undo reads old content while it lands.
func (r *Run) pruneAfter(rec *record) {
	for _, at := range rec.Kept {
		r.unpruned.Add(at.Size)
	}
	if r.unpruned.Load() > pruneEveryBytes {
		r.unpruned.Store(0)
		r.prune()
	}
}

// keptFile is the old content of one landing.
type keptFile struct {
	path string
	fs.FileInfo
}

// prune removes the runs that have long changed nothing, and then the content beyond the bounds. The latest prompts
// have the first claim to the room. Within a prompt the first landings have, since they replaced the user's own files.
// A record without its content still says what changed. What cannot be removed waits for the next time.
func (s Store) prune() {
	runs, err := os.ReadDir(s.dir)
	if err != nil {
		return
	}
	_ = os.WriteFile(filepath.Join(s.dir, ".pruned"), nil, 0o600)
	var prompts [][]keptFile
	for _, run := range runs {
		info, err := run.Info()
		if err != nil || run.Name() == ".pruned" {
			continue
		}
		if time.Since(info.ModTime()) > maxAge {
			_ = s.Remove(run.Name())
		}
		prompts = append(prompts, s.Run(run.Name()).keptByPrompt()...)
	}
	slices.SortFunc(prompts, func(a, b []keptFile) int { return b[len(b)-1].ModTime().Compare(a[len(a)-1].ModTime()) })
	room := int64(maxStoreBytes)
	for _, file := range slices.Concat(prompts...) {
		if file.Size() > room || time.Since(file.ModTime()) > maxAge {
			_ = os.Remove(file.path)
		} else {
			room -= file.Size()
		}
	}
}

// keptByPrompt returns the kept files of each prompt that has any, in order. The file of a landing that is still going on is not among them.
func (r *Run) keptByPrompt() (prompts [][]keptFile) {
	all, _ := r.list() // what cannot be listed is not pruned
	current := -1
	for _, e := range all.entries {
		path := r.file(e.number, kept)
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		if e.prompt != current {
			prompts, current = append(prompts, nil), e.prompt
		}
		prompts[len(prompts)-1] = append(prompts[len(prompts)-1], keptFile{path, info})
	}
	return prompts
}
