// Package corraltest provides a scripted model and other helpers for testing agents. The model does exactly what
// its script says and needs no API key and no network, while the tools and safeguards are the real ones. So a test
// can script a model that follows a prompt injection, and check that the safeguards stop it.
package corraltest

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

// Turn is one scripted reply of the model. Create turns with [Say], [Call], [Delegate], [Together] and [Fail].
type Turn struct{ turn scripted.Turn }

// Say returns a turn in which the model writes text. Unless it is combined with a call, the turn ends the model's
// answer to a prompt.
func Say(text string) Turn { return Turn{scripted.Say(text)} }

// Call returns a turn in which the model calls a tool. The input is a map, a struct or a json.RawMessage, or nil
// for no input. Call panics if the input cannot be encoded as JSON.
func Call(tool string, input any) Turn { return Turn{scripted.Use(tool, encode(input))} }

// Delegate returns a turn in which the model gives a task to a subagent. The subagent then plays the given turns.
// The model tells subagents apart by their tasks, so give each subagent a different task.
func Delegate(subagent, task string, turns ...Turn) Turn {
	input := map[string]string{"subagent_type": subagent, "description": "A scripted task", "prompt": task}
	return Turn{scripted.Use("Agent", encode(input), unwrap(turns)...)}
}

// Together combines the text and the calls of several turns into one turn. Use it to test parallel tool calls.
func Together(turns ...Turn) Turn { return Turn{scripted.Together(unwrap(turns)...)} }

// Fail returns a turn that answers one request with an HTTP error status. It cannot be passed to Together.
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

// Model is a fake model that plays a script. Like the real API, it answers a malformed request with status 400. Any
// number of sessions may use one Model at once, and each session gets the whole script.
type Model struct{ model *scripted.Model }

// NewModel returns a model that plays the turns in order, and after that says "All done."
func NewModel(turns ...Turn) *Model { return wrap(scripted.New(unwrap(turns)...)) }

// NewSharedModel is like NewModel, for tests in which a run moves between processes. Models with the same name
// continue from each other's turns, whereas a model from NewModel would start its script again. The name may
// contain letters and digits.
func NewSharedModel(name string, turns ...Turn) *Model {
	return wrap(scripted.Named(name, unwrap(turns)...))
}

func wrap(model *scripted.Model) *Model {
	model.ForgetRepeats = true // or a long script would cost the square of its length
	return &Model{model}
}

// Endpoint returns an in-memory endpoint for the model, to set as Options.Endpoint. It works with the api engine.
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

// Result is the result of one tool call, as the model received it.
type Result struct {
	Tool    string
	Text    string // an image is "<image>", and a PDF "<document>"
	IsError bool   // the call was denied, or failed
}

// Results returns the tool results that the model received, in the order of the script. The results of a subagent's
// calls follow the result of the Delegate turn that started the subagent.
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

// Received returns all the text that the model was sent: prompts, tool definitions, calls and results. Search it
// to check that a secret never reached the model. It leaves out most of what a request only repeats.
func (m *Model) Received() string { return m.model.Text() }
