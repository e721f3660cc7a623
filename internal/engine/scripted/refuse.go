package scripted

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The limits of the real API.
const (
	maxRequestBytes = 32 << 20
	maxBreakpoints  = 4
	maxImages       = 600
	defaultWindow   = 1_000_000
	bytesPerToken   = 4
	tokensPerMedia  = 1600
)

const tooLong = "prompt is too long"

var toolName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`) })

// check returns the reason for which the real API would answer 400.
func (r *reading) check(window int64) error {
	request, total := r.request, r.total()
	switch {
	case request.Model == "" || request.MaxTokens < 1 || len(request.Messages) == 0:
		return errors.New("model, max_tokens and messages are required")
	case request.Temperature != nil || request.TopP != nil || request.TopK != nil:
		return errors.New("temperature, top_p and top_k are not supported")
	case r.tokens() > window:
		return fmt.Errorf("%s: %d tokens > %d maximum", tooLong, r.tokens(), window)
	case total.fault != nil:
		return total.fault
	case total.images > maxImages:
		return fmt.Errorf("too many images: %d > %d", total.images, maxImages)
	case total.cacheMarks+request.cacheMarks() > maxBreakpoints:
		return fmt.Errorf("more than %d cache breakpoints", maxBreakpoints)
	}
	last := request.Messages[len(request.Messages)-1]
	paused := slices.ContainsFunc(last.Content, func(b Block) bool { return b.Type == "server_tool_use" })
	if last.Role == "assistant" && !paused {
		return errors.New("prefill is not supported: the conversation must end with a user message")
	}
	return nil
}

// cacheMarks counts the cache breakpoints that are not on a block.
func (r *Request) cacheMarks() (marks int) {
	if r.CacheControl != nil {
		marks++
	}
	for _, tool := range r.Tools {
		if tool.CacheControl != nil {
			marks++
		}
	}
	return marks
}

func (r *Request) checkTools() error {
	seen := map[string]bool{}
	for i, tool := range r.Tools {
		if !toolName().MatchString(tool.Name) || seen[tool.Name] {
			return fmt.Errorf("tools.%d: the name %q is invalid or not unique", i, tool.Name)
		}
		seen[tool.Name] = true
		if len(tool.AllowedDomains) > 0 && len(tool.BlockedDomains) > 0 {
			return fmt.Errorf("tools.%d: allowed_domains and blocked_domains exclude each other", i)
		}
		if tool.Type != "" && tool.Type != "custom" {
			continue
		}
		var schema struct {
			Type                string
			OneOf, AllOf, AnyOf json.RawMessage
		}
		if json.Unmarshal(tool.Schema, &schema) != nil || schema.Type != "object" {
			return fmt.Errorf(`tools.%d: input_schema must have the type "object"`, i)
		}
		if schema.OneOf != nil || schema.AllOf != nil || schema.AnyOf != nil {
			return fmt.Errorf("tools.%d: input_schema cannot have oneOf, allOf or anyOf at the top level", i)
		}
	}
	return nil
}

// fail notes a fault of a message, unless there is an earlier one.
func (t *tally) fail(message int, err error) {
	if t.fault == nil && err != nil {
		t.fault = fmt.Errorf("messages.%d: %w", message, err)
	}
}

func (t *tally) addBlocks(content Content) {
	for _, block := range content {
		t.fault = cmp.Or(t.fault, block.check())
		if block.CacheControl != nil {
			t.cacheMarks++
		}
		if block.Type == "image" {
			t.images++
		}
		if block.Source.Data != "" {
			t.mediaBytes += len(block.Source.Data) - tokensPerMedia*bytesPerToken
		}
		t.addBlocks(block.Content)
	}
}

func (b Block) check() error {
	switch {
	case b.Type == "text" && strings.TrimSpace(b.Text) == "":
		return errors.New("a text block is blank")
	case b.Type == "tool_use" && !strings.HasPrefix(string(b.Input), "{"):
		return fmt.Errorf("the input of %s is not an object", b.ID)
	case b.Type == "tool_result" && b.IsError && len(b.Content) == 0:
		return fmt.Errorf("the result of %s is an error with no content", b.ToolUseID)
	case b.Type == "thinking" && b.CacheControl != nil:
		return errors.New("a thinking block cannot have cache_control")
	}
	return nil
}

func (t *tally) addRole(message Message) error {
	previous := t.role
	switch t.role = message.Role; {
	case !slices.Contains([]string{"user", "assistant", "system"}, message.Role):
		return fmt.Errorf("unknown role %q", message.Role)
	case len(message.Content) == 0 && message.Role != "system":
		return errors.New("the content is empty")
	case message.Role == "system" && previous != "user" && previous != "system",
		message.Role == "user" && previous == "system":
		return errors.New("a system message must follow a user turn, and come last or before an assistant turn")
	}
	return nil
}

// addCalls wants each call answered at the start of the next user message.
func (r *reading) addCalls(t *tally, index int) error {
	messages := r.request.Messages
	content := messages[index].Content
	t.waiting = slices.Clone(t.waiting) // the tally before this one keeps its own
	for j, block := range content {
		switch block.Type {
		case "tool_use":
			// The map may still have ids from messages that this request no longer shares.
			first, seen := r.calls[block.ID]
			used := (seen && first < index && messages[first].Content.hasCall(block.ID)) || slices.Contains(t.waiting, block.ID)
			if used || (r.request.protocol == messagesProtocol && !toolName().MatchString(block.ID)) {
				return fmt.Errorf("the tool_use id %s is not unique, or has a character that is not allowed", block.ID)
			}
			r.calls[block.ID], t.waiting = index, append(t.waiting, block.ID)
		case "tool_result":
			at := slices.Index(t.waiting, block.ToolUseID)
			if at < 0 {
				return fmt.Errorf("the tool_result for %s answers no call", block.ToolUseID)
			}
			if j > 0 && content[j-1].Type != "tool_result" {
				return errors.New("tool_result blocks must come first")
			}
			t.waiting = slices.Delete(t.waiting, at, at+1)
		}
	}
	if messages[index].Role != "assistant" && len(t.waiting) > 0 {
		return fmt.Errorf("no tool_result for %s", strings.Join(t.waiting, ", "))
	}
	return nil
}
