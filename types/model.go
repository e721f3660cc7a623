package types

import (
	"context"
	"fmt"
	"time"

	"github.com/corral/corral/spec"
)

// Usage counts requests to the model and their tokens, subagents included.
type Usage struct {
	Turns            int64 `json:"turns"`
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	// CostUSD is the cost in US dollars of the requests whose prices are known.
	CostUSD float64 `json:"cost_usd,omitempty"`
}

// Add adds other to the counts.
func (u *Usage) Add(other Usage) {
	u.Turns += other.Turns
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CacheReadTokens += other.CacheReadTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.CostUSD += other.CostUSD
}

// Tokens returns the sum of input, cache-read, cache-write and output tokens.
func (u Usage) Tokens() int64 { return u.PromptTokens() + u.OutputTokens }

// PromptTokens returns the number of input tokens, cached or not.
func (u Usage) PromptTokens() int64 { return u.InputTokens + u.CacheReadTokens + u.CacheWriteTokens }

// A Meter observes every request to the model, including those for subagents, summaries and web searches. Use one
// for billing or quotas. Either function may be nil. Both may be called from many goroutines at once, with a
// context that carries the values of the context given to Session.Send.
type Meter struct {
	// Before is called before each request, and refuses the request by returning an error. The Send then ends as
	// Limited, with an error that wraps the returned one. If the returned error wraps [ErrTemporary], the Send ends
	// as Paused instead.
	Before func(context.Context, ModelRequest) error
	// After is called after each request that this Meter allowed, even if the request failed.
	After func(context.Context, ModelRequest, ModelResult)
}

// ModelRequest describes one request to the model, including its retries.
type ModelRequest struct {
	Tenant, Run string
	// User and Metadata come from the latest prompt that the run has received.
	User     string
	Metadata map[string]string

	Agent  string // the agent's name, or a subagent's
	Engine spec.Engine
	Model  string
}

// ModelResult is the outcome of a request to the model.
type ModelResult struct {
	Usage    Usage
	Started  time.Time
	Duration time.Duration
	Err      error
}

// ModelError is an error response from the model's server. Test for a *ModelError with errors.As.
type ModelError struct {
	// Status is the HTTP status.
	Status int
}

func (e *ModelError) Error() string { return fmt.Sprintf("the model's server answered %d", e.Status) }
