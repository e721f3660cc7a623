package report

import (
	"bytes"
	"encoding/json"
	"slices"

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
	Left      int // how many of its files an undo left as they were
}

func (s *step) isCall() bool { return s.Words != "" && s.Kind != runlog.Judged }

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
			if t.questions[entry.Question] != nil { // a resumed run asks a waiting question again
				continue
			}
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
			t.call(entry).Result = entry
			delete(t.open, callKey{entry.Agent, entry.Call})
		case runlog.Judged:
			if entry.Action != "landing" { // the call's own step shows its changes, and why they were refused
				t.action(entry)
			}
		case runlog.Started, runlog.Deferred: // the page's heading, and the end of the prompt, say it all
		default:
			if entry.Kind == runlog.Prompt && entry.Text == "" && !entry.Material { // the run was only told to go on
				continue
			}
			t.exposed = t.exposed || entry.Kind == runlog.Exposed
			t.steps = append(t.steps, &step{Entry: entry, Exposed: t.exposed})
		}
	}
	for i, s := range t.steps {
		if s.Number = i + 1; s.Agent != run.Agent {
			s.Subagent = s.Agent
		}
	}
	attachChanges(t.steps, run.Changes)
	return t.steps
}

// attachChanges gives each call what it changed. The undo data knows a call only by its id, which a model or a host
// program may use again. The audit log's names then say which of that id's files belong to which call.
func attachChanges(steps []*step, review undo.Review) {
	byID := map[string][]*step{}
	for _, s := range steps {
		if s.isCall() {
			byID[s.Call] = append(byID[s.Call], s)
		}
	}
	for id, calls := range byID {
		for _, s := range calls {
			s.Changes = review.Calls[id]
			if len(calls) > 1 {
				s.Changes.Files = slices.DeleteFunc(slices.Clone(s.Changes.Files), func(file undo.File) bool {
					return !slices.Contains(s.Result.Changed, file.Name)
				})
			}
		}
	}
}

// action adds the verdict on a host, a redirect or a request.
func (t *timeline) action(entry runlog.Entry) {
	judged := step{Entry: entry, Exposed: t.exposed, Verdict: &entry}
	judged.Words = printable.Short(entry.Action+" "+entry.Target, summaryWidth)
	// A job or a server asks outside any running call, so its question opened a step that no call will complete.
	key := callKey{entry.Agent, entry.Call}
	if asking := t.open[key]; asking != nil && asking.Verdict == nil {
		judged.Questions = asking.Questions
		*asking = judged
		delete(t.open, key)
		return
	}
	t.steps = append(t.steps, &judged)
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
