package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
)

const remarksBeta = "thinking-display-updates-2026-08-18"

// format is the Messages API's spelling of one conversation.
type format struct {
	vertex  bool
	remarks bool // the last request asked for remarks as thinking blocks
	noBetas bool // the server refused them
}

func (f *format) Head(options wire.Options) wire.Head {
	model := options.Model
	head := wire.Head{Path: "v1/messages", JSON: fmt.Appendf(nil, `{"model":%s,`, wire.Marshal(model.Name))}
	if f.vertex {
		head.Path = "models/" + url.PathEscape(model.Name) + ":streamRawPredict"
		head.JSON = []byte(`{"anthropic_version":"` + version + `",`)
	}
	head.JSON = fmt.Appendf(head.JSON, `"max_tokens":%d,"stream":true,`, model.OutputTokens)
	f.remarks = model.Remarks && !f.noBetas
	if f.remarks {
		head.Header = http.Header{"Anthropic-Beta": {remarksBeta}}
		head.JSON = append(head.JSON, `"thinking":{"type":"adaptive","display":"updates"},`...)
	}
	if model.Effort != "" {
		head.JSON = fmt.Appendf(head.JSON, `"output_config":{"effort":%s},`, wire.Marshal(model.Effort))
	}
	if options.TextOnly {
		head.JSON = append(head.JSON, `"tool_choice":{"type":"none"},`...)
	}
	return head
}

func (f *format) Adapt(fault *wire.Fault) bool {
	if !f.remarks || !fault.Says("beta", "thinking") {
		return false
	}
	f.noBetas = true
	return true
}

func (*format) Prefix(prefix *convo.Prefix) []byte {
	type tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"input_schema"`
	}
	var members []byte
	if strings.TrimSpace(prefix.System) != "" {
		members = fmt.Appendf(members, `"system":[{"type":"text","text":%s%s}],`, wire.Marshal(prefix.System), wire.CacheMark)
	}
	var tools []tool
	for _, t := range prefix.Tools {
		tools = append(tools, tool{t.Name, t.Description, wire.ToolSchema(t.Schema)})
	}
	if len(tools) > 0 {
		members = fmt.Appendf(members, `"tools":%s,`, wire.Marshal(tools))
	}
	return append(members, `"messages":[`...)
}

// Turn merges the messages into one. A System message keeps its role only at the end of
// a user's turn, the one place where it is legal; elsewhere it is the user's text.
func (*format) Turn(messages []*convo.Message, model engine.Model) wire.Turn {
	if messages[0].Role == convo.Assistant {
		return wire.Turn{JSON: spellMessage(convo.Assistant, messages)}
	}
	notes := len(messages)
	for model.Recent && notes > 0 && messages[notes-1].Role == convo.System {
		notes--
	}
	if notes == 0 {
		notes = len(messages)
	}
	turn := wire.Turn{JSON: spellMessage(convo.User, messages[:notes])}
	turn.Breakpoint = len(turn.JSON) - len("}]}")
	if notes < len(messages) {
		turn.JSON = slices.Concat(turn.JSON, []byte(","), spellMessage(convo.System, messages[notes:]))
	}
	return turn
}

func spellMessage(role convo.Role, messages []*convo.Message) []byte {
	var results, rest []any // apart, since results must lead their turn
	for _, message := range messages {
		for _, b := range message.Blocks {
			switch b.Kind {
			case convo.Result:
				results = append(results, spell(b))
			case convo.Opaque:
				rest = append(rest, b.Input)
			default:
				rest = append(rest, spell(b))
			}
		}
	}
	return wire.Marshal(struct {
		Role    convo.Role `json:"role"`
		Content []any      `json:"content"`
	}{role, append(results, rest...)})
}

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

func spell(b convo.Block) block {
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
			result.Content = append(result.Content, spell(part))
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
