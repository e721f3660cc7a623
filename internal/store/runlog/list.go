package runlog

import (
	"encoding/json"
	"errors"
	"iter"
	"strings"

	"github.com/corral/corral/runstore"
)

// maxListedPrompt bounds the prompt in a list, since a store rewrites the summary with each entry.
const maxListedPrompt = 1000

func shortened(summary Summary) Summary {
	if len(summary.Prompt) > maxListedPrompt {
		summary.Prompt = strings.ToValidUTF8(summary.Prompt[:maxListedPrompt], "") + "…"
	}
	return summary
}

func (s Store) signSummary(keys keyring, summary Summary) []byte {
	summary.Notes = nil
	data, err := json.Marshal(shortened(summary))
	if err != nil {
		return nil // a list then reads the transcript
	}
	return s.signItem(keys, summaryItem, runstore.Item{Run: summary.ID, Data: data})
}

// summarize returns the summary that the store keeps, if there is one that verifies, and otherwise
// reads the transcript.
func (s Store) summarize(run runstore.Listed) Summary {
	if run.Queued {
		return Summary{ID: run.ID, Status: Queued, Recorded: Queued, Started: run.Updated, Updated: run.Updated}
	}
	if run.Summary != nil {
		var summary Summary
		keys, err := s.loadKeys()
		if err == nil && s.checkItem(keys, summaryItem, runstore.Item{Run: run.ID, Data: run.Summary}) == nil && json.Unmarshal(run.Summary, &summary) == nil {
			if summary.Recorded = summary.Status; run.Open {
				summary.Status = Running
			}
			return summary
		}
	}
	if p := s.preview(run); p.empty || p.ofAnotherAgent(s) {
		return Summary{err: s.missing(run.ID)}
	}
	return shortened(s.Read(run.ID, func(Entry) {}))
}

// storeFault returns the error that kept a run from being read. Damage is a status, and no error.
func (s *Summary) storeFault() error {
	if errors.Is(s.err, runstore.ErrDamaged) {
		return nil
	}
	return s.err
}

// Summary returns one run as List would, or fails with ErrNoRun.
func (s Store) Summary(id string) (Summary, error) {
	queue, err := s.Queue(id) // first, as in Cancel
	if err != nil {
		return Summary{}, err
	}
	state, err := s.backend().Stat(s.context(), s.run(id))
	var summary Summary
	if err == nil || errors.Is(err, runstore.ErrDamaged) {
		summary = s.summarize(runstore.Listed{ID: id, Summary: state.Summary, Open: state.Open})
		err = summary.storeFault()
	}
	switch {
	case errors.Is(err, ErrNoRun) && len(queue) > 0:
		return s.summarize(runstore.Listed{ID: id, Queued: true}), nil
	case errors.Is(err, ErrNoRun):
		err = s.missing(id)
	}
	return summary, err
}

// Listed is a run and its place in a list.
type Listed struct {
	Summary
	Position runstore.Position
}

// List yields the agent's runs that match a query, the last used first.
func (s Store) List(query runstore.Query) iter.Seq2[Listed, error] {
	status := query.Status
	if status == Damaged || status == Unverified { // no store knows these
		query.Status = ""
	}
	return func(yield func(Listed, error) bool) {
		for run, err := range s.backend().List(s.context(), s.owner(), query) {
			listed := Listed{Position: runstore.Position{Time: run.Updated, Run: run.ID}}
			if err == nil {
				listed.Summary = s.summarize(run)
				err = listed.storeFault()
			}
			if errors.Is(err, ErrNoRun) || (err == nil && status != "" && listed.Status != status) {
				continue // it was deleted just now, or the store does not filter
			}
			if !yield(listed, err) || err != nil {
				return
			}
		}
	}
}

// Active yields the agent's runs, of every tenant, that may have work left.
func (s Store) Active() iter.Seq2[runstore.Run, error] {
	return s.backend().Active(s.context(), s.Agent)
}
