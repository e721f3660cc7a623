package undo

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/natefinch/atomic"

	"github.com/corral/corral/internal/store/statefile"
)

// compactBytes is the least size at which a log of versions is rewritten without what no longer counts.
const compactBytes = 1 << 20

// Version is news of a path. What it leaves empty stays as it was.
type Version struct {
	Path string `json:"path"`             // real
	Hash string `json:"sha256,omitempty"` // of what a file tool read or wrote there
	// Exposed says that a session which had received untrusted content wrote it, or anything in the folder.
	Exposed bool `json:"exposed,omitempty"`
	// New says that the file was just made, so that nothing earlier holds.
	New bool `json:"new,omitempty"`
}

// versionsHead is the first line of a log of versions.
type versionsHead struct {
	Version int   `json:"version"`
	Size    int64 `json:"size"` // of the other lines, when it was last rewritten
}

// Versions is a log of news of paths, one on each line. It reads the log only when it is asked,
// and then only what is new. It is safe for concurrent use, by several processes too.
type Versions struct {
	path   string
	wanted func(path string) bool

	mu    sync.Mutex
	known map[string]Version
	file  fs.FileInfo // that known was read from
	read  int64
}

// Written returns the log of what sessions wrote, which all agents of a home share. It
// holds in memory only the wanted paths.
func Written(home string, wanted func(path string) bool) *Versions {
	return &Versions{path: filepath.Join(home, "written.jsonl"), wanted: wanted}
}

// Seen returns the log of what the run's file tools read and wrote.
func (r *Run) Seen() *Versions { return &Versions{path: filepath.Join(r.dir, "seen.jsonl")} }

// Find returns the first of the paths whose version passes a test. With no paths, it looks among all.
func (v *Versions) Find(passes func(Version) bool, paths ...string) (found Version, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.refresh(); err != nil {
		return found, err
	}
	for _, path := range paths {
		if known, has := v.known[path]; has && passes(known) {
			return known, nil
		}
	}
	if len(paths) == 0 {
		for _, known := range v.known {
			if passes(known) {
				return known, nil
			}
		}
	}
	return found, nil
}

func (v *Versions) refresh() error {
	file, err := os.Open(v.path)
	if errors.Is(err, fs.ErrNotExist) {
		v.known, v.file = nil, nil
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if v.file == nil || !os.SameFile(v.file, info) || info.Size() < v.read {
		if _, err := v.head(file); err != nil {
			return err
		}
		v.known, v.file, v.read = map[string]Version{}, info, 0
	}
	lines := bufio.NewReader(io.NewSectionReader(file, v.read, info.Size()-v.read))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // the rest is still being written
		} else if err != nil {
			return err
		}
		v.read += int64(len(line))
		v.learn(line)
	}
}

func (v *Versions) head(file *os.File) (head versionsHead, err error) {
	err = json.NewDecoder(file).Decode(&head)
	switch {
	case head.Version > version:
		return head, newer(v.path, head.Version)
	case head.Version != version:
		return head, statefile.Damaged(v.path, cmp.Or(err, errors.New("it has no version")))
	}
	return head, nil
}

// learn passes over the head, and a line that a crash tore.
func (v *Versions) learn(line []byte) {
	// Most lines are of other projects, and need not be decoded.
	plain, _, _ := bytes.Cut(bytes.TrimPrefix(line, []byte(`{"path":"`)), []byte(`"`))
	if v.wanted != nil && !bytes.Contains(plain, []byte(`\`)) && !v.wanted(string(plain)) {
		return
	}
	var news Version
	if json.Unmarshal(line, &news) != nil {
		return
	}
	path, err := strconv.Unquote(`"` + news.Path + `"`)
	if err != nil || path == "" || (v.wanted != nil && !v.wanted(path)) {
		return
	}
	earlier := v.known[path]
	if news.New {
		earlier = Version{}
	}
	v.known[path] = Version{Path: path, Hash: cmp.Or(news.Hash, earlier.Hash), Exposed: news.Exposed || earlier.Exposed}
}

// encode quotes the path as Go does, since JSON cannot hold one that is not UTF-8.
func (news Version) encode(to *bytes.Buffer) {
	quoted := strconv.Quote(news.Path)
	news.Path = quoted[1 : len(quoted)-1]
	_ = json.NewEncoder(to).Encode(news) // it is plain data
}

// Add appends to the log. An exposure lasts through a power cut.
func (v *Versions) Add(all ...Version) error {
	if len(all) == 0 {
		return nil
	}
	lines, durable := bytes.NewBufferString("\n"), false // after a line that a crash tore
	for _, news := range all {
		news.encode(lines)
		durable = durable || news.Exposed
	}
	return statefile.Locked(v.path, func() error {
		if err := v.compact(); err != nil {
			return err
		}
		file, err := os.OpenFile(v.path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		if _, err = lines.WriteTo(file); err == nil && durable {
			err = file.Sync()
		}
		return errors.Join(err, file.Close())
	})
}

// compact starts the log, or rewrites one that has doubled, with one line for each path that still exists.
func (v *Versions) compact() error {
	if file, err := os.Open(v.path); err == nil {
		head, err := v.head(file)
		size, _ := file.Seek(0, io.SeekEnd)
		if file.Close(); err != nil || size < max(compactBytes, 2*head.Size) {
			return err
		}
	}
	whole := Versions{path: v.path}
	if err := whole.refresh(); err != nil {
		return err
	}
	var lines bytes.Buffer
	for path, known := range whole.known {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			known.encode(&lines)
		}
	}
	head, _ := json.Marshal(versionsHead{Version: version, Size: int64(lines.Len())})
	return atomic.WriteFile(v.path, io.MultiReader(bytes.NewReader(append(head, '\n')), &lines))
}
