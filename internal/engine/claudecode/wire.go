package claudecode

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/plainjson"
)

// object is JSON on its way to the CLI.
type object = map[string]any

// line is the part of the CLI's output that matters. Type says which fields are set.
type line struct {
	Type, Subtype string

	Event event // stream_event

	RequestID string `json:"request_id"` // control_request
	Request   struct {
		Subtype  string
		Callback string `json:"callback_id"`
		Input    struct {
			Window struct {
				Size int64 `json:"context_window_size"`
			} `json:"context_window"`
		}
		Message struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Meta struct {
					Call string `json:"claudecode/toolUseId"`
				} `json:"_meta"`
			}
		}
	}

	Response struct { // control_response
		Error    string
		Response struct {
			Version       string `json:"claude_code_version"`
			HooksCanBlock bool   `json:"hook_on_failure_supported"`
		}
	}

	Message struct{ Content content } // user: the results of calls, as the CLI has recorded them

	Status      string   // system status
	Tools       []string // system init
	Version     string   `json:"claude_code_version"`
	Error       string   // system api_retry
	ErrorStatus int      `json:"error_status"`

	Result       string // result
	FailedStatus int    `json:"api_error_status"`
	Errors       []string
	Reason       string `json:"terminal_reason"`
}

// parseLine fails only for what is not a line of the protocol at all. Lines that Corral has
// no use for may give a field of the same name another type.
func parseLine(data []byte) (*line, error) {
	parsed := &line{}
	if _ = json.Unmarshal(data, parsed); parsed.Type == "" {
		return nil, fmt.Errorf("the Claude Code CLI wrote a line that is not its protocol's JSON: %.100q", data)
	}
	return parsed, nil
}

// block is a content block of the Messages API.
type block struct {
	Type     string          `json:"type"`
	Text     string          `json:"text,omitempty"`
	Thinking string          `json:"thinking,omitempty"`
	ID       string          `json:"id,omitempty"`
	Name     string          `json:"name,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"`
	Call     string          `json:"tool_use_id,omitempty"`
	IsError  bool            `json:"is_error,omitempty"`
	Content  content         `json:"content,omitempty"`
	Source   *source         `json:"source,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// content is a list of blocks, for which the CLI may write a string.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	_ = json.Unmarshal(data, (*[]block)(c)) // an error would end the parsing of the line
	return nil
}

const pdf = "application/pdf"

// encode translates text, media, calls and results. Thinking from another engine would not be valid here.
func encode(blocks []convo.Block) content {
	var out content
	for _, b := range blocks {
		switch {
		case b.Kind == convo.Text && strings.TrimSpace(b.Text) != "":
			out = append(out, block{Type: "text", Text: b.Text})
		case b.Kind == convo.Media && b.MediaType == pdf:
			out = append(out, block{Type: "document", Source: &source{"base64", b.MediaType, b.Data}})
		case b.Kind == convo.Media:
			out = append(out, block{Type: "image", Source: &source{"base64", b.MediaType, b.Data}})
		case b.Kind == convo.Call:
			if !isObject(b.Input) {
				b.Input = json.RawMessage("{}")
			}
			out = append(out, block{Type: "tool_use", ID: convo.PortableID(b.ID), Name: b.Name, Input: plainjson.WellFormed(b.Input)})
		case b.Kind == convo.Result:
			out = append(out, block{Type: "tool_result", Call: convo.PortableID(b.ID), IsError: b.IsError, Content: encode(b.Content)})
		}
	}
	return out
}

func isObject(input json.RawMessage) bool {
	return json.Valid(input) && strings.HasPrefix(strings.TrimSpace(string(input)), "{")
}

// encodeMessage puts Corral's notes in the form that the CLI gives its own, as it takes no system messages.
func encodeMessage(message *convo.Message) content {
	if message.Role == convo.System {
		return content{{Type: "text", Text: "<system-reminder>\n" + message.Text() + "\n</system-reminder>"}}
	}
	return encode(message.Blocks)
}
