// Package corraltest has a scripted model for testing agents. The model does exactly
// what its script says, with no key and no network, while the tools and safeguards are
// the real ones. So a test can play a model that has been misled, and see what it gets.
package corraltest

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

// Turn is one reply of the model.
type Turn struct{ turn scripted.Turn }

// Say is a turn of text. On its own, it ends the model's answer to a prompt.
func Say(text string) Turn { return Turn{scripted.Say(text)} }

// Call is a turn that calls a tool. The input is a map, a struct or a json.RawMessage,
// or nil for none. Call panics if it cannot be encoded as JSON.
func Call(tool string, input any) Turn { return Turn{scripted.Use(tool, encode(input))} }

// Delegate is a turn that gives a subagent a task, for which it plays its own turns.
// The model tells subagents apart by their tasks, so give each a different one.
func Delegate(subagent, task string, turns ...Turn) Turn {
	input := map[string]string{"subagent_type": subagent, "description": "A scripted task", "prompt": task}
	return Turn{scripted.Use("Agent", encode(input), unwrap(turns)...)}
}

// Together is one turn with the text and the calls of several.
func Together(turns ...Turn) Turn { return Turn{scripted.Together(unwrap(turns)...)} }

// Fail answers one request with an HTTP error status. It cannot be part of Together.
func Fail(status int) Turn { return Turn{scripted.Fail(status)} }

func encode(input any) string {
	if input == nil {
		return "{}"
	}
	data, err := json.Marshal(input)
	if err != nil {
		panic(fmt.Sprintf("corraltest: the input of a call is not JSON: %v", err))
	}
	return string(data)
}

func unwrap(turns []Turn) []scripted.Turn {
	script := make([]scripted.Turn, len(turns))
	for i, turn := range turns {
		script[i] = turn.turn
	}
	return script
}

// Model plays a script, and answers 400 to a request that the real API would refuse.
// Any number of sessions may use it at once, and each gets the whole script.
type Model struct{ model *scripted.Model }

// NewModel returns a model that plays the turns in order, and after that says "All done."
func NewModel(turns ...Turn) *Model { return wrap(scripted.New(unwrap(turns)...)) }

// NewSharedModel is NewModel for runs that move between processes. Models with the same name, of
// letters and digits, go on from each other's turns, where one from NewModel starts its script afresh.
func NewSharedModel(name string, turns ...Turn) *Model {
	return wrap(scripted.Named(name, unwrap(turns)...))
}

func wrap(model *scripted.Model) *Model {
	model.ForgetBodies = true // no method here shows them
	return &Model{model}
}

// Endpoint reaches the model in memory, from the api engine.
func (m *Model) Endpoint() corral.Endpoint {
	return corral.Endpoint{URL: scripted.URL, Client: m.model.Client()}
}

// Listen serves the model on a loopback port until the test ends, for the claude-code
// engine or another process. The endpoint has a dummy key.
func (m *Model) Listen(t testing.TB) corral.Endpoint {
	t.Helper()
	url, stop, err := m.model.Listen()
	if err != nil {
		t.Fatalf("corraltest: %v", err)
	}
	t.Cleanup(stop)
	return corral.Endpoint{URL: url, Key: "corraltest-dummy-key"}
}

// Result is what the model was told of one call.
type Result struct {
	Tool    string
	Text    string // an image is "<image>", and a PDF "<document>"
	IsError bool   // the call was denied, or failed
}

// Results returns the results that the model received, in the order of the script.
// Those of a subagent's calls follow that of its Delegate.
func (m *Model) Results() []Result {
	var results []Result
	for _, result := range m.model.Results() {
		results = append(results, Result{Tool: result.Tool, Text: result.Text, IsError: result.IsError})
	}
	return results
}

// Tools returns the names of the tools offered in the first request, which is the main agent's.
func (m *Model) Tools() []string {
	if requests := m.model.Requests(); len(requests) > 0 {
		return requests[0].ToolNames()
	}
	return nil
}

// Received returns all the text of every request: prompts, tools, calls and results.
// Search it for what the model must never see.
func (m *Model) Received() string { return m.model.Text() }
