// Package runlog keeps the folder of a run: a transcript of what was done and allowed, and
// the conversation to resume from. It stores what it is given, which must be masked already.
// The JSON of its types is a stored format: add fields, never rename them.
package runlog

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/corral/corral/internal/engine/convo"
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
	Answered    Kind = "answered" // Call, Question, Reply, By, Text; Reason if nobody answered
	Decided     Kind = "decided"  // Agent, Call, Tool, Input, Decision, Rule, Reason, By
	Returned    Kind = "returned" // Agent, Call, Tool, Text, IsError, Changed
	ModeChanged Kind = "mode"     // Mode
	Exposed     Kind = "exposed"  // Reason
	Warned      Kind = "warned"   // Text
	Finished    Kind = "finished" // Status, Reason, Usage: since the last Started or Resumed
)

// Entry is one line of the transcript.
type Entry struct {
	Kind Kind      `json:"kind"`
	Time time.Time `json:"time"` // now, if zero
	Header

	Agent    string          `json:"agent,omitempty"`
	Call     string          `json:"call,omitempty"`
	Tool     string          `json:"tool,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"`
	Decision string          `json:"decision,omitempty"`
	Rule     string          `json:"rule,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Question string          `json:"question,omitempty"`
	Reply    string          `json:"reply,omitempty"`
	By       string          `json:"by,omitempty"`
	Text     string          `json:"text,omitempty"`
	IsError  bool            `json:"is_error,omitempty"`
	Changed  []string        `json:"changed,omitempty"` // files, named as the agent knows them
	Mode     string          `json:"mode,omitempty"`
	Status   string          `json:"status,omitempty"`
	Usage    *convo.Usage    `json:"usage,omitempty"`
}

// Line is one change to the conversation.
type Line struct {
	Thread       string         `json:"thread,omitempty"`        // "" for the agent, else SUBAGENT:CALL, with the id of the Agent call
	Restart      bool           `json:"restart,omitempty"`       // forget the messages so far
	DropThinking bool           `json:"drop_thinking,omitempty"` // from the messages so far
	Prefix       *convo.Prefix  `json:"prefix,omitempty"`
	Message      *convo.Message `json:"message,omitempty"`
	Facts        *Facts         `json:"facts,omitempty"`
}

// Facts are the state of a session. Over lines, a string that is set replaces and lists add up.
type Facts struct {
	Mode         string   `json:"mode,omitempty"`
	DeclaredMode string   `json:"declared_mode,omitempty"`
	Told         string   `json:"told,omitempty"` // the mode that the model last heard of
	Instructions string   `json:"instructions,omitempty"`
	Exposure     string   `json:"exposure,omitempty"`
	Words        []string `json:"words,omitempty"`
	Links        []string `json:"links,omitempty"`
}

func (f *Facts) add(later *Facts) {
	f.Mode = cmp.Or(later.Mode, f.Mode)
	f.DeclaredMode = cmp.Or(later.DeclaredMode, f.DeclaredMode)
	f.Told = cmp.Or(later.Told, f.Told)
	f.Instructions = cmp.Or(later.Instructions, f.Instructions)
	f.Exposure = cmp.Or(later.Exposure, f.Exposure)
	f.Words = append(f.Words, later.Words...)
	f.Links = append(f.Links, later.Links...)
}

// storedLine ties a Line to the transcript, as a model may use one call id twice.
type storedLine struct {
	After int `json:"after"` // this many lines of the transcript
	Line
}
