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

// ToolDefinition describes one of a session's tools, in the form that a model's API needs. Known secrets are
// masked.
type ToolDefinition struct {
	ToolInfo
	// Schema is the JSON Schema of the tool's input.
	Schema json.RawMessage
}

// Tools returns the agent's current tools: the built-in tools, the host's Go tools and the tools of its MCP
// servers. If you run your own model loop, call Tools before each request, because a server may change its tools
// while the session runs.
func (s *Session) Tools() []ToolDefinition {
	mask := s.inner.Setup.Mask
	var tools []ToolDefinition
	for _, t := range s.inner.ToolsOf(s.inner.Setup.Spec.Name) {
		info := ToolInfo{Name: t.Name, Description: mask.String(t.Description), ReadOnly: t.ReadOnly, Destructive: t.Destructive, Idempotent: t.Idempotent}
		tools = append(tools, ToolDefinition{info, bytes.Clone(mask.JSON(t.Schema.JSON()))})
	}
	return tools
}

// Instructions are the text that a model should get before it uses a session's tools. Known secrets are masked.
type Instructions struct {
	// System is for the system prompt. It holds the owner's prompt, the folders that the agent may use, and the
	// agent's memory.
	System string
	// Project holds the project's notes for agents, such as AGENTS.md, and the instructions of the MCP servers.
	// Third parties may have written this text, so Corral's own loop keeps it out of the system prompt.
	Project string
}

// Instructions returns the text that Corral's own loop gives its model. Use it if your program has its own model
// loop.
func (s *Session) Instructions() Instructions {
	mask := s.inner.Setup.Mask
	told := Instructions{System: mask.String(s.inner.Instructions), Project: mask.String(s.inner.Preamble(s.inner.Setup.Spec.Name))}
	s.meter().Shown(told.System + told.Project)
	return told
}

// CallResult is the outcome of [Session.Call]. Known secrets are masked, but the text comes from tools, so escape
// it before you show it.
type CallResult struct {
	// ID identifies the call in events, in the audit log and in DiffOptions.Call.
	ID string
	// Text, Media and IsError are the result to give to the model. After a denial, Text says why the call was
	// denied and what to do instead.
	Text    string
	Media   []Media
	IsError bool
	// Verdict is the final verdict, Allow or Deny, after the user has answered any question. It is also Deny if the
	// call ran and the guard then refused its file changes.
	Verdict Verdict
	// Changed lists the files that the call changed, and Diff shows the changes.
	Changed []string
	Diff    string
}

// Call runs one tool call for a program that has its own model loop. The session must have been started with
// NoModel. The call gets the same treatment as a call from Corral's own loop: hooks, guard, approver, audit log,
// undo and masking.
//
// Call reads call.Tool, call.Input and call.ID, and generates an ID if call.ID is empty. Calls may run
// concurrently, so wait for one call to return before you make another that depends on it.
//
// A denial or a tool's failure is not an error: it is a result with IsError set, which you pass to the model. An
// error is meant for your program, and is one of these:
//   - The context's cause, if the context ends first. Any open question is withdrawn, so a late approval runs
//     nothing.
//   - ErrWaiting, if the approver answered Later, or ErrPaused, after Pause. The call is still open. To resume it,
//     make the same call again with the result's ID. The tool runs only when you do so, even if the user has
//     approved it.
//   - ErrTemporary, if a tool or a hook returned it. Make the same call again, as for ErrWaiting. The call keeps
//     its Key.
//   - ErrStopped, if the user answered Stop or [Runs.Cancel] was called. Every later call fails with ErrStopped
//     too, until the next [Session.Typed].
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

// Typed reports a prompt that the user typed to a session that was started with NoModel. Call it for each new
// prompt. The words are written to the audit log, and values that appear in them pass the "typed" tests of
// AllowedCalls. The file changes that follow form one undo step.
//
// Pass only the user's own words, never text that a model or a tool could have written.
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
