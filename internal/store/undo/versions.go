package undo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"github.com/corral/corral/internal/store/statefile"
	"github.com/corral/corral/internal/text/pathname"
)

const (
	logVersion = 1
	// compactBytes is the least size at which a log of versions is rewritten without the lines that no longer count.
	compactBytes = 1 << 20

	maxLockWait = 10 * time.Second
	lockRetry   = 5 * time.Millisecond
)

// Version is an update of what is known about a path. A field that it leaves empty stays as it was.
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

// Versions is a log of updates about paths, one on each line. It reads the log only when it is asked,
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
	case head.Version > logVersion:
		return head, newer(v.path, head.Version, logVersion)
	case head.Version != logVersion:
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
	var update Version
	if json.Unmarshal(line, &update) != nil {
		return
	}
	path, err := strconv.Unquote(`"` + update.Path + `"`)
	if err != nil || path == "" || (v.wanted != nil && !v.wanted(path)) {
		return
	}
	earlier := v.known[path]
	if update.New {
		earlier = Version{}
	}
	v.known[path] = Version{Path: path, Hash: cmp.Or(update.Hash, earlier.Hash), Exposed: update.Exposed || earlier.Exposed}
}

// encode quotes the path as Go does, since JSON cannot hold one that is not UTF-8.
func (update Version) encode(to *bytes.Buffer) {
	quoted := strconv.Quote(update.Path)
	update.Path = quoted[1 : len(quoted)-1]
	_ = json.NewEncoder(to).Encode(update) // it is plain data
}

// Add appends to the log. An exposure lasts through a power cut.
//
// Every agent and tenant of a home adds to the log of written files. So writers share its lock, and never wait
// for each other. They wait only while the log is being replaced by a shorter one, and give up after a time.
func (v *Versions) Add(all ...Version) error {
	if len(all) == 0 {
		return nil
	}
	lines, durable := bytes.NewBufferString("\n"), false // after a line that a crash tore
	for _, update := range all {
		update.encode(lines)
		durable = durable || update.Exposed
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(v.path), 0o700), v.compact()); err != nil {
		return err
	}
	lock := flock.New(v.path + ".flock")
	defer lock.Close()
	if err := v.wait(lock.TryRLockContext); err != nil {
		return err
	}
	file, err := os.OpenFile(v.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if _, err = file.Write(lines.Bytes()); err == nil && durable { // in one write, so that no other comes between its lines
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (v *Versions) wait(tryLock func(context.Context, time.Duration) (bool, error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), maxLockWait)
	defer cancel()
	_, err := tryLock(ctx, lockRetry)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another process has kept %s locked for %v; stop it if it hangs", v.path, maxLockWait)
	}
	return err
}

// compact starts the log, or rewrites one that has doubled with one line for each path that still exists.
// It looks at those paths before it takes the lock, since one of them may be on a slow disk.
func (v *Versions) compact() error {
	lock := flock.New(v.path + ".flock")
	defer lock.Close()
	file, err := os.Open(v.path)
	if errors.Is(err, fs.ErrNotExist) {
		return v.start(lock)
	} else if err != nil {
		return err
	}
	head, err := v.head(file)
	size, _ := file.Seek(0, io.SeekEnd)
	if file.Close(); err != nil || size < max(compactBytes, 2*head.Size) {
		return err
	}
	whole, lines := Versions{path: v.path}, new(bytes.Buffer)
	if err := whole.refresh(); err != nil {
		return err
	}
	for path, known := range whole.known {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			known.encode(lines)
		}
	}
	if locked, err := lock.TryLock(); !locked {
		return err // somebody is writing, so it is left to the next time
	}
	if same, err := whole.appendUnread(lines); !same {
		return err
	}
	return v.replace(lines)
}

// Forget rewrites the log without the paths in a folder that has been erased.
func (v *Versions) Forget(folder string) error {
	if _, err := os.Lstat(v.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	lock := flock.New(v.path + ".flock")
	defer lock.Close()
	if err := v.wait(lock.TryLockContext); err != nil {
		return err
	}
	kept, lines := Versions{path: v.path, wanted: func(path string) bool { return !pathname.Within(path, folder) }}, new(bytes.Buffer)
	if err := kept.refresh(); err != nil {
		return err
	}
	for _, known := range kept.known {
		known.encode(lines)
	}
	return v.replace(lines)
}

// start creates the log, unless another process does so first.
func (v *Versions) start(lock *flock.Flock) error {
	exists := func() bool {
		_, err := os.Lstat(v.path)
		return err == nil
	}
	err := v.wait(func(ctx context.Context, retry time.Duration) (bool, error) {
		for ; !exists() && ctx.Err() == nil; time.Sleep(retry) {
			if locked, err := lock.TryLock(); locked || err != nil {
				return locked, err
			}
		}
		return false, ctx.Err()
	})
	if err != nil || exists() {
		return err
	}
	return v.replace(new(bytes.Buffer))
}

// appendUnread adds the lines that were written after the last refresh. It reports false if the log has been replaced since.
func (v *Versions) appendUnread(lines *bytes.Buffer) (same bool, err error) {
	file, err := os.Open(v.path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !os.SameFile(v.file, info) {
		return false, err
	}
	_, err = lines.ReadFrom(io.NewSectionReader(file, v.read, info.Size()-v.read))
	return err == nil, err
}

func (v *Versions) replace(lines *bytes.Buffer) error {
	head, _ := json.Marshal(versionsHead{Version: logVersion, Size: int64(lines.Len())})
	return atomic.WriteFile(v.path, io.MultiReader(bytes.NewReader(append(head, '\n')), lines))
}
