package scripted

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The protocols, by the end of their paths.
const (
	messagesProtocol  = "/v1/messages"
	chatProtocol      = "/chat/completions"
	responsesProtocol = "/responses"
)

func protocolAt(path string) string {
	for _, protocol := range []string{messagesProtocol, chatProtocol, responsesProtocol} {
		if strings.HasSuffix(path, protocol) {
			return protocol
		}
	}
	return ""
}

// openAIRequest is a request in either of OpenAI's protocols.
type openAIRequest struct {
	Model, Instructions string
	Stream              bool
	Store               *bool
	MaxTokens           int    `json:"max_tokens"`
	MaxCompletion       int    `json:"max_completion_tokens"`
	MaxOutput           int    `json:"max_output_tokens"`
	ToolChoice          string `json:"tool_choice"`
	Tools               []struct {
		function
		Function function
	}
}

type function struct {
	Name, Description, Arguments string
	Parameters                   json.RawMessage
}

// item is a message of Chat Completions, or an item of the Responses API.
type item struct {
	function
	Type, Role      string
	Content, Output json.RawMessage
	CallID          string `json:"call_id"`
	ToolCallID      string `json:"tool_call_id"`
	Calls           []struct {
		ID       string
		Function function
	} `json:"tool_calls"`
	Details   []struct{ Text, Signature string } `json:"reasoning_details"`
	Encrypted string                             `json:"encrypted_content"`
	Summary   Content
}

// parse reads all but the messages. It reads a request of any protocol as one of
// the Messages API, so that one script and one set of checks serve all.
func (r *Request) parse(body []byte) error {
	if r.protocol == messagesProtocol {
		messages := r.Messages
		r.Messages = nil
		err := json.Unmarshal(body, r)
		r.Messages = messages
		return err
	}
	var given openAIRequest
	if err := json.Unmarshal(body, &given); err != nil {
		return err
	}
	if r.protocol == responsesProtocol && (given.Store == nil || *given.Store) {
		return errors.New("store must be false")
	}
	r.Model, r.Stream, r.ToolChoice.Type = given.Model, given.Stream, given.ToolChoice
	r.MaxTokens = cmp.Or(given.MaxTokens, given.MaxCompletion, given.MaxOutput)
	if given.Instructions != "" {
		r.System = Content{{Type: "text", Text: given.Instructions}}
	}
	for _, tool := range given.Tools {
		if r.protocol == chatProtocol {
			tool.function = tool.Function
		}
		r.Tools = append(r.Tools, Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Parameters})
	}
	return nil
}

// parseItem reads one item of the list of messages.
func (r *Request) parseItem(data []byte) error {
	if r.protocol == messagesProtocol {
		r.Messages = append(r.Messages, Message{})
		return json.Unmarshal(data, &r.Messages[len(r.Messages)-1])
	}
	var said item
	if err := json.Unmarshal(data, &said); err != nil {
		return err
	}
	return r.addItem(said)
}

func (r *Request) addItem(said item) error {
	const maxID = 40
	content, err := partsOf(said.Content, said.Output)
	id := cmp.Or(said.CallID, said.ToolCallID)
	switch {
	case err != nil:
		return err
	case len(id) > maxID:
		return fmt.Errorf("the id %s is too long", id)
	case said.Role == "system":
		r.System = content
	case said.Type == "reasoning":
		r.add("assistant", Block{Type: "thinking", Thinking: said.Summary.Text(), Signature: said.Encrypted})
	case said.Type == "function_call":
		r.add("assistant", Block{Type: "tool_use", ID: id, Name: said.Name, Input: json.RawMessage(said.Arguments)})
	case id != "":
		if len(content) == 0 || (said.Role == "tool" && content[len(content)-1].Type != "text") {
			return fmt.Errorf("the result of %s must be text", id)
		}
		result := Block{Type: "tool_result", ToolUseID: id, Content: content}
		content[0].Text, result.IsError = strings.CutPrefix(content[0].Text, "Error: ")
		r.add("user", result)
	default:
		for _, detail := range said.Details {
			r.add(said.Role, Block{Type: "thinking", Thinking: detail.Text, Signature: detail.Signature})
		}
		r.add(said.Role, r.withoutAttachments(content)...)
		for _, call := range said.Calls {
			r.add(said.Role, Block{Type: "tool_use", ID: call.ID, Name: call.Function.Name, Input: json.RawMessage(call.Function.Arguments)})
		}
	}
	return nil
}

func (r *Request) add(role string, blocks ...Block) {
	if len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role != role {
		r.Messages = append(r.Messages, Message{Role: role})
	}
	last := &r.Messages[len(r.Messages)-1]
	last.Content = append(last.Content, blocks...)
}

// withoutAttachments moves media back into the results that a user's message says they belong to.
func (r *Request) withoutAttachments(content Content) (rest Content) {
	var result *Block
	for _, block := range content {
		if block.Type != "text" && result != nil {
			result.Content = append(result.Content, block)
			continue
		}
		if result = r.resultNamedBy(block.Text); result == nil {
			rest = append(rest, block)
		}
	}
	return rest
}

func (r *Request) resultNamedBy(text string) *Block {
	if len(r.Messages) == 0 {
		return nil
	}
	last := r.Messages[len(r.Messages)-1].Content
	for i, block := range last {
		if block.ToolUseID != "" && strings.HasPrefix(text, "Part of the result of the call "+block.ToolUseID+",") {
			return &last[i]
		}
	}
	return nil
}

// partsOf reads content or output, which is a string or a list of parts.
func partsOf(content, output json.RawMessage) (blocks Content, err error) {
	raw := slices.Concat(content, output)
	if len(raw) == 0 || raw[0] == '"' {
		err = json.Unmarshal([]byte(cmp.Or(string(raw), `""`)), &blocks)
		return blocks, err
	}
	var parts []struct {
		Type, Text string
		Image      json.RawMessage `json:"image_url"`
		File       json.RawMessage
		FileData   json.RawMessage `json:"file_data"`
	}
	err = json.Unmarshal(raw, &parts)
	for _, part := range parts {
		block := Block{Type: "text", Text: part.Text}
		if part.Image != nil {
			block.Type, block.Source.Data = "image", string(part.Image)
		} else if file := string(part.File) + string(part.FileData); file != "" {
			block.Type, block.Source.Data = "document", file
		}
		blocks = append(blocks, block)
	}
	return blocks, err
}
