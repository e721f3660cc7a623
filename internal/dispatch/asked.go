package dispatch

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/ask"
)

// asked is a question about a call that the user has been asked.
type asked struct {
	runlog.Entry               // its first Asked
	deferred     bool          // it was left for later
	stored       bool          // it may be in the inbox
	outcome      *desk.Outcome // nil while it waits
	taken        bool          // the resumed call has already asked this question again
}

func (a *asked) question() ask.Question {
	return ask.Question{ID: a.Question, Asked: a.Time, Deadline: a.Deadline}
}

// questions holds one call's questions. Each question belongs to the goroutine that took it.
type questions struct {
	mu  sync.Mutex
	all []*asked
}

// recall restores from the audit log the questions that are still waiting, and the answers that still apply.
func (q *questions) recall(entries []runlog.Entry) {
	for _, entry := range entries {
		i := slices.IndexFunc(q.all, func(a *asked) bool { return a.Question == entry.Question })
		switch {
		case entry.Kind == runlog.Asked && i < 0:
			q.all = append(q.all, &asked{Entry: entry, stored: true})
		case i < 0:
		case entry.Kind == runlog.Deferred:
			q.all[i].deferred = true
		case entry.Kind == runlog.Answered && entry.Cause != "":
			q.all = slices.Delete(q.all, i, i+1)
		case entry.Kind == runlog.Answered:
			q.all[i].outcome = outcomeOf(entry)
		}
	}
}

func outcomeOf(answered runlog.Entry) *desk.Outcome {
	if answered.Reason != "" {
		return &desk.Outcome{Err: errors.New(answered.Reason)}
	}
	text := strings.TrimSpace(strings.TrimPrefix(answered.Text, strings.Join(answered.Chosen, ", ")))
	answer := ask.Answer{Reply: ask.Reply(answered.Reply), Text: text, Chosen: answered.Chosen, By: answered.By}
	if answered.Reply == recordedNo {
		answer.Reply = ask.No
	}
	return &desk.Outcome{Answer: answer}
}

// take returns the first question with this digest that the resumed call has not asked again yet, or nil.
func (q *questions) take(digest string) *asked {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, a := range q.all {
		if !a.taken && a.Digest == digest {
			a.taken = true
			return a
		}
	}
	return nil
}

// takeWaiting returns the questions that wait, and that nobody has taken.
func (q *questions) takeWaiting() (waiting []*asked) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, a := range q.all {
		if !a.taken && a.outcome == nil {
			a.taken, waiting = true, append(waiting, a)
		}
	}
	return waiting
}

// giveBack lets a later attempt at the call take a question that is still waiting.
func (q *questions) giveBack(a *asked) {
	q.mu.Lock()
	defer q.mu.Unlock()
	a.taken = false
	if !slices.Contains(q.all, a) {
		q.all = append(q.all, a)
	}
}
