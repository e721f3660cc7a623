package openai

import (
	"encoding/json"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
)

// skipSignature is what Google documents for a call that Gemini did not make, and so did not sign.
const skipSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// chat is the Chat Completions encoding of one conversation, with the parameters that its server has refused.
type chat struct {
	otherLimit                bool // the server wants the other name for the output limit
	noUsage, noCache, noStore bool
}

// chatRequest is the body of a request, without its messages.
type chatRequest struct {
	Model         string            `json:"model"`
	MaxTokens     int64             `json:"max_tokens,omitempty"`
	MaxCompletion int64             `json:"max_completion_tokens,omitempty"`
	Stream        bool              `json:"stream"`
	StreamOptions map[string]bool   `json:"stream_options,omitempty"`
	Store         *bool             `json:"store,omitempty"`
	Cache         map[string]string `json:"cache_control,omitempty"`
	Effort        string            `json:"reasoning_effort,omitempty"`
	ToolChoice    string            `json:"tool_choice,omitempty"`
	Tools         []chatTool        `json:"tools,omitempty"`
}

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

func (f *chat) Encode(options wire.Options, prefix *convo.Prefix) wire.Request {
	model := options.Model
	body := chatRequest{Model: model.Name, MaxTokens: model.OutputTokens, Stream: true, Effort: model.Effort}
	// OpenAI's reasoning models refuse the older name, and local servers ignore the newer.
	if (model.Family == engine.GPT) != f.otherLimit {
		body.MaxTokens, body.MaxCompletion = 0, model.OutputTokens
	}
	if !f.noUsage {
		body.StreamOptions = map[string]bool{"include_usage": true}
	}
	if model.Family == engine.GPT && !f.noStore { // or else the project's setting decides whether OpenAI keeps the conversation
		body.Store = new(false)
	}
	if model.Family == engine.Claude && !f.noCache { // a gateway caches Claude's prompts only on request
		body.Cache = map[string]string{"type": "ephemeral"}
	}
	if options.TextOnly {
		body.ToolChoice = "none"
	}
	for _, tool := range prefix.Tools {
		body.Tools = append(body.Tools, chatTool{"function", functionOf(tool)})
	}
	request := wire.Request{Path: "chat/completions", Members: body, List: "messages"}
	if strings.TrimSpace(prefix.System) != "" {
		request.Opening = []any{chatMessage{Role: "system", Content: prefix.System}}
	}
	return request
}

func (*chat) EncodeTurn(turn wire.Turn, model engine.Model, _ bool) []any {
	if turn.IsAssistant() {
		return []any{assistantMessage(turn, model)}
	}
	return userMessages(turn)
}

func (f *chat) Adapt(fault *wire.Fault) bool {
	isUnknown := fault.Says("unsupported", "not supported", "unrecognized", "unknown", "not permitted")
	switch {
	case !f.otherLimit && isUnknown && fault.Says("max_completion_tokens"):
		f.otherLimit = true
	case !f.noUsage && fault.Says("stream_options"):
		f.noUsage = true
	case !f.noCache && fault.Says("cache_control"):
		f.noCache = true
	case !f.noStore && isUnknown && fault.Says("store"):
		f.noStore = true
	default:
		return false
	}
	return true
}

// chatFix knows the refusals that only another engine, or another flag of the server, can end.
func chatFix(fault *wire.Fault) string {
	switch {
	case fault.Says("v1/responses", "responses api"), fault.Says("reasoning_effort") && fault.Says("tools"):
		return "this model takes tools only through the Responses API: use --engine openai"
	case fault.Says("tool-call-parser"):
		return "start vLLM with --enable-auto-tool-choice and the --tool-call-parser for the model"
	}
	return ""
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

// userMessages sends Corral's notes as the user's text, since many chat templates take a system message only at the start.
func userMessages(turn wire.Turn) (messages []any) {
	results, rest := turn.SplitOffMedia() // a tool's message can hold only text
	for _, result := range results {
		text, _ := splitResult(result)
		messages = append(messages, chatMessage{Role: "tool", CallID: result.ID, Content: text})
	}
	if len(rest) > 0 {
		messages = append(messages, chatMessage{Role: "user", Content: content(rest, chatPartOf)})
	}
	return messages
}

func assistantMessage(messages wire.Turn, model engine.Model) chatMessage {
	encoded := chatMessage{Role: "assistant"}
	var texts []string
	for _, message := range messages {
		for _, b := range message.Blocks {
			switch b.Kind {
			case convo.Thinking:
				_ = json.Unmarshal(b.Input, &encoded.reasoning) // as Read encoded it
			case convo.Call:
				call := chatCall{ID: b.ID, Type: "function"}
				call.Function.Name, call.Function.Arguments = b.Name, string(b.Input)
				if json.Valid([]byte(b.Signature)) {
					call.Extra = json.RawMessage(b.Signature)
				}
				encoded.Calls = append(encoded.Calls, call)
			default:
				texts = append(texts, b.Text)
			}
		}
	}
	if len(texts) > 0 {
		encoded.Content = strings.Join(texts, "\n\n")
	}
	// Gemini refuses a turn whose first call has no signature. A gateway keeps signatures in the reasoning details.
	if model.Family == engine.Gemini && len(encoded.Calls) > 0 && encoded.Calls[0].Extra == nil && encoded.Details == nil {
		encoded.Calls[0].Extra = json.RawMessage(skipSignature)
	}
	return encoded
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
