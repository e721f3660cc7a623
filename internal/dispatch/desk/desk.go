// Package desk delivers questions to the user, through the approver and the stored inbox, and accepts the first
// answer.
package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/types"
)

// pollEvery is how often a waiting question looks for an answer from another process.
const pollEvery = 50 * time.Millisecond

// ErrNobody means that there is no way to reach the user.
var ErrNobody = errors.New("there is nobody to ask")

// ErrEnded means that the question was still waiting when its run was interrupted.
var ErrEnded = errors.New("the run ended before anybody answered")

// Desk delivers a session's questions to the user, through the approver, the inbox, or both.
type Desk struct {
	Approver types.Approver // may be nil
	Inbox    bool           // each question goes into the store at once
	Timeout  time.Duration  // none if it is not positive
}

// CanReachUser reports whether there is an approver or an inbox through which a question could be answered.
func (d Desk) CanReachUser() bool { return d.Approver != nil || d.Inbox }

type withoutInboxKey struct{}

// WithoutInbox marks the context of a call whose questions only the approver may answer, unless the approver
// answers Later. Use it for a caller that may abandon the call silently: an approval from the inbox would then run
// a call that nobody is waiting for.
func WithoutInbox(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutInboxKey{}, true)
}

// UsesInbox reports whether the questions of the call with this context go into the store at once.
func (d Desk) UsesInbox(ctx context.Context) bool {
	return d.Inbox && ctx.Value(withoutInboxKey{}) == nil
}

// Await returns the approver's answer, or the one that turns up in the store first. Run is nil
// unless the question is in its store. Any error means no.
func (d Desk) Await(ctx context.Context, question ask.Question, run *runlog.Run) (ask.Answer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var deadline, poll <-chan time.Time
	if !question.Deadline.IsZero() {
		deadline = time.After(time.Until(question.Deadline))
	}
	if run != nil {
		poll = time.Tick(pollEvery)
	}
	var direct <-chan contain.Outcome[ask.Answer]
	if d.Approver != nil {
		own := question // the approver may change what it is given
		own.Input, own.Options = slices.Clone(own.Input), slices.Clone(own.Options)
		direct = contain.Go(func() (ask.Answer, error) { return d.Approver(ctx, own) })
	}
	for {
		select {
		case outcome := <-direct:
			if outcome.Err != nil && ctx.Err() != nil {
				return ask.Answer{}, ErrEnded
			}
			if outcome.Err != nil {
				return ask.Answer{}, fmt.Errorf("the approver failed: %w", outcome.Err)
			}
			outcome.Value.By = cmp.Or(outcome.Value.By, "the host's approver")
			return outcome.Value, nil
		case <-poll:
			if stored, _ := Stored(run, question.ID); stored != nil { // a store that fails may be back soon
				return stored.Answer, stored.Err
			}
		case <-deadline:
			return ask.Answer{}, ask.Silence(question)
		case <-ctx.Done():
			return ask.Answer{}, ErrEnded
		}
	}
}
