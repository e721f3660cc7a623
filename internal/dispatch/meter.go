package dispatch

import (
	"reflect"
	"sync"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/spec"
)

// Meter holds a session's state. It makes no decisions: the guard says what changes, and the meter applies and
// stores that change under one lock.
type Meter struct {
	policy  *guard.Policy
	journal *Journal
	clock   clock

	mu      sync.Mutex
	state   guard.State
	pending int64 // requests to the model that are under way
}

// NewMeter returns the meter of a run in which nothing has happened.
func NewMeter(policy *guard.Policy, journal *Journal) *Meter {
	return &Meter{policy: policy, journal: journal}
}

// Replay applies the facts that a resumed run has stored. Call it before any other method.
func (m *Meter) Replay(past []fact.Fact) {
	for _, f := range past {
		m.state.Apply(f)
	}
}

// change applies a fact to the state and stores it. If the fact cannot be stored, it still applies, and the run
// ends.
func (m *Meter) change(decide func(*guard.State) (fact.Fact, error)) (fact.Fact, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f, err := decide(&m.state)
	if err != nil {
		return f, err
	}
	if line := m.apply(f); line != nil {
		return line.Facts.Fact, m.journal.Append(*line)
	}
	return fact.Fact{}, nil
}

// apply is the one way in which the state changes. The caller holds the lock, and must store the line unless it is nil.
func (m *Meter) apply(f fact.Fact) *runlog.Line {
	f = redact.Fields(m.policy.Secrets, f)
	m.state.Apply(f)
	f.Masks = nil
	if reflect.ValueOf(f).IsZero() {
		return nil
	}
	return &runlog.Line{Facts: &runlog.Facts{Fact: f}}
}

// Note applies and records a fact that does not depend on the state.
func (m *Meter) Note(f fact.Fact) error {
	_, err := m.change(func(*guard.State) (fact.Fact, error) { return f, nil })
	return err
}

// Look calls at with the meter's state, under the meter's lock. The function must not keep the state.
func Look[T any](m *Meter, at func(*guard.State) T) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return at(&m.state)
}

// Mode returns the session's mode.
func (m *Meter) Mode() spec.Mode { return Look(m, (*guard.State).Mode) }

// Exposure names the first untrusted content that the session received, or is "".
func (m *Meter) Exposure() string { return Look(m, (*guard.State).Exposure) }

// Usage returns the session's totals.
func (m *Meter) Usage() convo.Usage { return Look(m, (*guard.State).Usage) }

// Start begins a session. See [guard.Start].
func (m *Meter) Start(chosen, declared spec.Mode, continued bool) error {
	_, err := m.change(func(state *guard.State) (fact.Fact, error) {
		start := guard.Start(state, chosen, declared)
		start.Continued = continued
		return start, nil
	})
	return err
}

// SetMode moves between the modes in which the user is present.
func (m *Meter) SetMode(mode spec.Mode) error {
	return m.changeMode(func(*guard.State) spec.Mode { return mode })
}

// LeavePlan goes back to the mode before plan mode.
func (m *Meter) LeavePlan() error { return m.changeMode(guard.AfterPlan) }

func (m *Meter) changeMode(choose func(*guard.State) spec.Mode) error {
	_, err := m.change(func(state *guard.State) (fact.Fact, error) {
		changed, err := guard.ChangeMode(state, choose(state))
		if changed.Mode != "" {
			err = m.journal.Write(Event{Entry: runlog.Entry{Kind: runlog.ModeChanged, Mode: changed.Mode}})
		}
		return changed, err
	})
	return err
}

// Shown remembers the placeholders for secrets in a text that the model receives.
func (m *Meter) Shown(text string) {
	if masks := m.policy.Secrets.MasksIn(text); masks != nil {
		_ = m.Note(fact.Fact{Masks: masks}) // nothing is written, so nothing can fail
	}
}

// Admit counts a request to the model as under way, if the guard allows another.
func (m *Meter) Admit() error {
	m.moveClock(0) // so that a crash loses little of the time worked
	_, err := m.change(func(state *guard.State) (fact.Fact, error) {
		err := guard.NextTurn(m.policy, state, m.pending)
		if err == nil {
			m.pending++
		}
		return fact.Fact{}, err
	})
	return err
}

// Settle records what an admitted request used.
func (m *Meter) Settle(usage convo.Usage) error {
	_, err := m.change(func(*guard.State) (fact.Fact, error) {
		m.pending--
		return fact.Fact{Usage: usage}, nil
	})
	return err
}
