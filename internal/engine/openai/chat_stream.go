package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
)

// chunk is any event of a stream.
type chunk struct {
	Choices []struct {
		Delta  delta
		Finish string `json:"finish_reason"`
		Native string `json:"native_finish_reason"` // the provider's own reason, from a gateway
	}
	Usage *tokens
	Error json.RawMessage
}

type delta struct {
	Content          deltaText
	Refusal          string
	Reasoning        string
	ReasoningContent string                       `json:"reasoning_content"`
	Details          []map[string]json.RawMessage `json:"reasoning_details"`
	Calls            []callDelta                  `json:"tool_calls"`
}

// size returns the bytes that the model wrote for this piece.
func (d *delta) size() int {
	size := len(d.Content) + len(d.Refusal) + max(len(d.Reasoning), len(d.ReasoningContent))
	for _, call := range d.Calls {
		size += len(call.Function.Arguments)
	}
	return size
}

// deltaText is a piece of the reply's text. Mistral sends a list of parts, in which reasoning has a type of its own.
type deltaText string

func (t *deltaText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		if part.Type == "text" {
			*t += deltaText(part.Text)
		}
	}
	return err
}

type callDelta struct {
	Index    int
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage // a piece of JSON in a string; from some servers, the object itself
	}
	Extra json.RawMessage `json:"extra_content"`
}

// chatReader gathers the chunks of one attempt.
type chatReader struct {
	text, refusal               strings.Builder
	reasoning, reasoningContent strings.Builder
	details                     []*detail
	calls                       []*call
	finish, native              string
}

type call struct {
	callDelta
	arguments strings.Builder
}

func (*chat) Read(events *wire.Events, answer *wire.Answer) error {
	var r chatReader
	for events.Next() {
		if string(events.Data) == "[DONE]" {
			return r.fill(answer)
		}
		var c chunk
		err := json.Unmarshal(events.Data, &c)
		if c.Usage != nil {
			c.Usage.addTo(answer)
		}
		if isSet(c.Error) || string(events.Name) == "error" {
			return wire.ParseFault(0, events.Data)
		}
		if err != nil {
			return fmt.Errorf("a malformed event: %w", err)
		}
		for _, choice := range c.Choices {
			r.add(&choice.Delta)
			r.finish, r.native = cmp.Or(choice.Finish, r.finish), cmp.Or(choice.Native, r.native)
			answer.Streamed += choice.Delta.size()
			answer.Show(0, string(choice.Delta.Content))
		}
	}
	if r.finish != "" { // not every server sends [DONE]
		return r.fill(answer)
	}
	return events.Unfinished()
}

func (r *chatReader) add(d *delta) {
	r.text.WriteString(string(d.Content))
	r.refusal.WriteString(d.Refusal)
	r.reasoning.WriteString(d.Reasoning)
	r.reasoningContent.WriteString(d.ReasoningContent)
	for _, piece := range d.Details {
		r.details = addDetail(r.details, piece)
	}
	for _, piece := range d.Calls {
		c := r.callOf(piece)
		c.ID, c.Function.Name = cmp.Or(c.ID, piece.ID), cmp.Or(c.Function.Name, piece.Function.Name)
		if isSet(piece.Extra) {
			c.Extra = piece.Extra
		}
		var text string
		if json.Unmarshal(piece.Function.Arguments, &text) != nil {
			text = string(piece.Function.Arguments)
		}
		c.arguments.WriteString(text)
	}
}

// callOf returns the call that a piece belongs to. Gemini and Ollama give parallel calls one index,
// so a piece that names a tool also begins a call, unless it repeats the id of one.
func (r *chatReader) callOf(piece callDelta) *call {
	for _, c := range slices.Backward(r.calls) {
		if c.Index != piece.Index {
			continue
		}
		namesAnother := piece.Function.Name != "" && c.Function.Name != ""
		sameID := piece.ID != "" && piece.ID == c.ID
		if !namesAnother || sameID || (piece.ID == "" && !json.Valid([]byte(c.arguments.String()))) {
			return c
		}
		break
	}
	r.calls = append(r.calls, &call{callDelta: callDelta{Index: piece.Index}})
	return r.calls[len(r.calls)-1]
}

// ending reads the finish reason. Only a reason that is known to mean success counts as success.
func (r *chatReader) ending() (stop engine.Stop, detail string, err error) {
	if r.refusal.Len() > 0 {
		return engine.Refused, r.refusal.String(), nil
	}
	stop, detail, err = r.endingFor(r.finish)
	if stop == engine.Done && err == nil && len(r.calls) == 0 {
		// A gateway turns some of its provider's failures into "stop". The provider's words for success are too many to list.
		if native, detail, _ := r.endingFor(r.native); native != engine.Done {
			return native, detail, nil
		}
	}
	return stop, detail, err
}

func (r *chatReader) endingFor(finish string) (stop engine.Stop, detail string, err error) {
	// Gemini adds its own reason after a colon.
	switch reason, _, _ := strings.Cut(strings.ToLower(finish), ":"); reason {
	case "stop", "end_turn", "stop_sequence", "eos", "eos_token", "": // some servers send only [DONE]
		return engine.Done, "", nil
	case "tool_calls", "function_call", "tool_use":
		if len(r.calls) == 0 {
			return engine.BadCall, wire.MissingCall, nil
		}
		return engine.Done, "", nil
	case "length", "max_tokens", "max_output_tokens":
		return engine.CutOff, "", nil
	case "content_filter", "refusal", "safety", "recitation", "prohibited_content", "blocklist", "spii", "sensitive":
		return engine.Refused, fmt.Sprintf("%s (%s)", filtered, finish), nil
	case "function_call_filter", "malformed_function_call", "unexpected_tool_call":
		return engine.BadCall, finish, nil
	case "model_length", "model_context_window_exceeded":
		return 0, "", engine.ErrContextFull
	case "error", "insufficient_system_resource":
		return 0, "", errors.New("the provider gave up on it")
	}
	return 0, "", wire.UnknownEnd(finish)
}

func (r *chatReader) fill(answer *wire.Answer) (err error) {
	if answer.Stop, answer.Detail, err = r.ending(); err != nil {
		return err
	}
	if thought := r.thought(); thought != nil {
		answer.Blocks = append(answer.Blocks, convo.Block{Kind: convo.Thinking, Input: thought})
	}
	answer.Blocks = append(answer.Blocks, textBlock(r.text.String()))
	for _, c := range r.calls {
		answer.Blocks = append(answer.Blocks, convo.Block{
			Kind: convo.Call, ID: c.ID, Name: c.Function.Name, Input: wire.CallInput(c.arguments.String()), Signature: string(c.Extra),
		})
	}
	return nil
}

// thought returns the reasoning as the members of a message, or nil if there was none.
func (r *chatReader) thought() json.RawMessage {
	thought := reasoning{Content: r.reasoningContent.String(), Text: r.reasoning.String()}
	for _, d := range r.details {
		thought.Details = append(thought.Details, d.whole())
		thought.Text = "" // the details repeat it
	}
	if thought.Content == "" && thought.Text == "" && thought.Details == nil {
		return nil
	}
	return wire.Marshal(thought)
}

// detail is one of a gateway's reasoning_details. Text and summaries come in pieces, and a
// signature after them holds only for the whole.
type detail struct {
	members map[string]json.RawMessage
	field   string // the member that comes in pieces, if any
	text    strings.Builder
}

func addDetail(details []*detail, piece map[string]json.RawMessage) []*detail {
	field := map[string]string{`"reasoning.text"`: "text", `"reasoning.summary"`: "summary"}[string(piece["type"])]
	if len(details) == 0 || !details[len(details)-1].goesOnWith(field, piece) {
		details = append(details, &detail{members: map[string]json.RawMessage{}, field: field})
	}
	d := details[len(details)-1]
	for name, value := range piece {
		var text string
		if name == field && json.Unmarshal(value, &text) == nil {
			d.text.WriteString(text)
		} else if isFilled(value) {
			d.members[name] = value
		}
	}
	return details
}

func (d *detail) goesOnWith(field string, piece map[string]json.RawMessage) bool {
	afterSignature := isFilled(d.members["signature"]) && isFilled(piece[field])
	return field != "" && field == d.field && string(piece["index"]) == string(d.members["index"]) && !afterSignature
}

func (d *detail) whole() json.RawMessage {
	if d.field != "" {
		d.members[d.field] = wire.Marshal(d.text.String())
	}
	return wire.Marshal(d.members)
}

func isFilled(member json.RawMessage) bool { return isSet(member) && string(member) != `""` }
