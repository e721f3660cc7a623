package dispatch

import (
	"context"
	"sync"

	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/guard"
)

// RequestJudge returns the judge of the HTTP requests of a program that belongs to no call. See [Dispatcher.Authorize].
func (d *Dispatcher) RequestJudge(program string) httprule.Judge {
	return func(ctx context.Context, request *httprule.Request) error {
		// A server lasts the whole session, so each of its requests starts with no declined questions.
		return d.requestJudge(&call{Call: guard.Call{Name: program}, running: true})(ctx, request)
	}
}

// requestJudge returns the judge of one command's HTTP requests. The command's questions are put one
// at a time, and its other requests go on meanwhile.
func (d *Dispatcher) requestJudge(c *call) httprule.Judge {
	var asking sync.Mutex
	var declined int
	return func(ctx context.Context, request *httprule.Request) error {
		action := &guard.Request{Request: request}
		decision := d.judge(action).Decision
		if decision == guard.Allow && request.IsRead() {
			return nil // an install makes thousands of reads, which would drown the audit log
		}
		if decision != guard.Ask {
			return d.authorize(ctx, c, action)
		}
		asking.Lock()
		defer asking.Unlock()
		action.Declined = declined
		err := d.authorize(ctx, c, action)
		if err != nil {
			declined++
		}
		return err
	}
}
