package undo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"github.com/corral/corral/internal/confine/changes"
)

// The journal is a landing's record, whose name says how far the landing has come.
const (
	staging  = "staging.json"  // no path has changed
	swapping = "swapping.json" // some may have
	landed   = "landed.json"   // all have
)

const lockRetry = 5 * time.Millisecond

// Land puts a call's changes on the disk, whole or not at all. It calls allow once no other
// landing in the project can come between, and lands nothing if that fails.
func (r *Run) Land(ctx context.Context, call string, list []changes.Change, allow func() error) error {
	rec := &record{Kind: change, Call: r.Mask(call), Landing: changes.NewLanding(list), Masked: map[string]string{}}
	for i := range list {
		for _, name := range []string{r.Name(list[i].Path), list[i].Before.Target, list[i].After.Target} {
			if masked := r.Mask(name); masked != name {
				rec.Masked[name] = masked
			}
		}
	}
	return r.land(ctx, rec, allow)
}

func (r *Run) land(ctx context.Context, rec *record, allow func() error) error {
	unlock, err := r.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.settleCrash(); err != nil {
		return err
	}
	if err := rec.Check(); err != nil {
		return err
	}
	if err := allow(); err != nil {
		return err
	}
	if err := r.writeJournal(ctx, rec); err != nil {
		return fmt.Errorf("the record for undo cannot be written: %w", err)
	}
	reached, err := r.advance(ctx, rec)
	return errors.Join(err, r.settle(rec, reached))
}

func (s Store) lock(ctx context.Context) (unlock func(), err error) {
	path := s.projectFile("lock")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

func (r *Run) writeJournal(ctx context.Context, rec *record) error {
	number, err := r.nextNumber()
	if err != nil {
		return err
	}
	rec.Version, rec.Run, rec.Number, rec.Time = version, r.id, number, time.Now().UTC()
	if rec.Store, err = filepath.Rel(r.home, r.Store.dir); err != nil {
		return err
	}
	if err = r.keep(ctx, rec); err == nil {
		data, _ := json.Marshal(rec) // it is plain data
		err = atomic.WriteFile(r.projectFile(staging), bytes.NewReader(data))
	}
	if err != nil {
		_ = os.Remove(r.file(rec.Number, kept))
	}
	return err
}

// advance takes a landing as far as it will go.
func (s Store) advance(ctx context.Context, rec *record) (reached string, err error) {
	if err := rec.Stage(ctx); err != nil {
		return staging, err
	}
	if err := s.rename(staging, swapping); err != nil {
		return staging, err
	}
	if err := rec.Swap(ctx); err != nil {
		return swapping, err
	}
	if err := s.rename(swapping, landed); err != nil {
		return swapping, err
	}
	return landed, nil
}

func (s Store) rename(from, to string) error {
	err := os.Rename(s.projectFile(from), s.projectFile(to))
	changes.SyncFolder(s.projectFile(""))
	return err
}

// settle ends a landing: it files the record of one that has landed, and takes back any other.
func (s Store) settle(rec *record, reached string) error {
	if reached == swapping {
		beside, err := rec.TakeBack()
		for _, path := range beside {
			s.warn("A change was taken back, but for a path that has changed since. What that held before is now in " + s.Name(path) + ".")
		}
		if err != nil {
			return fmt.Errorf("a change is half made and cannot be taken back: %w; mend that, or delete %s to leave the files as they are",
				err, s.projectFile(swapping))
		}
		if err := s.rename(swapping, staging); err != nil {
			return err
		}
	}
	if err := rec.Sweep(reached == landed); err != nil {
		s.warn("Some temporary files, whose names start with .corral-, could not be removed: " + err.Error())
	}
	s.dir = filepath.Join(s.home, rec.Store) // after a crash, it may be another agent's
	run := s.Run(rec.Run)
	if reached != landed {
		_ = os.Remove(run.file(rec.Number, kept)) // if it stays, the next record takes its number
		return os.Remove(s.projectFile(staging))
	}
	if rec.Kind == change && s.Latest() != rec.Run && len(changes.Visible(rec.Changes)) > 0 {
		_ = os.WriteFile(s.latestFile(), []byte(rec.Run), 0o600) // without it, the run must be named
	}
	if err := errors.Join(os.MkdirAll(run.dir, 0o700), os.Rename(s.projectFile(landed), run.file(rec.Number, rec.Kind))); err != nil {
		s.warn("A change was made, but its record could not be filed: " + err.Error())
	}
	return nil
}

// Recover finishes or takes back a landing in the project that a crash cut short, and prunes the store.
func (s Store) Recover(ctx context.Context) error {
	s.pruneIfDue()
	if s.unsettled() == "" {
		return nil
	}
	unlock, err := s.lock(ctx) // the landing may be another process's, and alive
	if err != nil {
		return err
	}
	defer unlock()
	return s.settleCrash()
}

// unsettled returns the name of the project's journal, or "" if it has none.
func (s Store) unsettled() string {
	for _, name := range []string{staging, swapping, landed} {
		if _, err := os.Lstat(s.projectFile(name)); !errors.Is(err, fs.ErrNotExist) {
			return name
		}
	}
	return ""
}

func (s Store) settleCrash() error {
	reached := s.unsettled()
	if reached == "" {
		return nil
	}
	rec, err := readRecord(s.projectFile(reached))
	if err == nil {
		err = s.settle(rec, reached)
	}
	if err == nil && reached != landed {
		paths := s.shownNames(changes.Paths(changes.Visible(rec.Changes)), maskOf(rec))
		s.warn("A change was cut short by a crash, and has been taken back: " + changes.List(paths) + ".")
	}
	return err
}
