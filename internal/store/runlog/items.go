package runlog

import (
	"encoding/json"
	"slices"

	"github.com/corral/corral/runstore"
)

// The kinds of item that wait beside a run's logs. Each is a JSON object, signed as a chain of
// one line, so that whoever can write to the store still cannot ask, answer or prompt.
const (
	questionItem = "question"
	answerItem   = "answer"
	promptItem   = "prompt"
)

func (s Store) itemChain(k key, kind string, item runstore.Item) chain {
	c := s.newChain(item.Run, s.Agent+"/"+kind+"/"+item.ID, k)
	c.name = "the " + kind + " " + item.ID + " of run " + item.Run
	return c
}

func (s Store) signItem(k key, kind string, item runstore.Item) []byte {
	c := s.itemChain(k, kind, item)
	return c.add(item.Data)
}

func (s Store) checkItem(k key, kind string, item runstore.Item) error {
	c := s.itemChain(k, kind, item)
	if err := c.checkFirst(item.Data); err != nil {
		return err
	}
	if _, ok := c.check(item.Data); !ok {
		return &Damage{File: c.name, Problem: "was changed, or signed with another key"}
	}
	return nil
}

// Questions returns the unanswered questions of a run, or with no id of all. One that does not
// verify is left out, so that it hides no other.
func (s Store) Questions(id string) ([]runstore.Item, error) {
	if id != "" && CheckID(id) != nil {
		return nil, nil
	}
	items, err := s.backend().Questions(s.context(), s.run(id))
	if err != nil || len(items) == 0 {
		return nil, err
	}
	k, err := s.loadKey()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(items, func(item runstore.Item) bool { return s.checkItem(k, questionItem, item) != nil }), nil
}

// Answer stores a question's answer, or fails with runstore.ErrNotWaiting.
func (s Store) Answer(id, question string, answer json.RawMessage) error {
	if CheckID(id) != nil || CheckID(question) != nil {
		return runstore.ErrNotWaiting
	}
	k, err := s.loadKey()
	if err != nil {
		return err
	}
	signed := s.signItem(k, answerItem, runstore.Item{Run: id, ID: question, Data: answer})
	return s.backend().Answer(s.context(), s.run(id), question, signed)
}

// Post keeps a prompt until the run takes it. Its id must pass CheckID.
func (s Store) Post(id, promptID string, prompt json.RawMessage) error {
	if err := CheckID(id); err != nil {
		return err
	}
	k, err := s.loadOrCreateKey()
	if err != nil {
		return err
	}
	signed := s.signItem(k, promptItem, runstore.Item{Run: id, ID: promptID, Data: prompt})
	return s.backend().Post(s.context(), s.run(id), promptID, signed)
}

func (r *Run) storeAndKey() (Store, key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logs.store, r.logs.transcript.key
}

// Store returns the store that the run is in. Its requests outlast the context that opened the run.
func (r *Run) Store() Store {
	s, k := r.storeAndKey()
	s.Key = k
	return s
}

// AnswerTo returns the stored answer to a question, or nil.
func (r *Run) AnswerTo(question string) (json.RawMessage, error) {
	s, k := r.storeAndKey()
	data, err := s.backend().AnswerTo(s.context(), s.run(r.ID), question)
	if err != nil || data == nil {
		return nil, err
	}
	return data, s.checkItem(k, answerItem, runstore.Item{Run: r.ID, ID: question, Data: data})
}

// Prompts returns the prompts that were posted to the run, oldest first.
func (r *Run) Prompts() ([]runstore.Item, error) {
	s, k := r.storeAndKey()
	items, err := s.backend().Prompts(s.context(), s.run(r.ID))
	for _, item := range items {
		if err := s.checkItem(k, promptItem, item); err != nil {
			return nil, err
		}
	}
	return items, err
}

// Digest returns a keyed hash of data, which may be stored although the data may not.
func (r *Run) Digest(data []byte) string {
	_, k := r.storeAndKey()
	return k.sign("digest", data)[:32]
}
