package scripted

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// Request is one request as the model received it.
type Request struct {
	Header http.Header `json:"-"`
	Body   string      `json:"-"`
	// protocol is the end of its path. A request in one of OpenAI's is translated into the fields below.
	protocol string
	// shared is how many of its first messages an earlier request had too.
	shared int

	Model      string
	MaxTokens  int `json:"max_tokens"`
	Stream     bool
	System     Content
	Tools      []Tool
	ToolChoice struct{ Type string } `json:"tool_choice"`
	Thinking   struct{ Type, Display string }
	Messages   []Message

	CacheControl json.RawMessage `json:"cache_control"`
	Temperature  json.RawMessage
	TopP         json.RawMessage `json:"top_p"`
	TopK         json.RawMessage `json:"top_k"`
}

// Tool is a tool that the model was offered.
type Tool struct {
	Type, Name, Description string
	Schema                  json.RawMessage `json:"input_schema"`
	AllowedDomains          []string        `json:"allowed_domains"`
	BlockedDomains          []string        `json:"blocked_domains"`
	CacheControl            json.RawMessage `json:"cache_control"`
}

// Message is one message of a request.
type Message struct {
	Role    string
	Content Content
}

// Content is a list of blocks. On the wire it may be a string.
type Content []Block

// Block is a block of any type.
type Block struct {
	Type, Text, Thinking, Signature, ID, Name string
	Input                                     json.RawMessage
	ToolUseID                                 string `json:"tool_use_id"`
	IsError                                   bool   `json:"is_error"`
	Content                                   Content
	Source                                    struct {
		MediaType string `json:"media_type"`
		Data      string
	}
	CacheControl json.RawMessage `json:"cache_control"`
}

// UnmarshalJSON reads a list, a string or a lone block.
func (c *Content) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		*c = Content{{Type: "text"}}
		err := json.Unmarshal(data, &(*c)[0].Text)
		if (*c)[0].Text == "" {
			*c = nil
		}
		return err
	case '{':
		*c = Content{{}}
		return json.Unmarshal(data, &(*c)[0])
	}
	return json.Unmarshal(data, (*[]Block)(c))
}

// Text returns the text blocks, a line each, with "<image>" or "<document>" for media.
func (c Content) Text() string {
	var parts []string
	for _, block := range c {
		switch block.Type {
		case "text":
			parts = append(parts, block.Text)
		case "image", "document":
			parts = append(parts, "<"+block.Type+">")
		}
	}
	return strings.Join(parts, "\n")
}

func (c Content) hasCall(id string) bool {
	return slices.ContainsFunc(c, func(b Block) bool { return b.Type == "tool_use" && b.ID == id })
}

func (r *Request) hasCall(id string) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Content.hasCall(id) })
}

// ToolNames returns the names of the tools offered.
func (r *Request) ToolNames() []string {
	names := make([]string, len(r.Tools))
	for i, tool := range r.Tools {
		names[i] = tool.Name
	}
	return names
}

// blocks returns every block of the system prompt and the messages, those inside results too.
func (r *Request) blocks() Content {
	all := slices.Clone(r.System)
	for _, message := range r.Messages {
		for _, block := range message.Content {
			all = append(append(all, block), block.Content...)
		}
	}
	return all
}

// Text returns all that the model could read: prompts, tools, calls and results.
func (r *Request) Text() string {
	var parts []string
	for _, tool := range r.Tools {
		parts = append(parts, tool.Name, tool.Description, string(tool.Schema))
	}
	for _, block := range r.blocks() {
		if text := block.Text + block.Thinking + string(block.Input); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n")
}

func (r *Request) isSearch() bool {
	return slices.ContainsFunc(r.Tools, func(t Tool) bool { return strings.HasPrefix(t.Type, "web_search_") })
}
