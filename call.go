package corral

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/loop"
	"github.com/corral/corral/internal/setup"
)

// ToolDefinition describes one of a session's tools to a model. It holds no known secret.
type ToolDefinition struct {
	ToolInfo
	// Schema is the JSON Schema of the tool's input.
	Schema json.RawMessage
}

// Tools returns the tools that the agent has now: Corral's own, the host's and those of its servers.
// A server may change its tools while the session runs.
func (s *Session) Tools() []ToolDefinition {
	mask := s.inner.Setup.Mask
	var tools []ToolDefinition
	for _, t := range s.inner.ToolsOf(s.inner.Setup.Spec.Name) {
		info := ToolInfo{Name: t.Name, Description: mask.String(t.Description), ReadOnly: t.ReadOnly, Destructive: t.Destructive, Idempotent: t.Idempotent}
		tools = append(tools, ToolDefinition{info, bytes.Clone(mask.JSON(t.Schema.JSON()))})
	}
	return tools
}

// Instructions are what a model should be told before it uses a session's tools. They hold no known secret.
type Instructions struct {
	// System is the owner's prompt, the folders that the agent may use, and what it remembers.
	System string
	// Project is the project's notes for agents, such as AGENTS.md, and the instructions of its
	// servers. Others may have written them, so Corral's own loop keeps them out of the system prompt.
	Project string
}

// Instructions returns what Corral's own loop tells its model, for a program with a model loop of its own.
func (s *Session) Instructions() Instructions {
	mask := s.inner.Setup.Mask
	told := Instructions{System: mask.String(s.inner.Instructions), Project: mask.String(s.inner.Preamble(s.inner.Setup.Spec.Name))}
	s.meter().Shown(told.System + told.Project)
	return told
}

// CallResult is how a call went. It holds no known secret, but its text comes from tools: escape it before showing it.
type CallResult struct {
	// ID is the call's, as in the events, the audit log and DiffOptions.Call.
	ID string
	// Text, Media and IsError are for the model. The Text of a denial says why, and what to do instead.
	Text    string
	Media   []Media
	IsError bool
	// Verdict is Allow or Deny, after any question. It is also Deny if the call ran and its changes were refused.
	Verdict Verdict
	// Changed are the files that the call changed, and Diff is how.
	Changed []string
	Diff    string
}

// Call makes one tool call in a session that was started with NoModel. The call takes the same path as
// a call of Corral's own model: hooks, guard, approver, audit log, undo and masking. Call reads call.Tool,
// call.Input and call.ID, and makes up an ID if that is empty. Calls may run side by side, so wait
// for one before you make another that depends on it.
//
// A denial or a tool's failure is a result with IsError, for the model. An error is for your program:
//   - The context's cause, if it ends first. A question is then withdrawn, so a late yes runs nothing.
//   - ErrWaiting, if the approver answered Later, or ErrPaused after Pause. The call is still open. To go
//     on with it, make the same call with the result's ID. It runs only if you do, even after a yes.
//   - ErrTemporary, if a tool or a hook returned it. Make the same call again, as for ErrWaiting: it keeps its Key.
//   - ErrStopped, if the user answered Stop or [Runs.Cancel] was called. Every call then fails so, until the next [Session.Typed].
//   - ErrLimit, if the run has reached one of its Limits.
func (s *Session) Call(ctx context.Context, call Call) (CallResult, error) {
	if s.direct == nil {
		return CallResult{}, needsNoModel("Call")
	}
	if call.Agent != "" && call.Agent != s.inner.Setup.Spec.Name {
		return CallResult{}, setup.Invalid(errors.New("a session with NoModel has no subagents; leave Call.Agent empty"))
	}
	got, err := s.direct.Call(ctx, call.ID, call.Tool, call.Input)
	result := CallResult{
		ID: got.Block.ID, IsError: got.Block.IsError, Changed: got.Returned.Changed, Diff: got.Returned.Diff,
		Verdict: Verdict{Decision: Decision(got.Verdict.Decision), Rule: got.Verdict.Rule, Reason: got.Verdict.Explanation()},
	}
	for _, part := range got.Block.Content {
		result.Text += part.Text
		if part.Kind == convo.Media {
			result.Media = append(result.Media, Media{Data: part.Data})
		}
	}
	return result, s.masked(err)
}

// Typed tells a session with NoModel that the user has typed a prompt. The words go into the audit log,
// and pass the typed tests of AllowedCalls. The changes that follow are one step of undo.
// Pass only the user's own words, and never text that a model or a tool could have written.
func (s *Session) Typed(words string) error {
	if s.direct == nil {
		return needsNoModel("Typed")
	}
	words, err := loop.CheckWords(s.inner.Setup.Mask, words)
	if err != nil {
		return err
	}
	return s.masked(s.direct.Typed(words))
}

func needsNoModel(method string) error {
	return setup.Invalid(errors.New(method + " needs a session that was started with SessionOptions.NoModel"))
}

// listener passes the public events on to the host. It is nil if the host wants none.
func (s *Session) listener(onEvent func(Event)) func(dispatch.Event) {
	if onEvent == nil {
		return nil
	}
	return func(from dispatch.Event) {
		if event, public := publicEvent(s.ID(), from); public {
			onEvent(event)
		}
	}
}

func (s *Session) masked(err error) error {
	if err == nil {
		return nil
	}
	return loop.Masked(s.inner.Setup.Mask, err)
}
