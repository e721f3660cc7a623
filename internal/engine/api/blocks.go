package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/plainjson"
)

// block is a content block as the API spells it.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"` // required even when empty
	Signature *string         `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Content   []block         `json:"content,omitempty"`
	Source    *source         `json:"source,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// encoded is a message's blocks as JSON. Each of the two lists has commas and no brackets.
type encoded struct {
	message       *convo.Message
	results, rest []byte // apart, since results must lead their turn
	media         int
	withheld      string // if set, why the media are left out
}

func encodeMessage(message *convo.Message, withheld string) encoded {
	e := encoded{message: message, withheld: withheld}
	for _, b := range message.Blocks {
		switch {
		case isBlank(b):
		case b.Kind == convo.Result:
			e.results = appendItem(e.results, marshal(e.spell(b)))
		case b.Kind == convo.Opaque:
			e.rest = appendItem(e.rest, marshal(b.Input))
		default:
			e.rest = appendItem(e.rest, marshal(e.spell(b)))
		}
	}
	return e
}

func (e *encoded) spell(b convo.Block) block {
	switch b.Kind {
	case convo.Thinking:
		return block{Type: "thinking", Thinking: &b.Text, Signature: &b.Signature}
	case convo.RedactedThinking:
		return block{Type: "redacted_thinking", Data: b.Signature}
	case convo.Call:
		return block{Type: "tool_use", ID: b.ID, Name: b.Name, Input: asObject(b.Input)}
	case convo.Result:
		result := block{Type: "tool_result", ToolUseID: b.ID, IsError: b.IsError}
		for _, part := range b.Content {
			if !isBlank(part) {
				result.Content = append(result.Content, e.spell(part))
			}
		}
		if len(result.Content) == 0 {
			result.Content = []block{{Type: "text", Text: "(no output)"}}
		}
		return result
	case convo.Media:
		if e.withheld != "" {
			return block{Type: "text", Text: fmt.Sprintf("[This %s file was left out, as the server refused it: %s]", b.MediaType, e.withheld)}
		}
		e.media++
		media := block{Type: "image", Source: &source{"base64", b.MediaType, b.Data}}
		if b.MediaType == "application/pdf" {
			media.Type = "document"
		}
		return media
	}
	return block{Type: "text", Text: b.Text}
}

func isBlank(b convo.Block) bool { return b.Kind == convo.Text && strings.TrimSpace(b.Text) == "" }

// asObject wraps input that the API would not take back.
func asObject(input json.RawMessage) json.RawMessage {
	if bytes.HasPrefix(bytes.TrimSpace(input), []byte("{")) && json.Valid(input) {
		return input
	}
	return marshal(map[string]string{"invalid_input": string(input)})
}

// encodePrefix returns the system and tools members of a request, each followed by a comma.
func encodePrefix(prefix *convo.Prefix) []byte {
	type tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"input_schema"`
	}
	var members []byte
	if strings.TrimSpace(prefix.System) != "" {
		members = fmt.Appendf(members, `"system":[{"type":"text","text":%s%s],`, marshal(prefix.System), cacheMark)
	}
	var tools []tool
	for _, t := range prefix.Tools {
		tools = append(tools, tool{t.Name, t.Description, acceptable(t.Schema)})
	}
	if len(tools) > 0 {
		members = fmt.Appendf(members, `"tools":%s,`, marshal(tools))
	}
	return members
}

// acceptable drops what the API refuses at the top of a schema, which would fail every
// request. Calls are still checked against the whole schema.
func acceptable(schema json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(schema, &members) != nil || members == nil {
		return json.RawMessage(`{"type":"object"}`)
	}
	members["type"] = json.RawMessage(`"object"`)
	delete(members, "oneOf")
	delete(members, "anyOf")
	delete(members, "allOf")
	return marshal(members)
}

func appendItem(list, item []byte) []byte {
	if len(list) == 0 {
		return item
	}
	return append(append(list, ','), item...)
}

// marshal encodes a value that cannot fail to encode: raw JSON in it has been validated.
func marshal(value any) []byte {
	data, _ := plainjson.Marshal(value)
	return data
}
