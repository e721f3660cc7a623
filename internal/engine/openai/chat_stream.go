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
	}
	Usage *tokens
	Error json.RawMessage
}

type delta struct {
	Content          string
	Refusal          string
	Reasoning        string
	ReasoningContent string                       `json:"reasoning_content"`
	Details          []map[string]json.RawMessage `json:"reasoning_details"`
	Calls            []callDelta                  `json:"tool_calls"`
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
	finish                      string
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
			answer.Usage = c.Usage.usage()
		}
		if isSet(c.Error) || string(events.Name) == "error" {
			return wire.ParseFault(0, events.Data)
		}
		if err != nil {
			return fmt.Errorf("a malformed event: %w", err)
		}
		for _, choice := range c.Choices {
			r.add(&choice.Delta)
			r.finish = cmp.Or(choice.Finish, r.finish)
			answer.Show(0, choice.Delta.Content)
		}
	}
	if r.finish != "" { // not every server sends [DONE]
		return r.fill(answer)
	}
	return events.Unfinished()
}

func (r *chatReader) add(d *delta) {
	r.text.WriteString(d.Content)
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

func (r *chatReader) fill(answer *wire.Answer) error {
	switch {
	case r.refusal.Len() > 0 || r.finish == "content_filter" || r.finish == "refusal":
		answer.Stop, answer.Detail = engine.Refused, cmp.Or(r.refusal.String(), filtered)
	case r.finish == "length":
		answer.Stop = engine.CutOff
	case r.finish == "model_length", r.finish == "model_context_window_exceeded":
		return engine.ErrContextFull
	case r.finish == "error", r.finish == "insufficient_system_resource":
		return errors.New("the provider gave up on it")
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
