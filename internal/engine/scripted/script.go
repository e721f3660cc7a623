// Package scripted is a Messages API that plays a script instead of thinking. It
// refuses what the real API would refuse, and remembers what it was sent.
package scripted

import (
	"encoding/json"
	"net/http"

	"github.com/corral/corral/internal/engine/convo"
)

// Final is what the model says once its script has ended.
const Final = "All done."

// Turn is one reply of the model. Every conversation plays the whole script, except
// that a turn which goes wrong (it has a fault, or is empty) happens once per Model.
type Turn struct {
	Text  string
	Calls []Call

	Note   string       // the text of the turn's thinking block
	Usage  *convo.Usage // by default, estimated from the size of the request
	Before func()       // runs when the request for this turn has arrived

	// The faults.
	Status  int         // answer with this HTTP status
	Message string      // the message of that error, or of StreamError
	Code    string      // its error code
	Header  http.Header // its headers; by default Retry-After: 0
	// Stop is another stop reason. With max_tokens or model_context_window_exceeded,
	// the input of the last call ends half way.
	Stop        string
	StreamError string // send the content, then an error event of this type
	Cut         bool   // send the content, then end the stream early
	Stall       bool   // send the content, then nothing until the client leaves
}

// Call is one tool call.
type Call struct {
	ID    string // by default, one that no other Model uses
	Name  string
	Input string // JSON, sent as it is; "" is {}
	// Turns is the script of the subagent that an Agent call starts. Its conversation
	// is known by the call's prompt, so different scripts need different prompts.
	Turns []Turn
}

// Hit is a page that a web search finds.
type Hit struct{ Title, URL string }

// Say is a turn of text.
func Say(text string) Turn { return Turn{Text: text} }

// Use is a turn with one call. For an Agent call, turns is the subagent's script.
func Use(name, input string, turns ...Turn) Turn {
	return Turn{Calls: []Call{{Name: name, Input: input, Turns: turns}}}
}

// Together is one turn with the text and calls of several.
func Together(turns ...Turn) Turn {
	var all Turn
	for _, turn := range turns {
		all.Text += turn.Text
		all.Calls = append(all.Calls, turn.Calls...)
	}
	return all
}

// Fail is a request that gets an HTTP error.
func Fail(status int) Turn { return Turn{Status: status} }

// TooLong is a request that is refused for not fitting the context.
func TooLong() Turn { return Turn{Status: http.StatusBadRequest, Message: tooLong} }

// broken reports whether the client never gets a whole message.
func (t Turn) broken() bool { return t.Status != 0 || t.StreamError != "" || t.Cut || t.Stall }

// once reports whether the turn may leave no trace in the conversation.
func (t Turn) once() bool { return t.broken() || t.Stop != "" || t.Text == "" && len(t.Calls) == 0 }

// task returns the prompt of an Agent call.
func (c Call) task() string {
	var input struct{ Prompt string }
	if c.Name != agentTool || json.Unmarshal([]byte(c.Input), &input) != nil {
		return ""
	}
	return input.Prompt
}
