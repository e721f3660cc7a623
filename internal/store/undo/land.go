package undo

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/corral/corral/internal/confine/changes"
)

// Land puts a call's changes on the disk, whole or not at all, and records them. It calls allow once no
// other landing in the project can come between, and lands nothing if allow fails.
func (r *Run) Land(ctx context.Context, call string, list []changes.Change, allow func() error) error {
	rec := &record{Kind: change, Call: r.Mask(call), Landing: changes.NewLanding(list), Masked: map[string]string{}, run: r}
	for i := range list {
		for _, name := range []string{r.Name(list[i].Path), list[i].Before.Target, list[i].After.Target} {
			if masked := r.Mask(name); masked != name {
				rec.Masked[name] = masked
			}
		}
	}
	return r.journal().Land(ctx, rec, func() error {
		if err := allow(); err != nil {
			return err
		}
		return r.beginStepIfDue(ctx, list)
	})
}

// Recover finishes or takes back a landing in the project that a crash cut short, and prunes the store.
func (s Store) Recover(ctx context.Context) error {
	err := s.journal().Recover(ctx)
	if err == nil { // otherwise the kept content may still be needed
		s.pruneIfDue()
	}
	return err
}

// journal returns the project's journal, which every agent and tenant at work in the project shares.
func (s Store) journal() changes.Journal {
	return changes.Journal{Dir: filepath.Join(s.home, "undo", s.projectKey()), Warn: s.warn, Load: s.loadEntry}
}

// loadEntry reads a journal's entry, which may be another agent's.
func (s Store) loadEntry(path string) (changes.Record, error) {
	rec, err := readRecord(path)
	if err != nil {
		return nil, err
	}
	s.dir = filepath.Join(s.home, rec.Store)
	rec.run = s.Run(rec.Run)
	return rec, nil
}

// The methods below make a record a [changes.Record].

func (rec *record) Plan() *changes.Landing { return &rec.Landing }

func (rec *record) Names(paths []string) []string { return rec.run.shownNames(paths, maskOf(rec)) }

func (rec *record) Keep(ctx context.Context) (entry []byte, err error) {
	r := rec.run
	if rec.Number, err = r.nextNumber(); err != nil {
		return nil, err
	}
	rec.Version, rec.Run, rec.Time = recordVersion, r.id, time.Now().UTC()
	if rec.Store, err = filepath.Rel(r.home, r.Store.dir); err != nil {
		return nil, err
	}
	if err := r.keep(ctx, rec); err != nil {
		return nil, err
	}
	return json.Marshal(rec)
}

func (rec *record) Drop() {
	_ = os.Remove(rec.run.file(rec.Number, kept)) // if it stays, the next record takes its number
}

func (rec *record) File(entry string) error {
	r := rec.run
	if rec.Kind == change && r.Latest() != rec.Run && len(changes.Visible(rec.Changes)) > 0 {
		_ = os.WriteFile(r.latestFile(), []byte(rec.Run), 0o600) // without it, the run must be named
	}
	if err := errors.Join(os.MkdirAll(r.dir, 0o700), os.Rename(entry, r.file(rec.Number, rec.Kind))); err != nil {
		return err
	}
	r.scratch.add(rec)
	r.pruneAfter(rec)
	return nil
}

func (rec *record) Reversal(ctx context.Context) (changes.Record, []string, error) {
	records := []*record{rec}
	list, left, err := rec.run.reversal(ctx, records, rec.run.contents(records))
	// A redo's record is neither a change nor an undo, so no later undo or redo brings back half a landing.
	return &record{Kind: redone, Reverses: []int{rec.Number}, Masked: rec.Masked, Landing: changes.NewLanding(list), run: rec.run}, left, err
}
