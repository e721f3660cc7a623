package desk

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/runstore"
)

// closed is stored instead of an answer when the session stops waiting for one.
const closed ask.Reply = "closed"

// Inbox is where questions wait for an answer from any process. The first answer that the store accepts wins.
type Inbox struct{ Runs runlog.Store }

// Unanswered returns the questions of a run, or with no id of all, oldest first.
func (in Inbox) Unanswered(run string) ([]ask.Question, error) {
	items, err := in.Runs.Questions(run)
	questions := make([]ask.Question, len(items))
	for i, item := range items {
		if err := json.Unmarshal(item.Data, &questions[i]); err != nil {
			return nil, err
		}
	}
	return questions, err
}

// List returns those of the unanswered questions whose deadline has not passed.
func (in Inbox) List(run string) ([]ask.Question, error) {
	questions, err := in.Unanswered(run)
	return slices.DeleteFunc(questions, ask.Question.Expired), err
}

// Find returns a question that List would, or fails with runstore.ErrNotWaiting.
func (in Inbox) Find(run, id string) (ask.Question, error) {
	questions, err := in.List(run)
	if err != nil {
		return ask.Question{}, err
	}
	for _, question := range questions {
		if question.ID == id {
			return question, nil
		}
	}
	return ask.Question{}, fmt.Errorf("%.140q: %w", id, runstore.ErrNotWaiting)
}

// Answer stores an answer, which must be masked already, or fails with runstore.ErrNotWaiting.
func (in Inbox) Answer(question ask.Question, answer ask.Answer) error {
	data, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	return in.Runs.Answer(question.Run, question.ID, data)
}

// Outcome is an answer, or why there is none.
type Outcome struct {
	Answer ask.Answer
	Err    error
}

// Stored returns what the store has for a question, or nil. The error is the store's own.
func Stored(run *runlog.Run, question string) (*Outcome, error) {
	data, err := run.AnswerTo(question)
	var answer ask.Answer
	switch {
	case errors.Is(err, runstore.ErrDamaged):
		return &Outcome{Err: err}, nil
	case err != nil || data == nil:
		return nil, err
	case json.Unmarshal(data, &answer) != nil:
		return &Outcome{Err: errors.New("the answer could not be read")}, nil
	case answer.Reply == closed:
		return &Outcome{Err: ErrEnded}, nil
	}
	return &Outcome{Answer: answer}, nil
}

// Close stores a marker instead of an answer, so that no later answer is accepted. If an answer came first, Close
// returns that answer.
func Close(run *runlog.Run, question string) (*Outcome, error) {
	err := Inbox{run.Store()}.Answer(ask.Question{Run: run.ID, ID: question}, ask.Answer{Reply: closed})
	if errors.Is(err, runstore.ErrNotWaiting) {
		return Stored(run, question)
	}
	return nil, err
}
