package runlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/corral/corral/runstore"
)

// The kinds of item that wait beside a run's logs. Each is a JSON object, signed as a chain of
// one line, so that whoever can write to the store still cannot ask, answer or prompt.
const (
	questionItem = "question"
	answerItem   = "answer"
	promptItem   = "prompt"
	summaryItem  = "summary"
)

func (s Store) itemChain(keys keyring, kind string, item runstore.Item) chain {
	c := s.newChain(item.Run, s.Agent+"/"+kind+"/"+item.ID, keys)
	c.name = "the " + kind + " " + item.ID + " of run " + item.Run
	return c
}

func (s Store) signItem(keys keyring, kind string, item runstore.Item) []byte {
	c := s.itemChain(keys, kind, item)
	return c.add(item.Data)
}

func (s Store) checkItem(keys keyring, kind string, item runstore.Item) error {
	c := s.itemChain(keys, kind, item)
	if err := c.checkFirst(item.Data); err != nil {
		return err
	}
	switch _, ok := c.check(item.Data); {
	case ok:
		return nil
	case keys.lacks(frameOf(item.Data).Key):
		return fmt.Errorf("%s: %w", c.name, errOtherKey)
	}
	return &Damage{File: c.name, Problem: "was changed"}
}

// Questions returns the unanswered questions of a run, or with no id of all. A damaged one is left
// out, so that it hides no other. So is one with an unknown key, and the error then says so.
func (s Store) Questions(id string) (questions []runstore.Item, err error) {
	all := s.ListQuestions(runstore.Query{})
	if id != "" {
		if CheckID(id) != nil {
			return nil, nil
		}
		items, err := s.backend().Questions(s.context(), s.run(id))
		if err != nil {
			return nil, err
		}
		all = s.verifiedQuestions(func(yield func(runstore.Item, error) bool) {
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
		})
	}
	for question, fault := range all {
		if err = cmp.Or(err, fault); fault == nil {
			questions = append(questions, question)
		}
	}
	return questions, err
}

// ListQuestions yields the unanswered questions of all the runs, oldest first. It leaves out a
// damaged one. For one with an unknown key it yields an ErrUnknownKey, and goes on.
func (s Store) ListQuestions(query runstore.Query) iter.Seq2[runstore.Item, error] {
	return s.verifiedQuestions(s.backend().ListQuestions(s.context(), s.owner(), query))
}

func (s Store) verifiedQuestions(items iter.Seq2[runstore.Item, error]) iter.Seq2[runstore.Item, error] {
	return func(yield func(runstore.Item, error) bool) {
		var keys keyring
		for item, err := range items {
			if err == nil && keys == nil {
				keys, err = s.loadKeys()
			}
			if err != nil {
				yield(item, err)
				return
			}
			if err := s.checkItem(keys, questionItem, item); !errors.Is(err, runstore.ErrDamaged) && !yield(item, err) {
				return
			}
		}
	}
}

// Answer stores a question's answer, or fails with runstore.ErrNotWaiting.
func (s Store) Answer(id, question string, answer json.RawMessage) error {
	if CheckID(id) != nil || CheckID(question) != nil {
		return runstore.ErrNotWaiting
	}
	keys, err := s.loadKeys()
	if err != nil {
		return err
	}
	signed := s.signItem(keys, answerItem, runstore.Item{Run: id, ID: question, Data: answer})
	return s.backend().Answer(s.context(), s.run(id), question, signed)
}

func (r *Run) storeAndKeys() (Store, keyring) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logs.store, r.logs.transcript.keys
}

// Store returns the store that the run is in. Its requests outlast the context that opened the run.
func (r *Run) Store() Store {
	s, keys := r.storeAndKeys()
	s.Key = keys[0]
	return s
}

// AnswerTo returns the stored answer to a question, or nil.
func (r *Run) AnswerTo(question string) (json.RawMessage, error) {
	s, keys := r.storeAndKeys()
	data, err := s.backend().AnswerTo(s.context(), s.run(r.ID), question)
	if err != nil || data == nil {
		return nil, err
	}
	return data, s.checkItem(keys, answerItem, runstore.Item{Run: r.ID, ID: question, Data: data})
}

// Digest returns a keyed hash of data. The hash is safe to store even when the data is not.
func (r *Run) Digest(data []byte) string { return r.digestKey.sign("digest", data)[:32] }
