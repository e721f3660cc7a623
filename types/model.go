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
	// CostUSD is in dollars. It covers the requests whose prices are known.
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

// Tokens is the sum of all four kinds.
func (u Usage) Tokens() int64 { return u.PromptTokens() + u.OutputTokens }

// PromptTokens is the input, cached or not.
func (u Usage) PromptTokens() int64 { return u.InputTokens + u.CacheReadTokens + u.CacheWriteTokens }

// A Meter sees every request to the model: the agent's, its subagents', summaries and searches.
// Either function may be nil. Both are called from many goroutines, with a context that carries
// the values of the one given to Session.Send.
type Meter struct {
	// Before may refuse the request. The Send then ends as Limited, with an error in which
	// errors.Is and errors.As find the one returned here. If that error wraps [ErrTemporary], the Send ends as Paused instead.
	Before func(context.Context, ModelRequest) error
	// After hears of each request that this Meter let pass, also of one that failed.
	After func(context.Context, ModelRequest, ModelResult)
}

// ModelRequest is one request to the model, with its retries.
type ModelRequest struct {
	Tenant, Run string
	// User and Metadata are those of the latest prompt that the run has taken.
	User     string
	Metadata map[string]string

	Agent  string // the agent's name, or a subagent's
	Engine spec.Engine
	Model  string
}

// ModelResult is how a request went.
type ModelResult struct {
	Usage    Usage
	Started  time.Time
	Duration time.Duration
	Err      error
}

// ModelError is found by errors.As, as a pointer, when the model's server answered with an error.
type ModelError struct {
	// Status is the HTTP status.
	Status int
}

func (e *ModelError) Error() string { return fmt.Sprintf("the model's server answered %d", e.Status) }
