package shell

import (
	"context"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/httprule"
)

// slowVerdict is how long the guard may take over a request before the user is taken to have been asked.
const slowVerdict = time.Second

// commandTimer ends a command that runs too long. It stands still while the user is asked about one of the
// command's requests, and then starts again from zero. Otherwise `git push` would time out under an open question.
type commandTimer struct {
	limit time.Duration

	mutex     sync.Mutex
	timer     *time.Timer
	questions int
}

func newCommandTimer(limit time.Duration, expired func()) *commandTimer {
	return &commandTimer{limit: limit, timer: time.AfterFunc(limit, expired)}
}

// stop ends the timer for good.
func (t *commandTimer) stop() { t.addQuestions(1) }

func (t *commandTimer) addQuestions(count int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.questions += count; t.questions > 0 {
		t.timer.Stop()
	} else {
		t.timer.Reset(t.limit)
	}
}

// pausedBy returns a judge that stops the timer while judge waits for the user.
func (t *commandTimer) pausedBy(judge httprule.Judge) httprule.Judge {
	if judge == nil {
		return nil
	}
	return func(ctx context.Context, request *httprule.Request) error {
		slow := time.AfterFunc(slowVerdict, func() { t.addQuestions(1) })
		defer func() {
			if !slow.Stop() {
				t.addQuestions(-1)
			}
		}()
		return judge(ctx, request)
	}
}
