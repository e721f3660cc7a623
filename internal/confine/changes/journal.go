package changes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
)

// phase is the name of a journal's one entry, which says how far the landing has come.
type phase string

const (
	staging  phase = "staging.json"  // no path has changed
	swapping phase = "swapping.json" // some may have
	landed   phase = "landed.json"   // all have
)

const (
	maxLockWait = 5 * time.Minute
	lockRetry   = 5 * time.Millisecond
)

// Journal serialises the landings in one project and makes each one atomic, even across processes and crashes.
// Every agent that works in the project must use the same Dir.
type Journal struct {
	Dir  string
	Warn func(text string)
	// Load reads an entry that a crash left behind, as [Record.Keep] made it.
	Load func(entry string) (Record, error)
}

// Record is a landing together with its entry in the undo history. A Journal calls its methods while the project is
// locked.
type Record interface {
	// Plan returns the landing.
	Plan() *Landing
	// Keep saves the content that the landing replaces. It returns the journal's entry, from which Load can make the Record again.
	Keep(ctx context.Context) (entry []byte, err error)
	// File moves the journal's entry into the history, once the landing stands.
	File(entry string) error
	// Drop deletes what Keep saved, once the landing has been taken back.
	Drop()
	// Reversal works out how to take the landing back from the content that Keep saved, as [Reversal.Plan] does.
	Reversal(ctx context.Context) (reverse Record, left []string, err error)
	// Names returns paths as the user may be shown them.
	Names(paths []string) []string
}

// Land applies a record's changes to the disk. It locks the project first and then calls allow, so that no other
// landing can come between the verdict and the changes. If allow fails, nothing is changed.
func (j Journal) Land(ctx context.Context, record Record, allow func() error) error {
	unlock, err := j.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := j.recover(ctx); err != nil {
		return err
	}
	if err := record.Plan().Check(); err != nil {
		return err
	}
	if err := allow(); err != nil {
		return err
	}
	return j.land(ctx, record)
}

// Recover finishes or rolls back a landing that a crash interrupted.
func (j Journal) Recover(ctx context.Context) error {
	if j.phase() == "" {
		return nil
	}
	unlock, err := j.lock(ctx) // the landing may be another process's, and still going on
	if err != nil {
		return err
	}
	defer unlock()
	return j.recover(ctx)
}

func (j Journal) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(j.Dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(j.Dir, "lock"))
	ctx, cancel := context.WithTimeoutCause(ctx, maxLockWait,
		fmt.Errorf("another Corral process has been changing this project for %v; if it hangs, stop the process that holds %s", maxLockWait, lock.Path()))
	defer cancel()
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	return func() { lock.Close() }, nil
}

func (j Journal) entry(at phase) string { return filepath.Join(j.Dir, string(at)) }

// phase returns "" if no landing is in progress.
func (j Journal) phase() phase {
	for _, at := range []phase{staging, swapping, landed} {
		if _, err := os.Lstat(j.entry(at)); !errors.Is(err, fs.ErrNotExist) {
			return at
		}
	}
	return ""
}

func (j Journal) advance(from, to phase) error {
	err := os.Rename(j.entry(from), j.entry(to))
	syncFolder(j.Dir)
	return err
}

func (j Journal) land(ctx context.Context, record Record) error {
	entry, err := record.Keep(ctx)
	if err == nil {
		err = atomic.WriteFile(j.entry(staging), bytes.NewReader(entry))
	}
	if err != nil {
		record.Drop()
		return fmt.Errorf("the undo history cannot be written: %w", err)
	}
	if err = record.Plan().Stage(ctx); err == nil {
		err = j.advance(staging, swapping)
	}
	if err != nil {
		return errors.Join(err, j.drop(record))
	}
	if err = record.Plan().Swap(ctx); err == nil {
		err = j.advance(swapping, landed)
	}
	if err == nil {
		j.sweep(record, true)
		j.file(record)
		return nil
	}
	if fault := j.takeBack(record); fault != nil {
		return errors.Join(err, fault)
	}
	return errors.Join(err, j.abandon(record))
}

func (j Journal) takeBack(record Record) error {
	beside, err := record.Plan().TakeBack()
	for _, name := range record.Names(beside) {
		j.Warn("A change was taken back, except for a path that has changed since. Its earlier content is now in " + name + ".")
	}
	if err != nil {
		return fmt.Errorf("a change is half made and cannot be taken back: %w; fix that, or delete %s to leave the files as they are", err, j.entry(swapping))
	}
	return nil
}

// abandon ends a landing whose swaps have been taken back.
func (j Journal) abandon(record Record) error {
	if err := j.advance(swapping, staging); err != nil {
		return err
	}
	return j.drop(record)
}

// drop ends a landing of which no path has changed.
func (j Journal) drop(record Record) error {
	j.sweep(record, false)
	record.Drop()
	return os.Remove(j.entry(staging))
}

func (j Journal) sweep(record Record, hasLanded bool) {
	if err := record.Plan().Sweep(hasLanded); err != nil {
		j.Warn("Some temporary files, whose names start with .corral-, could not be removed: " + err.Error())
	}
}

func (j Journal) file(record Record) {
	if err := record.File(j.entry(landed)); err != nil {
		j.Warn("A change was made, but its record could not be filed: " + err.Error())
	}
}

func (j Journal) recover(ctx context.Context) error {
	reached := j.phase()
	if reached == "" {
		return nil
	}
	record, err := j.Load(j.entry(reached))
	if err != nil {
		return err
	}
	var left []string
	switch reached {
	case landed:
		j.sweep(record, true)
		j.file(record)
		return nil
	case staging:
		err = j.drop(record)
	case swapping:
		left, err = j.recoverSwap(ctx, record)
	}
	if err != nil {
		return err
	}
	paths := List(record.Names(Paths(Visible(record.Plan().Changes))))
	if len(left) == 0 {
		j.Warn("A change was cut short by a crash, and has been taken back: " + paths + ".")
	} else {
		j.Warn("A change was cut short by a crash: " + paths + ". It has been taken back, except for these paths, which have " +
			"changed since or whose old content is not kept: " + List(record.Names(Collapse(left))) + ".")
	}
	return nil
}

// recoverSwap takes back a swap that a crash cut short. The old files were set aside under temporary names, which
// something like `git clean` may have deleted since. So it restores whatever is still missing from the kept content.
func (j Journal) recoverSwap(ctx context.Context, record Record) (left []string, err error) {
	if err := j.takeBack(record); err != nil {
		return nil, err
	}
	j.sweep(record, false)
	reverse, left, err := record.Reversal(ctx)
	if err != nil {
		return nil, err
	}
	missing := len(Visible(reverse.Plan().Changes)) > 0
	if !missing && len(left) == 0 {
		return nil, j.abandon(record)
	}
	// Part of the landing stands. So it goes into the history with its kept content, where an undo can reach it whatever happens next.
	if err := j.advance(swapping, landed); err != nil {
		return nil, err
	}
	if err := record.File(j.entry(landed)); err != nil || !missing {
		return left, err
	}
	if err := j.land(ctx, reverse); err != nil {
		return nil, fmt.Errorf("a change was cut short by a crash and is half made; `corral undo` takes it back once this is fixed: %w", err)
	}
	return left, nil
}
