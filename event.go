package corral

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/store/runlog"
)

// EventType says what kind of event an [Event] is, and so which of its fields are set.
type EventType string

// The event types, each with the fields that it sets. Later versions may add types, so ignore any that you do not
// know.
const (
	RunStarted        EventType = "run_started"        // Dir
	Text              EventType = "text"               // Agent, Text: the next streamed piece of the model's message
	TextVoided        EventType = "text_voided"        // Agent: discard the Text of the message in progress, because the request is being retried
	Prompted          EventType = "prompted"           // ID, Text, Words, By: the model has received a prompt from Steer or Post
	ApprovalRequested EventType = "approval_requested" // ID, Call, Agent, Tool, Input, Rule, Reason, Options
	ApprovalAnswered  EventType = "approval_answered"  // ID, Call, Agent, Tool, Reply, By, Text, Reason: only from History
	ToolDecision      EventType = "tool_decision"      // Call, Agent, Tool, Input, Decision, Rule, Reason
	ActionDecision    EventType = "action_decision"    // Call, Agent, Tool, Action, Target, Decision, Rule, Reason: the verdict on something that a running call attempts
	ToolOutput        EventType = "tool_output"        // Call, Agent, Tool, Text: the next piece of a running command's output
	ToolResult        EventType = "tool_result"        // Call, Agent, Tool, IsError, Text, Changed, Diff; Decision, Rule and Reason if its changes were denied
	Warning           EventType = "warning"            // Text
	RunFinished       EventType = "run_finished"       // Status, Usage, Denied, Changed, Answer, Output, Reason
)

// Event is one thing that happened in a run. [Session.Send] yields events as they happen, and [Runs.History]
// returns the stored ones. Known secrets are masked, but an event's text comes from models and tools, so escape it
// before you write it to a terminal or a web page.
type Event struct {
	Type EventType `json:"type"`
	Run  string    `json:"run"`
	Time time.Time `json:"time,omitzero"`
	Dir  string    `json:"dir,omitempty"`
	// Seq is the event's position in the run, for Runs.HistoryAfter. It always increases, but has gaps. Seq is 0
	// for an event that is not stored in this form, such as a streamed piece of Text.
	Seq int64 `json:"seq,omitempty"`

	ID       string          `json:"id,omitempty"`    // of the question, or the prompt
	Call     string          `json:"call,omitempty"`  // the model's id for the call
	Agent    string          `json:"agent,omitempty"` // the agent's name, or a subagent's
	Tool     string          `json:"tool,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"`
	Action   string          `json:"action,omitempty"`   // "landing", "host", "redirect", "request" or "push"; later versions may add kinds
	Target   string          `json:"target,omitempty"`   // the action's files, host or URL
	Decision Decision        `json:"decision,omitempty"` // Allow or Deny, after any question
	Rule     string          `json:"rule,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Advice   string          `json:"advice,omitempty"` // for the agent's owner; see Question.Advice
	Options  []string        `json:"options,omitempty"`
	Reply    Reply           `json:"reply,omitempty"`
	By       string          `json:"by,omitempty"`    // who answered, or sent the prompt
	Words    string          `json:"words,omitempty"` // the part of a prompt's Text that the user typed

	IsError bool   `json:"is_error,omitempty"`
	Text    string `json:"text,omitempty"`
	Diff    string `json:"diff,omitempty"` // what a call changed, as a unified diff
	// Changed are the files that a call, or the whole prompt, changed. See Diff.Paths.
	Changed []string `json:"changed,omitempty"`

	Status Status `json:"status,omitempty"`
	Usage  *Usage `json:"usage,omitempty"`  // totals since the session started
	Denied int    `json:"denied,omitempty"` // the number of denied calls and actions since this Send began
	Answer string `json:"answer,omitempty"` // the model's last message
	// Output is the answer as JSON, after it has been validated against SessionOptions.OutputSchema.
	Output json.RawMessage `json:"output,omitempty"`
}

// publicEvent converts an internal event. It reports false for events that only go to the audit log.
func publicEvent(run string, from dispatch.Event) (event Event, public bool) {
	event = Event{
		Run: run, Seq: from.Seq, Time: from.Time, By: from.By, ID: from.Question, Call: from.Call, Agent: from.Agent, Tool: from.Tool, Input: bytes.Clone(from.Input),
		Action: from.Action, Target: from.Target, Decision: Decision(from.Decision), Rule: from.Rule, Reason: from.Reason, Advice: from.Advice,
		Options: from.Options, IsError: from.IsError, Text: from.Text, Diff: from.Diff, Changed: slices.Clone(from.Changed),
	}
	switch from.Kind {
	case runlog.Started:
		event.Type = RunStarted
	case runlog.Finished:
		event.Type, event.Status, event.Usage = RunFinished, Status(from.Status), from.Usage
		event.Answer, event.Denied = from.Answer, from.Denied
		if from.Typed {
			event.Output = json.RawMessage(from.Answer)
		}
	case runlog.Prompt:
		event.Type, event.ID, event.Words = Prompted, from.PromptID, from.Text
		if from.Material {
			event.Words = from.Words
		}
	case runlog.Said:
		event.Type = Text
	case runlog.Voided:
		event.Type = TextVoided
	case runlog.Answered:
		event.Type = ApprovalAnswered
		if from.Reply != "no" {
			event.Reply = Reply(from.Reply)
		}
	case runlog.Asked:
		event.Type = ApprovalRequested
	case runlog.Decided:
		event.Type = ToolDecision
	case runlog.Judged:
		event.Type = ActionDecision
	case runlog.Output:
		event.Type = ToolOutput
	case runlog.Returned:
		event.Type = ToolResult
	case runlog.Warned:
		event.Type = Warning
	}
	return event, event.Type != ""
}

// MarshalJSON omits empty fields, except those that an event of this type always has.
func (e Event) MarshalJSON() ([]byte, error) {
	type fields Event
	whole := struct {
		fields
		Rule    *string `json:"rule,omitempty"`
		Reason  *string `json:"reason,omitempty"`
		IsError *bool   `json:"is_error,omitempty"`
		Denied  *int    `json:"denied,omitempty"`
	}{fields: fields(e)}
	if e.Type == ToolDecision || e.Type == ApprovalRequested || e.Rule != "" {
		whole.Rule = &e.Rule
	}
	if whole.Rule != nil || e.Reason != "" {
		whole.Reason = &e.Reason
	}
	if e.Type == ToolResult {
		whole.IsError = &e.IsError
	}
	if e.Type == RunFinished {
		whole.Denied = &e.Denied
	}
	return json.Marshal(whole)
}
