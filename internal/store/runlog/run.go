package runlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Run is a run that is being recorded. It is locked until Close, and safe for concurrent
// use. A write that fails leaves the files as they were, and later ones may succeed.
type Run struct {
	ID, Dir string

	mu           sync.Mutex
	lock         *flock.Flock // nil once closed
	transcript   *transcript
	conversation chain
}

var errInUse = errors.New("is in use by another session: wait for it to end, or start a new run")

// openRun locks the run in dir.
func openRun(dir string, k key) (*Run, error) {
	lock, err := lockRun(dir)
	if err != nil {
		return nil, err
	}
	return &Run{
		ID: filepath.Base(dir), Dir: dir, lock: lock,
		transcript: newTranscript(dir, k), conversation: newChain(dir, conversationFile, k),
	}, nil
}

func lockRun(dir string) (*flock.Flock, error) {
	path := filepath.Join(dir, lockFile)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &Damage{File: path, Problem: "is not a regular file"}
	}
	// A listing holds the lock for a moment, and so does a child of a killed run until it execs.
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	lock := flock.New(path)
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("run %s %w", filepath.Base(dir), errInUse)
	}
	return lock, err
}

// inUse looks at the lock, and creates nothing.
func inUse(dir string) bool {
	path := filepath.Join(dir, lockFile)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Record adds an entry to the transcript. It then survives a kill; Sync makes it survive a power cut.
func (r *Run) Record(entry Entry) error {
	if entry.Time.IsZero() {
		entry.Time = time.Now()
	}
	entry.Time = entry.Time.UTC().Truncate(time.Millisecond)
	object, err := encode(entry)
	if err != nil && entry.Input != nil {
		// A call whose input is not even JSON is worth recording too.
		entry.Input, _ = json.Marshal(string(entry.Input))
		object, err = encode(entry)
	}
	if err != nil {
		return fmt.Errorf("cannot record run %s: %w", r.ID, err)
	}
	return r.change(func() error { return r.transcript.record(object) })
}

// Append adds a line to the conversation.
func (r *Run) Append(line Line) error {
	return r.change(func() error {
		object, err := encode(storedLine{r.transcript.lines, line})
		if err != nil {
			return err
		}
		return r.conversation.append(object)
	})
}

// Sync waits until the transcript is on the disk.
func (r *Run) Sync() error {
	return r.change(func() error { return withFile(r.transcript.path, (*os.File).Sync) })
}

func (r *Run) change(do func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := os.ErrClosed
	if r.lock != nil {
		err = do()
	}
	if err != nil {
		return fmt.Errorf("cannot record run %s: %w", r.ID, err)
	}
	return nil
}

// Close lets another session resume the run. Closing again does nothing.
func (r *Run) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	lock := r.lock
	if r.lock = nil; lock == nil {
		return nil
	}
	return lock.Close()
}
