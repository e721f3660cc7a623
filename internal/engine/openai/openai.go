// Package openai has the two engines that speak OpenAI's formats: the Responses API, with
// nothing stored on the server, and Chat Completions, which most other providers have copied.
package openai

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
)

const (
	pdfName  = "document.pdf" // the APIs want a file name
	filtered = "the provider's content filter stopped the reply"
)

// Responses declares the engine for the Responses API.
func Responses() engine.Kind {
	return kind("openai", wire.Protocol{Name: "Responses API", NewFormat: func() wire.Format { return &responses{} }})
}

// Chat declares the engine for Chat Completions.
func Chat() engine.Kind {
	return kind("openai-chat", wire.Protocol{Name: "Chat Completions", NewFormat: func() wire.Format { return &chat{} }, Fix: chatFix})
}

func kind(name string, protocol wire.Protocol) engine.Kind {
	protocol.URLHint, protocol.PDFs = "ends in /v1", engine.GPT
	return engine.Kind{
		Name: name,
		Provider: engine.Provider{
			DefaultURL:   "https://api.openai.com/v1",
			DefaultModel: "gpt-6.1-sol",
			URL:          "OPENAI_BASE_URL",
			Key:          "OPENAI_API_KEY",
			Headers:      "OPENAI_CUSTOM_HEADERS",
		},
		New: func(config engine.Config) (engine.Engine, error) {
			signIn := http.Header{}
			if key := config.Endpoint.Key(); key != "" {
				signIn.Set("Authorization", "Bearer "+key)
			}
			signedIn := protocol
			signedIn.Header = signIn
			return wire.New(config, signedIn)
		},
	}
}

// function is a tool as both formats describe it.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

func functionOf(tool convo.Tool) function {
	return function{tool.Name, tool.Description, tool.Schema}
}

// tokens is usage in either format. Unlike Anthropic's, its input includes what was cached.
type tokens struct {
	Input         int64   `json:"input_tokens"`
	Output        int64   `json:"output_tokens"`
	InputDetails  cached  `json:"input_tokens_details"`
	Prompt        int64   `json:"prompt_tokens"`
	Completion    int64   `json:"completion_tokens"`
	PromptDetails cached  `json:"prompt_tokens_details"`
	Total         int64   `json:"total_tokens"`
	Cost          float64 `json:"cost"` // from a gateway, in dollars
	// With the user's own key at a gateway, Cost is only the gateway's fee, and the provider bills the rest.
	OwnKey      *bool `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

type cached struct {
	Read    int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

// addTo sets the usage and the fees of an answer. An empty usage does not erase an earlier one.
func (t *tokens) addTo(answer *wire.Answer) {
	if *t == (tokens{}) {
		return
	}
	input := max(0, t.Input, t.Prompt)
	read := max(0, t.InputDetails.Read, t.PromptDetails.Read)
	written := max(0, t.InputDetails.Written, t.PromptDetails.Written)
	answer.Usage = convo.Usage{
		InputTokens:      max(0, input-read-written),
		OutputTokens:     max(0, t.Output, t.Completion, t.Total-input), // xAI and Gemini count reasoning only in the total
		CacheReadTokens:  read,
		CacheWriteTokens: written,
		CostUSD:          t.Cost,
	}
	if upstream := t.CostDetails.Upstream; *cmp.Or(t.OwnKey, new(upstream > 2*t.Cost)) { // not every reply has is_byok
		answer.Usage.CostUSD, answer.Fees = upstream, max(0, t.Cost)
	}
}

// splitResult returns a result's text and its media. Neither format can mark an error, so the text does.
func splitResult(result convo.Block) (text string, media []convo.Block) {
	var lines []string
	for _, part := range result.Content {
		if part.Kind == convo.Media {
			media = append(media, part)
		} else {
			lines = append(lines, part.Text)
		}
	}
	text = cmp.Or(strings.Join(lines, "\n"), "(see the attachment)")
	if result.IsError {
		text = "Error: " + text
	}
	return text, media
}

// content encodes a message's parts. Text alone goes as one string, which is all that some servers take.
func content[Part any](blocks []convo.Block, encode func(convo.Block) Part) any {
	if !slices.ContainsFunc(blocks, wire.IsMedia) {
		return (&convo.Message{Blocks: blocks}).Text()
	}
	parts := make([]Part, len(blocks))
	for i, block := range blocks {
		parts[i] = encode(block)
	}
	return parts
}

func textBlock(words string) convo.Block { return convo.Block{Kind: convo.Text, Text: words} }

func dataURL(media convo.Block) string {
	return "data:" + media.MediaType + ";base64," + base64.StdEncoding.EncodeToString(media.Data)
}

func isSet(member json.RawMessage) bool { return len(member) > 0 && string(member) != "null" }
