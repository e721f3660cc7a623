package runlog

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// glance is what a run's folder says of itself, unverified.
type glance struct {
	id, dir string
	used    time.Time
	first   struct { // zero if it cannot be read
		frame
		Entry
	}
	unborn bool // it is being created, or was killed while it was
}

// glances returns the runs that are not known to be another agent's, the last used first.
func (s Store) glances() ([]glance, error) {
	ids, err := s.ids()
	var all []glance
	for _, id := range ids {
		if g := s.glance(id); g.first.Kind != Started || g.first.Agent == s.Agent {
			all = append(all, g)
		}
	}
	slices.SortFunc(all, func(a, b glance) int { return cmp.Or(b.used.Compare(a.used), cmp.Compare(b.id, a.id)) })
	return all, err
}

func (s Store) glance(id string) glance {
	g := glance{id: id, dir: filepath.Join(s.Folder(), id)}
	g.used, _ = startOf(id)
	path := filepath.Join(g.dir, transcriptFile)
	if info, err := os.Lstat(path); err == nil {
		g.used = info.ModTime()
	}
	line, err := firstLine(path)
	if err == nil {
		_ = json.Unmarshal(bytes.TrimPrefix(line, []byte(byteOrderMark)), &g.first)
	} else if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		g.unborn = holdsNothing(g.dir)
	}
	return g
}

func firstLine(path string) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return bufio.NewReader(io.LimitReader(file, 64<<10)).ReadBytes('\n')
}

// holdsNothing reports whether dir has no more in it than a run before its first line.
func holdsNothing(dir string) bool {
	var h head
	if readSmall(filepath.Join(dir, headFile), &h) == nil && h.Lines > 0 {
		return false
	}
	entries, err := os.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		info, err := entry.Info()
		own := slices.Contains([]string{lockFile, ignoreFile, headFile, conversationFile, transcriptFile}, entry.Name())
		return err != nil || !own || entry.Name() != transcriptFile && info.Size() > headSize
	})
}

// Latest returns the id of the project's run that was used last. A run too damaged to name
// its project counts, so that Resume refuses it rather than an older one go on unnoticed.
// One that never got a prompt, as when its start was interrupted, counts only if no other does.
func (s Store) Latest(project string) (id string, err error) {
	all, err := s.glances()
	if err != nil {
		return "", err
	}
	for _, g := range all {
		if g.unborn || g.first.Kind == Started && !sameFolder(g.first.Project, project) {
			continue
		}
		if run := s.Read(g.id, func(Entry) {}); run.Prompt != "" || run.Damage != nil {
			return g.id, nil
		}
		id = cmp.Or(id, g.id)
	}
	if id == "" {
		return "", fmt.Errorf("no run of %s to continue in the project %s; %w", s.Agent, project, ErrNoRun)
	}
	return id, nil
}

func sameFolder(a, b string) bool {
	if a == b {
		return true
	}
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
