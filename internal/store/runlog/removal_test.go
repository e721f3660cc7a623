package runlog

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/corral/corral/runstore"
)

// deleting is a store that deletes a run just after it has told the run's state, once it is armed.
type deleting struct {
	runstore.Store
	armed bool
}

func (d *deleting) Stat(ctx context.Context, run runstore.Run) (runstore.State, error) {
	state, err := d.Store.Stat(ctx, run)
	if d.armed {
		d.armed, err = false, d.Delete(ctx, run)
	}
	return state, err
}

// readers each return how many entries they found in a run.
var readers = map[string]func(s Store, id string) (entries int, err error){
	"Summary": func(s Store, id string) (int, error) {
		summary, err := s.Summary(id)
		return summary.Lines, err
	},
	"Verify": func(s Store, id string) (int, error) {
		summary := s.Verify(id)
		return summary.Lines, summary.Fault()
	},
	"ReadAfter": func(s Store, id string) (entries int, err error) {
		err = s.ReadAfter(id, 0, func(Entry) { entries++ })
		return entries, err
	},
}

func TestARunThatIsDeletedDuringAReadIsNotFound(t *testing.T) {
	for name, read := range readers {
		s := newStore(t)
		backend := &deleting{Store: s.files()}
		s.Backend, s.Key = backend, make([]byte, 32)
		id := recorded(t, s).ID
		backend.armed = true
		if entries, err := read(s, id); !errors.Is(err, ErrNoRun) {
			t.Errorf("%s: %d entries, %v", name, entries, err)
		}
	}
}

func TestAReaderSeesARunWholeOrNotAtAll(t *testing.T) {
	s := newStore(t)
	for range 50 {
		id := recorded(t, s).ID
		whole := s.Verify(id).Lines
		var reading sync.WaitGroup
		for name, read := range readers {
			reading.Go(func() {
				entries, err := read(s, id)
				for err == nil && entries == whole {
					entries, err = read(s, id)
				}
				if !errors.Is(err, ErrNoRun) {
					t.Errorf("%s: %d of %d entries, %v", name, entries, whole, err)
				}
			})
		}
		err := s.Delete(id)
		for errors.Is(err, runstore.ErrBusy) { // a reader holds the lock for a moment
			err = s.Delete(id)
		}
		must(t, err)
		reading.Wait()
	}
}

func TestARemovalThatWasCutShortIsDamage(t *testing.T) {
	s := newStore(t)
	run := recorded(t, s)
	must(t, os.Remove(filepath.Join(run.Dir, headFile)))
	if summary, err := s.Summary(run.ID); err != nil || summary.Status != Damaged {
		t.Errorf("the run is %q, %v", summary.Status, err)
	}
}
