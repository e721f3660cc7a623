package ask

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/corral/corral/internal/dispatch/contain"
)

// pollEvery is how often a waiting question looks for an answer from another process.
const pollEvery = 50 * time.Millisecond

// ErrNobody means that there is no way to reach the person.
var ErrNobody = errors.New("there is nobody to ask")

// ErrEnded means that the question was still waiting when its run was interrupted.
var ErrEnded = errors.New("the run ended before anybody answered")

// Desk puts a session's questions to the person, by every way that it has.
type Desk struct {
	Approver func(context.Context, Question) (Answer, error) // may be nil
	Inbox    Inbox                                           // may be ""
	Timeout  time.Duration                                   // none if it is not positive
}

// Staffed reports whether a question could be answered.
func (d Desk) Staffed() bool { return d.Approver != nil || d.Inbox != "" }

// Ask returns the first answer. It calls announce once the question can be answered.
// Any error means no.
func (d Desk) Ask(ctx context.Context, question Question, announce func() error) (Answer, error) {
	if !d.Staffed() {
		return Answer{}, ErrNobody
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if d.Inbox == "" {
		return d.await(ctx, question, announce, nil)
	}
	posted, err := d.Inbox.post(question)
	if err != nil {
		return Answer{}, fmt.Errorf("the question could not be stored: %w", err)
	}
	defer posted.remove()
	answer, err := d.await(ctx, question, announce, posted)
	if earlier, found := posted.close(); found {
		return earlier, nil
	}
	return answer, err
}

// await returns when the question is answered here or in the inbox, or cannot be any more.
func (d Desk) await(ctx context.Context, question Question, announce func() error, posted *posting) (Answer, error) {
	if err := announce(); err != nil {
		return Answer{}, err
	}
	var deadline, poll <-chan time.Time
	if d.Timeout > 0 {
		deadline = time.After(d.Timeout)
	}
	if posted != nil {
		poll = time.Tick(pollEvery)
	}
	var direct <-chan contain.Outcome[Answer]
	if d.Approver != nil {
		direct = contain.Go(func() (Answer, error) { return d.Approver(ctx, question) })
	}
	for {
		select {
		case outcome := <-direct:
			if outcome.Err != nil && ctx.Err() != nil {
				return Answer{}, ErrEnded
			}
			if outcome.Err != nil {
				return Answer{}, fmt.Errorf("the approver failed: %w", outcome.Err)
			}
			return outcome.Value, nil
		case <-poll:
			if posted.answered() {
				return Answer{}, errors.New("the answer could not be read")
			}
		case <-deadline:
			return Answer{}, fmt.Errorf("nobody answered within %v", d.Timeout)
		case <-ctx.Done():
			return Answer{}, ErrEnded
		}
	}
}
