package dispatch

import (
	"sync"
	"time"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/spec"
)

// clock measures how long a run works. It runs while there is work and no question waits for the user.
type clock struct {
	mu      sync.Mutex
	balance int         // the work in progress, less the questions that wait
	alarm   *time.Timer // nil while the clock stands still
	since   time.Time
}

// Work runs the clock until stop is called, and ends the run when its time is up.
func (m *Meter) Work() (stop func()) {
	m.moveClock(1)
	return func() { m.moveClock(-1) }
}

// wait stops the clock until resume is called.
func (m *Meter) wait() (resume func()) {
	m.moveClock(-1)
	return func() { m.moveClock(1) }
}

// moveClock records the time worked so far, and starts or stops the clock.
func (m *Meter) moveClock(change int) {
	if m.policy.Limits.Budget.Time <= 0 {
		return
	}
	c := &m.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alarm != nil {
		c.alarm.Stop()
		c.alarm = nil
		_ = m.Note(fact.Fact{Worked: int64(time.Since(c.since))}) // a failure has ended the run
	}
	c.balance += change
	if c.balance > 0 {
		left := Look(m, func(state *guard.State) spec.Duration { return guard.TimeLeft(m.policy, state) })
		c.since = time.Now()
		c.alarm = time.AfterFunc(time.Duration(left), func() { m.journal.Halt(guard.OutOfTime(m.policy)) })
	}
}
