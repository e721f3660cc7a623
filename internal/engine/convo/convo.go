// Package convo holds a conversation in a form that belongs to no engine.
// Its JSON is a stored format: add fields, never rename them.
package convo

import (
	"encoding/json"
	"strings"

	"github.com/corral/corral/types"
)

// Role says who a message is from.
type Role string

// The roles. A System message is a note from Corral. It follows a User message.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	System    Role = "system"
)

// Kind says which of a block's fields are set.
type Kind string

// The kinds of block, each with its fields.
const (
	Text             Kind = "text"              // Text; Name is the phase of a reply, or labels what a compaction kept
	Thinking         Kind = "thinking"          // Text, Signature; or Text and Input, in the provider's own JSON
	RedactedThinking Kind = "redacted_thinking" // Signature, which holds the sealed thinking
	Call             Kind = "call"              // ID, Name, Input; Signature is JSON that the provider wants back with it
	Result           Kind = "result"            // ID, IsError, Content
	Media            Kind = "media"             // MediaType, Data: an image or a PDF
	Opaque           Kind = "opaque"            // Input: a block of the model's that goes back as it came
)

// Message is one turn. It is never changed once it is in a conversation, so an
// engine may cache its encoding under its address.
type Message struct {
	Role   Role    `json:"role"`
	Blocks []Block `json:"blocks"`
}

// Block is one part of a message.
type Block struct {
	Kind      Kind            `json:"kind"`
	Text      string          `json:"text,omitempty"`
	Signature string          `json:"signature,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Content   []Block         `json:"content,omitempty"`
	MediaType string          `json:"media_type,omitempty"`
	Data      []byte          `json:"data,omitempty"`
	// Origin stands for the provider that made the block, if it has anything that only that
	// provider can read. Thinking and opaque blocks without one were made by the api engine.
	Origin string `json:"origin,omitempty"`
	// Verbatim says that the masks in a call's Input are the model's own text, and hide nothing.
	Verbatim bool `json:"verbatim,omitempty"`
}

// Say returns a message with one text block.
func Say(role Role, text string) *Message {
	return &Message{Role: role, Blocks: []Block{{Kind: Text, Text: text}}}
}

// TextResult returns the result of a call that gave only text.
func TextResult(call, text string, isError bool) Block {
	return Block{Kind: Result, ID: call, IsError: isError, Content: []Block{{Kind: Text, Text: text}}}
}

// IsThinking reports whether the block is signed, and so bound to all that came before it.
func (b Block) IsThinking() bool { return b.Kind == Thinking || b.Kind == RedactedThinking }

// Calls returns the tool calls in the message.
func (m *Message) Calls() []Block {
	var calls []Block
	for _, block := range m.Blocks {
		if block.Kind == Call {
			calls = append(calls, block)
		}
	}
	return calls
}

// Text returns the message's text blocks, a paragraph each.
func (m *Message) Text() string {
	var parts []string
	for _, block := range m.Blocks {
		if block.Kind == Text {
			parts = append(parts, block.Text)
		}
	}
	return strings.Join(parts, "\n\n")
}

// Prefix is what the model gets ahead of the messages. Like a Message, it is never changed.
type Prefix struct {
	System string `json:"system"`
	Tools  []Tool `json:"tools"`
}

// Tool is a tool as the model is told of it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Usage counts requests to the model and their tokens.
type Usage = types.Usage
