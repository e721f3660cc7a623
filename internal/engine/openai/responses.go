package openai

import (
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
)

// responses is the Responses API's encoding of one conversation.
type responses struct {
	noReasoning bool // the server refused to include it
}

// responsesRequest is the body of a request, without its input.
type responsesRequest struct {
	Model        string            `json:"model"`
	MaxOutput    int64             `json:"max_output_tokens"`
	Stream       bool              `json:"stream"`
	Store        bool              `json:"store"`
	Include      []string          `json:"include,omitempty"`
	Reasoning    map[string]string `json:"reasoning,omitempty"`
	ToolChoice   string            `json:"tool_choice,omitempty"`
	Instructions string            `json:"instructions,omitempty"`
	Tools        []responsesTool   `json:"tools,omitempty"`
}

type responsesTool struct {
	Type string `json:"type"`
	function
	Strict bool `json:"strict"` // the default would make every optional argument required
}

func (f *responses) Encode(options wire.Options, prefix *convo.Prefix) wire.Request {
	model := options.Model
	body := responsesRequest{Model: model.Name, MaxOutput: model.OutputTokens, Stream: true, Store: false}
	if !f.noReasoning {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if model.Effort != "" {
		body.Reasoning = map[string]string{"effort": model.Effort}
	}
	if options.TextOnly {
		body.ToolChoice = "none"
	}
	if strings.TrimSpace(prefix.System) != "" {
		body.Instructions = prefix.System
	}
	for _, tool := range prefix.Tools {
		body.Tools = append(body.Tools, responsesTool{Type: "function", function: functionOf(tool)})
	}
	return wire.Request{Path: "responses", Members: body, List: "input"}
}

// EncodeTurn returns values of inputItem, and the JSON of reasoning, which goes back as it came.
func (*responses) EncodeTurn(turn wire.Turn, model engine.Model, _ bool) []any {
	if turn.IsAssistant() {
		return assistantItems(turn)
	}
	return userItems(turn, model)
}

func (f *responses) Adapt(fault *wire.Fault) bool {
	if f.noReasoning || !fault.Says("encrypted content is not supported", "reasoning.encrypted_content", "'include'") {
		return false
	}
	f.noReasoning = true
	return true
}

// inputItem is an item of a request. It has no id, which the server would look up among what it stored.
type inputItem struct {
	Type      string     `json:"type"`
	Role      convo.Role `json:"role,omitempty"`
	Phase     string     `json:"phase,omitempty"`
	Content   any        `json:"content,omitempty"`
	CallID    string     `json:"call_id,omitempty"`
	Name      string     `json:"name,omitempty"`
	Arguments string     `json:"arguments,omitempty"`
	Output    any        `json:"output,omitempty"`
}

type inputPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Filename string `json:"filename,omitempty"`
	FileData string `json:"file_data,omitempty"`
}

func userItems(turn wire.Turn, model engine.Model) (items []any) {
	split := turn.SplitOffMedia // servers other than OpenAI's take only text as a result
	if model.Family == engine.GPT {
		split = turn.Split
	}
	results, rest := split()
	for _, result := range results {
		text, media := splitResult(result)
		output := append([]convo.Block{textBlock(text)}, media...)
		items = append(items, inputItem{Type: "function_call_output", CallID: result.ID, Output: content(output, inputPartOf)})
	}
	if len(rest) > 0 {
		items = append(items, inputItem{Type: "message", Role: convo.User, Content: content(rest, inputPartOf)})
	}
	return items
}

func assistantItems(messages wire.Turn) (items []any) {
	for _, message := range messages {
		for _, b := range message.Blocks {
			switch b.Kind {
			case convo.Thinking:
				items = append(items, b.Input)
			case convo.Call:
				items = append(items, inputItem{Type: "function_call", CallID: b.ID, Name: b.Name, Arguments: string(b.Input)})
			default:
				parts := []inputPart{{Type: "output_text", Text: b.Text}}
				items = append(items, inputItem{Type: "message", Role: convo.Assistant, Phase: b.Name, Content: parts})
			}
		}
	}
	return items
}

func inputPartOf(b convo.Block) inputPart {
	switch {
	case b.Kind != convo.Media:
		return inputPart{Type: "input_text", Text: b.Text}
	case wire.IsPDF(b):
		return inputPart{Type: "input_file", Filename: pdfName, FileData: dataURL(b)}
	}
	return inputPart{Type: "input_image", ImageURL: dataURL(b)}
}
