package dispatch

import (
	"errors"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
)

// Prompted notes a prompt. Material is whatever came with the user's words that the user did not write.
func (m *Meter) Prompted(words string, material bool) error {
	return m.expose(Event{Entry: runlog.Entry{Kind: runlog.Exposed}}, func(state *guard.State) fact.Fact {
		return guard.AfterPrompt(state, words, material)
	})
}

// Expose marks the session as having received untrusted content from this source.
func (m *Meter) Expose(source string) error {
	return m.expose(Event{Entry: runlog.Entry{Kind: runlog.Exposed}}, func(*guard.State) fact.Fact { return fact.Fact{Exposure: source} })
}

// Imported notes the files that the project's instructions bring in.
func (d *Dispatcher) Imported(files []string) error {
	if len(files) == 0 {
		return nil
	}
	mark, err := d.Record.findMark(d.Marks, files)
	if err != nil {
		return err
	}
	got := guard.Received{From: files, Mark: mark}
	return d.Meter.expose(Event{Entry: runlog.Entry{Kind: runlog.Exposed}}, func(state *guard.State) fact.Fact {
		return guard.AfterImports(d.Policy, state, got)
	})
}

// received records what a result brought into the session, so that a resumed session knows it too.
func (d *Dispatcher) received(c *call, given *tool.Call, result tool.Result, failed bool) error {
	got := guard.Received{
		Failed: failed, NothingFound: result.NothingFound,
		From: given.Files.Cited(), Links: result.Links, Text: result.Text, Structured: result.Structured,
	}
	var err error
	if (!given.Exposed || d.Policy.Sees(c.Tool)) && (len(got.From) > 0 || c.Tool.Shell) {
		got.Mark, err = d.Record.findMark(d.Marks, got.From)
	}
	noted := d.Meter.expose(c.event(runlog.Exposed), func(state *guard.State) fact.Fact {
		return guard.AfterResult(d.Policy, state, &c.Call, got)
	})
	return errors.Join(err, noted, d.Record.markWritten(c, d.Meter))
}

// connected notes that a call's command, or a job that the call left behind, is allowed to connect to a host.
func (m *Meter) connected(c *call, address string) error {
	return m.expose(c.event(runlog.Exposed), func(state *guard.State) fact.Fact { return guard.AfterConnection(state, address) })
}

// expose applies a fact, and records the event if that fact exposes the session.
func (m *Meter) expose(event Event, decide func(*guard.State) fact.Fact) error {
	noted, err := m.change(func(state *guard.State) (fact.Fact, error) { return decide(state), nil })
	if err != nil || noted.Exposure == "" {
		return err
	}
	event.Reason = noted.Exposure
	return m.journal.Record(event)
}
