package runner_test

import (
	"context"
	"errors"
	"iter"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/runner"
	"github.com/corral/corral/runstore"
)

// racingStore lets another replica act once, just after the store has answered a Stat or a List.
type racingStore struct {
	runstore.Store
	afterStat, afterList func()
}

func runOnce(action *func()) {
	if act := *action; act != nil {
		*action = nil
		act()
	}
}

func (s *racingStore) Stat(ctx context.Context, run runstore.Run) (runstore.State, error) {
	defer runOnce(&s.afterStat)
	return s.Store.Stat(ctx, run)
}

func (s *racingStore) List(ctx context.Context, owner runstore.Owner, query runstore.Query) iter.Seq2[runstore.Listed, error] {
	return func(yield func(runstore.Listed, error) bool) {
		for run, err := range s.Store.List(ctx, owner, query) {
			if runOnce(&s.afterList); !yield(run, err) {
				return
			}
		}
	}
}

func (d *desk) racing() *racingStore {
	store := &racingStore{Store: d.options.Store}
	if store.Store == nil {
		store.Store = runfiles.Store{Home: d.options.Home}
	}
	d.options.Store, d.options.SigningKey = store, make([]byte, 32)
	return store
}

func (d *desk) postAndContinue(words string) {
	d.Helper()
	d.must(d.runs().Post(d.Context(), ticket.ID, corral.Prompt{Words: words}))
	_, err := runner.Continue(d.Context(), d.config(), ticket, nil)
	d.must(err)
}

func TestAJobThatIsStartingDoesNotBringAnErasedRunBack(t *testing.T) {
	onEachStore(t, func(d *desk) {
		store := d.racing()
		d.must(d.runs().Post(d.Context(), ticket.ID, corral.Prompt{Words: "Hello."}))
		store.afterStat = func() { d.must(d.runs().Erase(d.Context())) }
		_, err := runner.Continue(d.Context(), d.config(), ticket, nil)
		d.must(err)
		if info, err := d.runs().Info(d.Context(), ticket.ID); !errors.Is(err, corral.ErrNoRun) {
			d.Errorf("the run is %+v: %v", info, err)
		}
	})
}

func TestPruneLeavesARunThatWasUsedAfterItWasListed(t *testing.T) {
	onEachStore(t, func(d *desk) {
		store := d.racing()
		d.postAndContinue("Hello.")
		time.Sleep(20 * time.Millisecond)
		before := time.Now()
		time.Sleep(20 * time.Millisecond) // a file's time is coarse
		store.afterList = func() { d.postAndContinue("One more thing.") }
		if deleted, err := d.runs().Prune(d.Context(), before); len(deleted) > 0 || err != nil || store.afterList != nil {
			d.Errorf("it deleted %q: %v", deleted, err)
		}
	}, corraltest.Say("Hello."), corraltest.Say("Yes?"))
}
