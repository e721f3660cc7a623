package openai

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
)

// chat is the Chat Completions spelling of one conversation, with what its server has refused.
type chat struct {
	otherLimit bool // it wants the other name for the output limit
	noUsage    bool // it takes no stream_options
}

func (f *chat) Head(options wire.Options) wire.Head {
	model := options.Model
	// OpenAI's reasoning models refuse the older name, and local servers ignore the newer.
	limit := "max_tokens"
	if (model.Family == engine.GPT) != f.otherLimit {
		limit = "max_completion_tokens"
	}
	head := fmt.Appendf(nil, `{"model":%s,"%s":%d,"stream":true,`, wire.Marshal(model.Name), limit, model.OutputTokens)
	if !f.noUsage {
		head = append(head, `"stream_options":{"include_usage":true},`...)
	}
	if model.Effort != "" {
		head = fmt.Appendf(head, `"reasoning_effort":%s,`, wire.Marshal(model.Effort))
	}
	if options.TextOnly {
		head = append(head, `"tool_choice":"none",`...)
	}
	return wire.Head{Path: "chat/completions", JSON: head}
}

func (f *chat) Adapt(fault *wire.Fault) bool {
	isUnknown := fault.Says("unsupported", "not supported", "unrecognized", "unknown", "not permitted")
	switch {
	case !f.otherLimit && isUnknown && fault.Says("max_completion_tokens"):
		f.otherLimit = true
	case !f.noUsage && fault.Says("stream_options"):
		f.noUsage = true
	default:
		return false
	}
	return true
}

func (*chat) Prefix(prefix *convo.Prefix) []byte {
	type tool struct {
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	var members []byte
	var tools []tool
	for _, t := range prefix.Tools {
		tools = append(tools, tool{"function", functionOf(t)})
	}
	if len(tools) > 0 {
		members = fmt.Appendf(members, `"tools":%s,`, wire.Marshal(tools))
	}
	members = append(members, `"messages":[`...)
	if strings.TrimSpace(prefix.System) != "" {
		members = fmt.Appendf(members, `%s,`, wire.Marshal(chatMessage{Role: "system", Content: prefix.System}))
	}
	return members
}

type chatMessage struct {
	Role    string     `json:"role"`
	Content any        `json:"content"`
	CallID  string     `json:"tool_call_id,omitempty"`
	Calls   []chatCall `json:"tool_calls,omitempty"`
	reasoning
}

// reasoning has the members in which providers send it. Each gets back the ones that it used.
type reasoning struct {
	Content string            `json:"reasoning_content,omitempty"` // DeepSeek, Kimi, Z.ai, llama.cpp
	Text    string            `json:"reasoning,omitempty"`         // Ollama, vLLM, Groq
	Details []json.RawMessage `json:"reasoning_details,omitempty"` // OpenRouter, Vercel
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"` // Gemini's signature
}

type chatPart struct {
	Type  string            `json:"type"`
	Text  string            `json:"text,omitempty"`
	Image map[string]string `json:"image_url,omitempty"`
	File  map[string]string `json:"file,omitempty"`
}

func (*chat) Turn(messages []*convo.Message, _ engine.Model) wire.Turn {
	if messages[0].Role == convo.Assistant {
		return wire.Turn{JSON: wire.Marshal(assistantMessage(messages))}
	}
	var spelt []chatMessage
	var attached []convo.Block // a tool's message can hold only text
	results, rest := splitTurn(messages)
	for _, result := range results {
		text, media := splitResult(result)
		spelt = append(spelt, chatMessage{Role: "tool", CallID: result.ID, Content: text})
		attached = append(attached, attachments(result.ID, media)...)
	}
	if rest = append(attached, rest...); len(rest) > 0 {
		spelt = append(spelt, chatMessage{Role: "user", Content: content(rest, chatPartOf)})
	}
	return wire.Turn{JSON: wire.Items(spelt)}
}

func assistantMessage(messages []*convo.Message) chatMessage {
	spelt := chatMessage{Role: "assistant"}
	var texts []string
	for _, message := range messages {
		for _, b := range message.Blocks {
			switch b.Kind {
			case convo.Thinking:
				_ = json.Unmarshal(b.Input, &spelt.reasoning) // as Read encoded it
			case convo.Call:
				call := chatCall{ID: b.ID, Type: "function"}
				call.Function.Name, call.Function.Arguments = b.Name, string(b.Input)
				if json.Valid([]byte(b.Signature)) {
					call.Extra = json.RawMessage(b.Signature)
				}
				spelt.Calls = append(spelt.Calls, call)
			default:
				texts = append(texts, b.Text)
			}
		}
	}
	if len(texts) > 0 {
		spelt.Content = strings.Join(texts, "\n\n")
	}
	return spelt
}

func chatPartOf(b convo.Block) chatPart {
	switch {
	case b.Kind != convo.Media:
		return chatPart{Type: "text", Text: b.Text}
	case wire.IsPDF(b):
		return chatPart{Type: "file", File: map[string]string{"filename": pdfName, "file_data": dataURL(b)}}
	}
	return chatPart{Type: "image_url", Image: map[string]string{"url": dataURL(b)}}
}
