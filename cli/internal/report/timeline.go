package report

import (
	"bytes"
	"encoding/json"

	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/internal/text/printable"
)

// step is one item of the timeline: a call with all that the audit log says of it, or any other entry.
type step struct {
	runlog.Entry // the first
	Number       int
	Exposed      bool   // the session was, by then
	Subagent     string // "" for the main agent

	Words     string // the call, host or request, in one line
	Input     string
	Questions []*question
	Verdict   *runlog.Entry // nil if the run ended first
	Result    runlog.Entry  // zero likewise
	Changes   undo.CallReview
}

type question struct {
	Asked  runlog.Entry
	Answer *runlog.Entry
}

type callKey struct{ agent, id string }

type timeline struct {
	steps     []*step
	open      map[callKey]*step // calls that have no result yet
	questions map[string]*question
	exposed   bool
}

func stepsOf(run Run) []*step {
	t := timeline{open: map[callKey]*step{}, questions: map[string]*question{}}
	for _, entry := range run.Entries {
		switch entry.Kind {
		case runlog.Asked:
			t.questions[entry.Question] = &question{Asked: entry}
			call := t.call(entry)
			call.Questions = append(call.Questions, t.questions[entry.Question])
		case runlog.Answered:
			if asked := t.questions[entry.Question]; asked != nil {
				asked.Answer = &entry
			}
		case runlog.Decided:
			t.call(entry).Verdict = &entry
		case runlog.Returned:
			call := t.call(entry)
			call.Result = entry
			call.Changes = run.Changes.Calls[entry.Call]
			delete(t.open, callKey{entry.Agent, entry.Call})
		case runlog.Judged:
			if entry.Action != "landing" { // the call's own step shows its changes, and why they were refused
				words := printable.Short(entry.Action+" "+entry.Target, summaryWidth)
				t.steps = append(t.steps, &step{Entry: entry, Exposed: t.exposed, Words: words, Verdict: &entry})
			}
		case runlog.Started: // the page's heading says it all
		default:
			t.exposed = t.exposed || entry.Kind == runlog.Exposed
			t.steps = append(t.steps, &step{Entry: entry, Exposed: t.exposed})
		}
	}
	for i, s := range t.steps {
		if s.Number = i + 1; s.Agent != run.Agent {
			s.Subagent = s.Agent
		}
	}
	return t.steps
}

// call returns the step of an entry's call, and adds one if the call is new.
func (t *timeline) call(entry runlog.Entry) *step {
	key := callKey{entry.Agent, entry.Call}
	if t.open[key] == nil {
		var input bytes.Buffer
		if json.Indent(&input, entry.Input, "", "  ") != nil {
			input.Write(entry.Input)
		}
		t.open[key] = &step{Entry: entry, Exposed: t.exposed, Words: tui.CallInWords(entry.Tool, entry.Input), Input: input.String()}
		t.steps = append(t.steps, t.open[key])
	}
	return t.open[key]
}
