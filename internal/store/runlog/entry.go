// Package runlog writes, reads and verifies a run's two logs. The transcript is the audit log: what was done, and
// who allowed it. The conversation is what the model saw, from which a run resumes. The package masks nothing, so
// callers must mask secrets first. The JSON of its types is a stored format: add fields, never rename them.
package runlog

import (
	"encoding/json"
	"strings"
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
	// Version is Corral's, and AgentHash the SHA-256 of the agent file, or of the spec as JSON.
	Version   string `json:"corral,omitempty"`
	AgentHash string `json:"agent_hash,omitempty"`
	// Managed says that the session is a runner's, so a runner may continue the run unasked.
	Managed bool `json:"managed,omitempty"`
}

// Kind says what an Entry records.
type Kind string

// The kinds of entry. This package writes the first three itself.
const (
	Started     Kind = "started"  // Agent, Header
	Resumed     Kind = "resumed"  // Header
	Lost        Kind = "lost"     // Text: stands for a line that was recorded whole but found torn
	Prompt      Kind = "prompt"   // PromptID, Text, Mode, Material, Words
	Said        Kind = "said"     // Agent, Text: by the model
	Asked       Kind = "asked"    // Agent, Call, Tool, Input, Rule, Reason, Advice, Question, Deadline, Digest
	Deferred    Kind = "deferred" // Agent, Call, Tool, Question: it was left for later
	Answered    Kind = "answered" // Call, Question, Reply, By, Text, Chosen; Reason and Cause if nobody answered
	Decided     Kind = "decided"  // Agent, Call, Tool, Input, Decision, Rule, Reason, Advice, By
	Judged      Kind = "judged"   // Agent, Call, Tool, Action, Target, Decision, Rule, Reason, By: a verdict on anything but a call
	Output      Kind = "output"   // Agent, Call, Tool, Text: shown while a command runs, and never stored
	Voided      Kind = "voided"   // Agent: what was shown of its reply does not count; never stored
	Returned    Kind = "returned" // Agent, Call, Tool, Text, IsError, Changed, Cause; Decision, Rule and Reason if its changes were denied
	ModeChanged Kind = "mode"     // Mode
	Exposed     Kind = "exposed"  // Reason
	Warned      Kind = "warned"   // Text
	Finished    Kind = "finished" // Status, Reason, Changed, Answer, Typed, Denied, Usage: since the last Started or Resumed
)

// Cause says why a question got no answer or a call no result, where that matters to a resumed run.
type Cause string

// The causes.
const (
	RunEnded  Cause = "run_ended" // the question was still waiting, or the call still running
	Temporary Cause = "temporary" // the tool failed in a way that a retry may mend, so the call is still open
	Withdrawn Cause = "withdrawn" // the question no longer applied
)

// upgrade gives an entry the cause that the first release stored only as a sentence.
func (e *Entry) upgrade() {
	if e.Kind == Answered && e.Reason == "the run ended before anybody answered" {
		e.Cause = RunEnded
	}
}

// Entry is one line of the transcript, which is the audit log. Dispatch masks every field that is not tagged
// redact:"keep".
type Entry struct {
	Kind Kind      `json:"kind" redact:"keep"`
	Time time.Time `json:"time"` // now, if zero
	// Seq is the number of the entry's line. It is set when the entry is written or read.
	Seq int64 `json:"-"`
	Header
	// Unmanaged is the opposite of Header.Managed. The sessions of earlier releases have neither.
	Unmanaged bool `json:"unmanaged,omitempty"`

	Agent    string          `json:"agent,omitempty" redact:"keep"`
	Call     string          `json:"call,omitempty"`
	Tool     string          `json:"tool,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"`
	Action   string          `json:"action,omitempty" redact:"keep"`
	Target   string          `json:"target,omitempty"`
	Decision string          `json:"decision,omitempty" redact:"keep"`
	Rule     string          `json:"rule,omitempty" redact:"keep"`
	Reason   string          `json:"reason,omitempty"`
	Advice   string          `json:"advice,omitempty"` // for the owner; earlier releases have it at the end of Reason
	Question string          `json:"question,omitempty" redact:"keep"`
	Deadline time.Time       `json:"deadline,omitzero"`
	Digest   string          `json:"digest,omitempty" redact:"keep"` // of all that an answer binds to
	Chosen   []string        `json:"chosen,omitempty"`               // Text starts with these
	Reply    string          `json:"reply,omitempty" redact:"keep"`
	Cause    Cause           `json:"cause,omitempty" redact:"keep"`
	By       string          `json:"by,omitempty"`
	Text     string          `json:"text,omitempty"`
	IsError  bool            `json:"is_error,omitempty"`
	Changed  []string        `json:"changed,omitempty"` // files, named as the agent knows them
	Mode     string          `json:"mode,omitempty" redact:"keep"`
	Status   string          `json:"status,omitempty" redact:"keep"`
	Usage    *convo.Usage    `json:"usage,omitempty"`

	// Asking counts the sessions that have asked the question so far, this one included.
	Asking int `json:"asking,omitempty"`
	// Answer is the model's last message, and Typed says that it fits the output schema. Denied
	// counts the denials since the work began.
	Answer string `json:"answer,omitempty"`
	Typed  bool   `json:"typed,omitempty"`
	Denied int    `json:"denied,omitempty"`

	PromptID string `json:"prompt_id,omitempty"`
	// Material says that a prompt's Text has more than what the user typed, which is then in Words.
	Material bool   `json:"material,omitempty"`
	Words    string `json:"words,omitempty"`
}

// Explanation returns the entry's reason and its advice together.
func (e *Entry) Explanation() string { return strings.TrimSuffix(e.Reason+" "+e.Advice, " ") }

// DeniesCall reports whether the entry says that a call, or the landing of its changes, was denied.
func (e *Entry) DeniesCall() bool { return e.Decision == "deny" && e.Kind != Judged }

// CountsAsDenial reports whether the entry adds to a run's count of denials: it denies a call, or a host, request or
// redirect. A denied landing has two entries, and is counted by its call's result.
func (e *Entry) CountsAsDenial() bool { return e.Decision == "deny" && e.Action != "landing" }

// Line is one change to the conversation.
type Line struct {
	Thread       string         `json:"thread,omitempty"`        // "" for the agent, else SUBAGENT:CALL, with the id of the Agent call
	Restart      bool           `json:"restart,omitempty"`       // forget the messages so far
	DropThinking bool           `json:"drop_thinking,omitempty"` // from the messages so far
	Withdraw     int            `json:"withdraw,omitempty"`      // forget this many of the latest messages
	Prefix       *convo.Prefix  `json:"prefix,omitempty"`
	Message      *convo.Message `json:"message,omitempty"`
	Turn                        // of a Message with calls
	Prompt       string         `json:"prompt,omitempty"` // the key of the prompt that the Message holds
	Sender       *Sender        `json:"sender,omitempty"` // of that prompt; it holds until the next one
	Result       *convo.Block   `json:"result,omitempty"` // with media, of a call whose turn is not over
	Facts        *Facts         `json:"facts,omitempty"`
	Void         bool           `json:"void,omitempty"` // the line before does not count, since a kill tore its step
}

// Facts are a change to the session's state, or to what the model has been told of it.
type Facts struct {
	fact.Fact
	Briefing
}

// Briefing is what the model was last told about settings that can change during a run.
type Briefing struct {
	Told         string `json:"told,omitempty"`
	Instructions string `json:"instructions,omitempty"` // their digest
	Date         string `json:"date,omitempty"`
}

// storedLine ties a Line to the transcript, as a model may use one call id twice.
type storedLine struct {
	After int `json:"after"` // this many lines of the transcript
	// Paired says that the line was stored in one step with the transcript's next line.
	Paired bool `json:"paired,omitempty"`
	Line
}

// Turn is what must be known about a model's reply in order to resume its calls.
type Turn struct {
	Name      string `json:"turn,omitempty"`      // random; with a call's id, it names that call for good
	Unexposed int    `json:"unexposed,omitempty"` // how many of its first calls were written before the session was exposed
}

// Sender is what the host says of where a prompt came from. The model never sees it.
type Sender struct {
	User     string            `json:"user,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
	// Trace is a W3C traceparent: the span in which the prompt was sent.
	Trace string `json:"traceparent,omitempty" redact:"keep"`
}
