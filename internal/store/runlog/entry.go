// Package runlog keeps the folder of a run: a transcript of what was done and allowed, and
// the conversation to resume from. It stores what it is given, which must be masked already.
// The JSON of its types is a stored format: add fields, never rename them.
package runlog

import (
	"encoding/json"
	"time"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard/fact"
)

// version is that of every file that this package writes.
const version = 1

// Header is what a run starts with.
type Header struct {
	Project string `json:"project,omitempty"`
	Model   string `json:"model,omitempty"`
	Engine  string `json:"engine,omitempty"`
}

// Kind says what an Entry records.
type Kind string

// The kinds of entry. This package writes the first three itself.
const (
	Started     Kind = "started"  // Agent, Header
	Resumed     Kind = "resumed"  // nothing more
	Lost        Kind = "lost"     // Text: stands for a line that was recorded whole but found torn
	Prompt      Kind = "prompt"   // Text, Mode
	Said        Kind = "said"     // Agent, Text: by the model
	Asked       Kind = "asked"    // Agent, Call, Tool, Input, Rule, Reason, Question
	Answered    Kind = "answered" // Call, Question, Reply, By, Text; Reason and Cause if nobody answered
	Decided     Kind = "decided"  // Agent, Call, Tool, Input, Decision, Rule, Reason, By
	Output      Kind = "output"   // Agent, Call, Tool, Text: shown while a command runs, and never stored
	Returned    Kind = "returned" // Agent, Call, Tool, Text, IsError, Changed
	ModeChanged Kind = "mode"     // Mode
	Exposed     Kind = "exposed"  // Reason
	Warned      Kind = "warned"   // Text
	Finished    Kind = "finished" // Status, Reason, Usage: since the last Started or Resumed
)

// Cause says why a question got no answer, where that matters to a resumed run.
type Cause string

// RunEnded is the cause when the question was still waiting at the end of its run.
const RunEnded Cause = "run_ended"

// upgrade gives an entry the cause that the first release stored only as a sentence.
func (e *Entry) upgrade() {
	if e.Kind == Answered && e.Reason == "the run ended before anybody answered" {
		e.Cause = RunEnded
	}
}

// Entry is one line of the transcript. Dispatch masks each field but those that are tagged.
type Entry struct {
	Kind Kind      `json:"kind" redact:"keep"`
	Time time.Time `json:"time"` // now, if zero
	Header

	Agent    string          `json:"agent,omitempty" redact:"keep"`
	Call     string          `json:"call,omitempty"`
	Tool     string          `json:"tool,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"`
	Decision string          `json:"decision,omitempty" redact:"keep"`
	Rule     string          `json:"rule,omitempty" redact:"keep"`
	Reason   string          `json:"reason,omitempty"`
	Question string          `json:"question,omitempty" redact:"keep"`
	Reply    string          `json:"reply,omitempty" redact:"keep"`
	Cause    Cause           `json:"cause,omitempty" redact:"keep"`
	By       string          `json:"by,omitempty"`
	Text     string          `json:"text,omitempty"`
	IsError  bool            `json:"is_error,omitempty"`
	Changed  []string        `json:"changed,omitempty"` // files, named as the agent knows them
	Mode     string          `json:"mode,omitempty" redact:"keep"`
	Status   string          `json:"status,omitempty" redact:"keep"`
	Usage    *convo.Usage    `json:"usage,omitempty"`
}

// Line is one change to the conversation.
type Line struct {
	Thread       string         `json:"thread,omitempty"`        // "" for the agent, else SUBAGENT:CALL, with the id of the Agent call
	Restart      bool           `json:"restart,omitempty"`       // forget the messages so far
	DropThinking bool           `json:"drop_thinking,omitempty"` // from the messages so far
	Withdraw     int            `json:"withdraw,omitempty"`      // forget this many of the latest messages
	Prefix       *convo.Prefix  `json:"prefix,omitempty"`
	Message      *convo.Message `json:"message,omitempty"`
	Facts        *Facts         `json:"facts,omitempty"`
}

// Facts are a change to the session's state, or to what the model has been told of it.
type Facts struct {
	fact.Fact
	Briefing
}

// Briefing is what the model last heard of things that can change.
type Briefing struct {
	Told         string `json:"told,omitempty"`
	Instructions string `json:"instructions,omitempty"` // their digest
}

// storedLine ties a Line to the transcript, as a model may use one call id twice.
type storedLine struct {
	After int `json:"after"` // this many lines of the transcript
	Line
}
