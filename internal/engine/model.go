package engine

import (
	"cmp"

	"github.com/corral/corral/internal/engine/convo"
)

// BytesPerToken is the usual size of a token, for when no server has counted them.
const BytesPerToken = 4

// Abilities is what a model can take, through one engine and on one server.
type Abilities struct {
	ContextTokens int64
	OutputTokens  int64 // in one reply
	// ResultBytes is the most text that one result should hold, so that the conversation
	// still fits. Zero sets no bound.
	ResultBytes          int
	Images, PDFs, Search bool
}

// Family is a line of models whose limits are known without asking a server.
type Family string

// The families. Any other model has none.
const (
	Claude Family = "claude"
	GPT    Family = "gpt"
	Gemini Family = "gemini"
)

// Model is what is known of a model before any server has been asked.
type Model struct {
	Abilities
	Name   string
	Family Family
	// MostOutputTokens replaces OutputTokens for a reply that was cut off.
	MostOutputTokens int64
	MostImages       int // in one request
	// Recent says that a Claude model takes system messages and the newest search tool.
	Recent bool
	// Remarks says that the model's text between tool calls comes as thinking blocks, on request.
	Remarks bool
	Effort  string
	Prices  *Prices // nil if they are not known
	// Settings are the user's, and take precedence over what a server reports.
	Settings Settings
}

// Settings are what the user can set for a model. A zero field is unset.
type Settings struct {
	ContextTokens, OutputTokens int64
	Effort                      string
	Prices                      *Prices
}

// With returns the model under the user's settings.
func (m Model) With(settings Settings) Model {
	m.Settings, m.Effort = settings, settings.Effort
	m.Prices = cmp.Or(settings.Prices, m.Prices)
	if settings.OutputTokens > 0 {
		m.OutputTokens, m.MostOutputTokens = settings.OutputTokens, settings.OutputTokens
	}
	return m.Within(cmp.Or(settings.ContextTokens, m.ContextTokens))
}

// Within returns the model with a context of this size. A result and a reply may each
// take a quarter of it, and a reply that was cut off a half.
func (m Model) Within(contextTokens int64) Model {
	m.ContextTokens = contextTokens
	m.ResultBytes = int(contextTokens / 4 * BytesPerToken)
	if m.Settings.OutputTokens == 0 {
		m.OutputTokens = min(m.OutputTokens, contextTokens/4)
		m.MostOutputTokens = min(m.MostOutputTokens, contextTokens/2)
	}
	return m
}

// Prices are in dollars for a million tokens.
type Prices struct {
	Input, Output, CacheRead, CacheWrite float64
	// A request with more than LongPrompt tokens of input has all its input and output prices multiplied by these factors.
	LongPrompt            int64
	LongInput, LongOutput float64
}

// Cost returns the dollars that one request cost, or 0 if the prices are not known.
func (p *Prices) Cost(usage convo.Usage) float64 {
	if p == nil {
		return 0
	}
	output := float64(usage.OutputTokens) * p.Output
	input := float64(usage.InputTokens)*p.Input +
		float64(usage.CacheReadTokens)*p.CacheRead +
		float64(usage.CacheWriteTokens)*p.CacheWrite
	if p.LongPrompt > 0 && usage.PromptTokens() > p.LongPrompt {
		input, output = input*p.LongInput, output*p.LongOutput
	}
	return (input + output) / 1e6
}
