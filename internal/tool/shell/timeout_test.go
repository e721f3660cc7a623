package shell

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corral/corral/internal/confine/httprule"
)

func TestOnlyAQuestionStopsACommandsTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var expired atomic.Bool
		timer := newCommandTimer(time.Minute, func() { expired.Store(true) })
		judgeFor := func(length time.Duration) {
			_ = timer.pausedBy(func(context.Context, *httprule.Request) error {
				time.Sleep(length)
				return nil
			})(t.Context(), nil)
		}
		if judgeFor(time.Hour); expired.Load() {
			t.Error("the command timed out under an open question")
		}
		for range 200 {
			judgeFor(slowVerdict / 2)
		}
		if !expired.Load() {
			t.Error("a stream of requests kept the command from timing out")
		}
	})
}
