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
)

const tooLong = "prompt is too long"

var toolName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`) })

// check returns the reason for which the real API would answer 400.
func (r *Request) check(window int64) error {
	switch {
	case r.Model == "" || r.MaxTokens < 1 || len(r.Messages) == 0:
		return errors.New("model, max_tokens and messages are required")
	case r.Temperature != nil || r.TopP != nil || r.TopK != nil:
		return errors.New("temperature, top_p and top_k are not supported")
	case r.tokens() > window:
		return fmt.Errorf("%s: %d tokens > %d maximum", tooLong, r.tokens(), window)
	}
	return cmp.Or(r.checkTools(), r.checkBlocks(), r.checkRoles(), r.checkResults())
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

func (r *Request) checkBlocks() error {
	marks, images := []json.RawMessage{r.CacheControl}, 0
	for _, tool := range r.Tools {
		marks = append(marks, tool.CacheControl)
	}
	for _, block := range r.blocks() {
		marks = append(marks, block.CacheControl)
		switch {
		case block.Type == "text" && strings.TrimSpace(block.Text) == "":
			return errors.New("a text block is blank")
		case block.Type == "tool_use" && !strings.HasPrefix(string(block.Input), "{"):
			return fmt.Errorf("the input of %s is not an object", block.ID)
		case block.Type == "tool_result" && block.IsError && len(block.Content) == 0:
			return fmt.Errorf("the result of %s is an error with no content", block.ToolUseID)
		case block.Type == "thinking" && block.CacheControl != nil:
			return errors.New("a thinking block cannot have cache_control")
		case block.Type == "image":
			images++
		}
	}
	if images > maxImages {
		return fmt.Errorf("too many images: %d > %d", images, maxImages)
	}
	if len(slices.DeleteFunc(marks, func(mark json.RawMessage) bool { return mark == nil })) > maxBreakpoints {
		return fmt.Errorf("more than %d cache breakpoints", maxBreakpoints)
	}
	return nil
}

func (r *Request) checkRoles() error {
	previous := ""
	for i, message := range r.Messages {
		switch {
		case !slices.Contains([]string{"user", "assistant", "system"}, message.Role):
			return fmt.Errorf("messages.%d: unknown role %q", i, message.Role)
		case len(message.Content) == 0 && message.Role != "system":
			return fmt.Errorf("messages.%d: the content is empty", i)
		case message.Role == "system" && previous != "user" && previous != "system",
			message.Role == "user" && previous == "system":
			return fmt.Errorf("messages.%d: a system message must follow a user turn, and come last or before an assistant turn", i)
		}
		previous = message.Role
	}
	last := r.Messages[len(r.Messages)-1]
	paused := slices.ContainsFunc(last.Content, func(b Block) bool { return b.Type == "server_tool_use" })
	if last.Role == "assistant" && !paused {
		return errors.New("prefill is not supported: the conversation must end with a user message")
	}
	return nil
}

// checkResults wants each call answered at the start of the next user message.
func (r *Request) checkResults() error {
	var waiting []string
	used := map[string]bool{}
	for i, message := range r.Messages {
		for j, block := range message.Content {
			switch block.Type {
			case "tool_use":
				if used[block.ID] || (r.protocol == messagesProtocol && !toolName().MatchString(block.ID)) {
					return fmt.Errorf("messages.%d: the tool_use id %s is not unique, or has a character that is not allowed", i, block.ID)
				}
				used[block.ID] = true
				waiting = append(waiting, block.ID)
			case "tool_result":
				at := slices.Index(waiting, block.ToolUseID)
				if at < 0 {
					return fmt.Errorf("messages.%d: the tool_result for %s answers no call", i, block.ToolUseID)
				}
				if j > 0 && message.Content[j-1].Type != "tool_result" {
					return fmt.Errorf("messages.%d: tool_result blocks must come first", i)
				}
				waiting = slices.Delete(waiting, at, at+1)
			}
		}
		if message.Role != "assistant" && len(waiting) > 0 {
			return fmt.Errorf("messages.%d: no tool_result for %s", i, strings.Join(waiting, ", "))
		}
	}
	return nil
}
