package main

import (
	"context"
	"slices"
	"sync"

	"github.com/corral/corral"
)

// desk holds the questions that wait. Each is shown to, and answered by, its own user alone.
type desk struct {
	mu      sync.Mutex
	waiting []waiting
}

type waiting struct {
	user     string
	question corral.Question
	answer   chan corral.Answer
}

func (d *desk) approver(user string) corral.Approver {
	return func(ctx context.Context, question corral.Question) (corral.Answer, error) {
		w := waiting{user, question, make(chan corral.Answer, 1)}
		d.mu.Lock()
		d.waiting = append(d.waiting, w)
		d.mu.Unlock()
		defer d.take(user, question.ID)
		select {
		case answer := <-w.answer:
			return answer, nil
		case <-ctx.Done():
			return corral.Answer{}, ctx.Err()
		}
	}
}

func (d *desk) list(user string) []corral.Question {
	d.mu.Lock()
	defer d.mu.Unlock()
	questions := []corral.Question{}
	for _, w := range d.waiting {
		if w.user == user {
			questions = append(questions, w.question)
		}
	}
	return questions
}

// answer reports whether the question was still waiting.
func (d *desk) answer(user, id string, answer corral.Answer) bool {
	w, found := d.take(user, id)
	if found {
		w.answer <- answer
	}
	return found
}

func (d *desk) take(user, id string) (w waiting, found bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.waiting, func(w waiting) bool { return w.user == user && w.question.ID == id })
	if i < 0 {
		return w, false
	}
	w, d.waiting = d.waiting[i], slices.Concat(d.waiting[:i], d.waiting[i+1:])
	return w, true
}
