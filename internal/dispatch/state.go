package dispatch

import (
	"cmp"
	"errors"
	"strings"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
)

func (d *Dispatcher) update(change func(*guard.State)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.state)
}

// Restore sets the state that a session starts in. Usual is the mode in the agent's spec.
func (d *Dispatcher) Restore(mode, usual guard.Mode, facts runlog.Facts) {
	d.update(func(state *guard.State) {
		if usual == guard.Interactive { // starting in plan mode is no way round its questions
			d.before = usual
		}
		state.Mode, state.Exposure = mode, facts.Exposure
		state.Linked(facts.Links)
		for _, words := range facts.Words {
			state.Heard(words)
		}
	})
}

// Mode returns the session's mode.
func (d *Dispatcher) Mode() (mode guard.Mode) {
	d.update(func(state *guard.State) { mode = state.Mode })
	return mode
}

// Exposure names the first untrusted content that the session received, or is "".
func (d *Dispatcher) Exposure() (source string) {
	d.update(func(state *guard.State) { source = state.Exposure })
	return source
}

// Usage returns the session's totals.
func (d *Dispatcher) Usage() (usage convo.Usage) {
	d.update(func(state *guard.State) { usage = state.Usage })
	return usage
}

// SetMode moves between the modes in which the person is present.
func (d *Dispatcher) SetMode(mode guard.Mode) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.setMode(mode)
}

// LeavePlan goes back to the mode before plan mode.
func (d *Dispatcher) LeavePlan() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.state.Mode != guard.Plan {
		return nil
	}
	return d.setMode(cmp.Or(d.before, guard.Guided))
}

func (d *Dispatcher) setMode(mode guard.Mode) error {
	if mode == d.state.Mode {
		return nil
	}
	if mode == guard.Autonomous || d.state.Mode == guard.Autonomous {
		return errors.New("autonomous mode is neither entered nor left during a session; start another")
	}
	if err := d.Journal.Write(Event{Entry: runlog.Entry{Kind: runlog.ModeChanged, Mode: string(mode)}}); err != nil {
		return err
	}
	d.before, d.state.Mode = d.state.Mode, mode
	return d.Journal.Append(runlog.Line{Facts: &runlog.Facts{Mode: string(mode)}})
}

// BeginTurn counts a request to the model, or ends the run because there may be no more.
func (d *Dispatcher) BeginTurn() (err error) {
	d.update(func(state *guard.State) {
		if err = guard.NextTurn(d.Policy, state); err == nil {
			state.Usage.Turns++
		}
	})
	return d.haltOn(err)
}

// Spend counts tokens.
func (d *Dispatcher) Spend(usage convo.Usage) {
	d.update(func(state *guard.State) { state.Usage.Add(usage) })
}

// Shown notes text that the model gets, for the masks in it.
func (d *Dispatcher) Shown(text string) {
	if masks := d.Policy.Secrets.MasksIn(text); len(masks) > 0 {
		d.update(func(state *guard.State) { state.Saw(masks) })
	}
}

// Heard notes words that the person typed.
func (d *Dispatcher) Heard(words string) error {
	if strings.TrimSpace(words) == "" {
		return nil
	}
	words = d.Policy.Secrets.String(words)
	d.update(func(state *guard.State) { state.Heard(words) })
	return d.Append(runlog.Line{Facts: &runlog.Facts{Words: []string{words}}})
}

// received notes, for this session and any that resumes it, what a result brought in.
func (d *Dispatcher) received(c *call, exposure string, links []string) error {
	var facts runlog.Facts
	if d.Policy.Web.Any() { // under no other policy does a link matter
		for _, link := range links {
			facts.Links = append(facts.Links, d.Policy.Secrets.String(link))
		}
	}
	d.update(func(state *guard.State) {
		state.Linked(facts.Links)
		if state.Exposure == "" && exposure != "" {
			state.Exposure = d.Policy.Secrets.String(exposure)
			facts.Exposure = state.Exposure
		}
	})
	if facts.Exposure == "" && facts.Links == nil {
		return nil
	}
	if err := d.Append(runlog.Line{Facts: &facts}); err != nil || facts.Exposure == "" {
		return err
	}
	event := c.event(runlog.Exposed)
	event.Reason = facts.Exposure
	return d.Record(event)
}

// Record is Journal.Record, and ends the run if it fails.
func (d *Dispatcher) Record(event Event) error { return d.haltOn(d.Journal.Record(event)) }

// Append is Journal.Append, and ends the run if it fails.
func (d *Dispatcher) Append(line runlog.Line) error { return d.haltOn(d.Journal.Append(line)) }

func (d *Dispatcher) haltOn(err error) error {
	if err != nil {
		d.Halt(err)
	}
	return err
}
