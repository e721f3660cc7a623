package api

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
)

const remarksBeta = "thinking-display-updates-2026-08-18"

// format is the Messages API's encoding of one conversation.
type format struct {
	vertex  bool
	remarks bool // the last request asked for remarks as thinking blocks
	noBetas bool // the server refused them
}

// request is the body of a request, without its messages.
type request struct {
	Model      string  `json:"model,omitempty"`
	Version    string  `json:"anthropic_version,omitempty"` // on Vertex, whose path names the model
	MaxTokens  int64   `json:"max_tokens"`
	Stream     bool    `json:"stream"`
	Thinking   typed   `json:"thinking,omitzero"`
	Output     output  `json:"output_config,omitzero"`
	ToolChoice typed   `json:"tool_choice,omitzero"`
	System     []block `json:"system,omitempty"`
	Tools      []any   `json:"tools,omitempty"` // each is a tool or a searchTool
}

type typed struct {
	Type    string `json:"type"`
	Display string `json:"display,omitempty"`
}

type output struct {
	Effort string `json:"effort"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

type message struct {
	Role    convo.Role `json:"role"`
	Content []any      `json:"content"` // each is a *block, or the JSON of a block that goes back as it came
}

func (f *format) Encode(options wire.Options, prefix *convo.Prefix) wire.Request {
	model := options.Model
	body := &request{Model: model.Name, MaxTokens: model.OutputTokens, Stream: true, Output: output{model.Effort}}
	encoded := wire.Request{Path: "v1/messages", Members: body, List: "messages"}
	if f.vertex {
		encoded.Path = "models/" + url.PathEscape(model.Name) + ":streamRawPredict"
		body.Model, body.Version = "", version
	}
	if f.remarks = model.Remarks && !f.noBetas; f.remarks {
		encoded.Header = http.Header{"Anthropic-Beta": {remarksBeta}}
		body.Thinking = typed{Type: "adaptive", Display: "updates"}
	}
	if options.TextOnly {
		body.ToolChoice.Type = "none"
	}
	if strings.TrimSpace(prefix.System) != "" {
		body.System = []block{{Type: "text", Text: prefix.System, Cache: cacheMark()}}
	}
	for _, t := range prefix.Tools {
		body.Tools = append(body.Tools, tool{t.Name, t.Description, t.Schema})
	}
	return encoded
}

func cacheMark() *typed { return &typed{Type: "ephemeral"} }

func (f *format) Adapt(fault *wire.Fault) bool {
	if !f.remarks || !fault.Says("beta", "thinking") {
		return false
	}
	f.noBetas = true
	return true
}

// EncodeTurn merges a turn's messages into one. A System message keeps its role only at the end of
// a user's turn, the one place where it is legal; elsewhere it is the user's text.
func (*format) EncodeTurn(turn wire.Turn, model engine.Model, recent bool) []any {
	if turn.IsAssistant() {
		return []any{merge(convo.Assistant, turn)}
	}
	notes := len(turn)
	for model.Recent && notes > 0 && turn[notes-1].Role == convo.System {
		notes--
	}
	if notes == 0 {
		notes = len(turn)
	}
	user := merge(convo.User, turn[:notes])
	if last, ok := user.Content[len(user.Content)-1].(*block); ok && recent {
		last.Cache = cacheMark()
	}
	if notes < len(turn) {
		return []any{user, merge(convo.System, turn[notes:])}
	}
	return []any{user}
}

func merge(role convo.Role, turn wire.Turn) message {
	var results, rest []any // apart, since results must lead their turn
	for _, message := range turn {
		for _, b := range message.Blocks {
			switch b.Kind {
			case convo.Result:
				results = append(results, new(encodeBlock(b)))
			case convo.Opaque:
				rest = append(rest, b.Input)
			default:
				rest = append(rest, new(encodeBlock(b)))
			}
		}
	}
	return message{role, append(results, rest...)}
}

// block is a content block in the form of the API.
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
	Cache     *typed          `json:"cache_control,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func encodeBlock(b convo.Block) block {
	switch b.Kind {
	case convo.Thinking:
		return block{Type: "thinking", Thinking: new(b.Text), Signature: new(b.Signature)}
	case convo.RedactedThinking:
		return block{Type: "redacted_thinking", Data: b.Signature}
	case convo.Call:
		return block{Type: "tool_use", ID: b.ID, Name: b.Name, Input: b.Input}
	case convo.Result:
		result := block{Type: "tool_result", ToolUseID: b.ID, IsError: b.IsError}
		for _, part := range b.Content {
			result.Content = append(result.Content, encodeBlock(part))
		}
		return result
	case convo.Media:
		media := block{Type: "image", Source: &source{"base64", b.MediaType, b.Data}}
		if wire.IsPDF(b) {
			media.Type = "document"
		}
		return media
	}
	return block{Type: "text", Text: b.Text}
}
