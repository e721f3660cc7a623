package runlog

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/corral/corral/runstore"
)

// A run's queue holds the prompts that it has not taken yet, and the marks that cancel it. They
// share one queue so that the store's own order says which prompts a cancellation came after.
const cancelPrefix = "cancel-" // no prompt's key has a hyphen

// Posted is a prompt or a cancellation in a run's queue.
type Posted struct {
	runstore.Item
	// Fault says why a prompt does not verify: ErrUnknownKey, or runstore.ErrDamaged.
	Fault error
}

// Cancels reports whether the item is a cancellation. One counts even if it does not verify, since
// stopping is always safe.
func (p Posted) Cancels() bool { return strings.HasPrefix(p.ID, cancelPrefix) }

// Post keeps a prompt until the run takes it. Its id must pass CheckID. Post refuses a run that it
// cannot verify, since the sessions of that run could probably not verify the prompt.
func (s Store) Post(id, promptID string, prompt json.RawMessage) error {
	if err := CheckID(id); err != nil {
		return err
	}
	keys, err := s.loadOrCreateKeys()
	if err != nil {
		return err
	}
	logs := s.newLogs(id, keys)
	if _, err := logs.readHead(); errors.Is(err, runstore.ErrDamaged) && s.Read(id, func(Entry) {}).Status == Unverified {
		return fmt.Errorf("cannot give run %s a prompt: %w", id, errOtherKey)
	}
	return s.post(keys, runstore.Item{Run: id, ID: promptID, Data: prompt})
}

func (s Store) post(keys keyring, item runstore.Item) error {
	return s.backend().Post(s.context(), s.run(item.Run), item.ID, s.signItem(keys, promptItem, item))
}

// Cancel puts a cancellation in the queue of a run that exists or is queued.
func (s Store) Cancel(id string) error {
	// The queue is read first, since a run is created before it takes its first prompt.
	queue, err := s.Queue(id)
	if err == nil && len(queue) == 0 {
		err = s.Check(id)
	}
	if err != nil {
		return err
	}
	keys, err := s.loadKeys()
	if err != nil {
		return err
	}
	return s.post(keys, runstore.Item{Run: id, ID: cancelPrefix + rand.Text(), Data: []byte(`{"cancel":true}`)})
}

// Queue returns what was posted to a run and has not been taken, oldest first.
func (s Store) Queue(id string) ([]Posted, error) {
	if CheckID(id) != nil {
		return nil, s.missing(id)
	}
	items, err := s.backend().Prompts(s.context(), s.run(id))
	if err != nil || len(items) == 0 {
		return nil, err
	}
	keys, err := s.loadKeys()
	if err != nil {
		return nil, err
	}
	queue := make([]Posted, len(items))
	for i, item := range items {
		queue[i] = Posted{item, s.checkItem(keys, promptItem, item)}
	}
	return queue, nil
}
