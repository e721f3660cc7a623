package openai

import (
	"fmt"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
)

// responses is the Responses API's spelling of one conversation.
type responses struct {
	noReasoning bool // the server refused to include it
}

func (f *responses) Head(options wire.Options) wire.Head {
	model := options.Model
	head := fmt.Appendf(nil, `{"model":%s,"max_output_tokens":%d,"stream":true,"store":false,`, wire.Marshal(model.Name), model.OutputTokens)
	if !f.noReasoning {
		head = append(head, `"include":["reasoning.encrypted_content"],`...)
	}
	if model.Effort != "" {
		head = fmt.Appendf(head, `"reasoning":{"effort":%s},`, wire.Marshal(model.Effort))
	}
	if options.TextOnly {
		head = append(head, `"tool_choice":"none",`...)
	}
	return wire.Head{Path: "responses", JSON: head}
}

func (f *responses) Adapt(fault *wire.Fault) bool {
	if f.noReasoning || !fault.Says("encrypted content is not supported", "reasoning.encrypted_content", "'include'") {
		return false
	}
	f.noReasoning = true
	return true
}

func (*responses) Prefix(prefix *convo.Prefix) []byte {
	type tool struct {
		Type string `json:"type"`
		function
		Strict bool `json:"strict"` // the default would make every optional argument required
	}
	var members []byte
	if strings.TrimSpace(prefix.System) != "" {
		members = fmt.Appendf(members, `"instructions":%s,`, wire.Marshal(prefix.System))
	}
	var tools []tool
	for _, t := range prefix.Tools {
		tools = append(tools, tool{Type: "function", function: functionOf(t)})
	}
	if len(tools) > 0 {
		members = fmt.Appendf(members, `"tools":%s,`, wire.Marshal(tools))
	}
	return append(members, `"input":[`...)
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

func (*responses) Turn(messages []*convo.Message, model engine.Model) wire.Turn {
	if messages[0].Role == convo.Assistant {
		return wire.Turn{JSON: wire.Items(assistantItems(messages))}
	}
	var items []inputItem
	var attached []convo.Block
	results, rest := splitTurn(messages)
	for _, result := range results {
		text, media := splitResult(result)
		output := []convo.Block{textBlock(text)}
		if model.Family == engine.GPT {
			output = append(output, media...)
		} else { // other servers take only text as a result
			attached = append(attached, attachments(result.ID, media)...)
		}
		items = append(items, inputItem{Type: "function_call_output", CallID: result.ID, Output: content(output, inputPartOf)})
	}
	if rest = append(attached, rest...); len(rest) > 0 {
		items = append(items, inputItem{Type: "message", Role: convo.User, Content: content(rest, inputPartOf)})
	}
	return wire.Turn{JSON: wire.Items(items)}
}

func assistantItems(messages []*convo.Message) (items []any) {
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
