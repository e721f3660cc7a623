// Package engine is the contract between Corral and a model's provider. An engine
// turns a conversation into the model's next message. It owns no tools and no policy.
package engine

import (
	"context"
	"errors"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/types"
)

// ErrContextFull means that the conversation no longer fits. The caller shortens it and tries again.
var ErrContextFull = errors.New("the conversation does not fit the model's context")

// StatusError is among the causes of an error that the model's server answered with.
type StatusError = types.ModelError

// An Engine opens one Thread for each conversation: the agent's, and each subagent's.
type Engine interface {
	Open() Thread
}

// A Thread serves one conversation, one request at a time.
type Thread interface {
	// Next makes one request to the model, retrying what is worth it. The request is
	// whole each time. It usually extends the last by the reply, as recorded, and its
	// results; it need not, and a thread that keeps state has to notice.
	// After an error or a cancellation the thread can be used again.
	Next(ctx context.Context, request Request, progress Progress) (Reply, error)
	// Abilities says what the model can take, as far as the thread has learnt.
	Abilities(model string) Abilities
	// Close ends whatever the thread started.
	Close() error
}

// Request is a whole conversation. Several User messages may follow one another.
type Request struct {
	Model    string
	Prefix   *convo.Prefix
	Messages []*convo.Message
	TextOnly bool // the model is told to call no tool, which some servers ignore
}

// Progress hears of a reply while it is being written, from one goroutine at a time
// and never after Next has returned.
type Progress interface {
	// Text is the next piece of what the model says to the user.
	Text(delta string)
	// Retry says why the request is being made again. The text so far is void.
	Retry(cause string)
}

// Silent is the Progress of a reply that nobody watches.
type Silent struct{}

// Text does nothing.
func (Silent) Text(string) {}

// Retry does nothing.
func (Silent) Retry(string) {}

// Stop is why the model stopped.
type Stop int

// The reasons to stop. A reply holds calls only with Calling.
const (
	Done    Stop = iota // it has finished its turn
	Calling             // it waits for the results of its calls
	Paused              // send the conversation again, with this reply last
	CutOff              // it ran out of room; an unfinished call has been dropped
	Refused             // it declined; the message is empty, and Detail says why
	BadCall             // the server dropped a tool call as malformed; the message is empty, and Detail says why
)

// Reply is the model's message.
type Reply struct {
	Message *convo.Message // may have no blocks, and never has a blank text block
	Stop    Stop
	Detail  string
	Usage   convo.Usage // the tokens and the cost of every attempt; the caller counts Turns
	// Filled is the share of the model's context, 0 to 1, that the conversation now takes.
	Filled float64
	// StaleThinking means that the request went through only without its thinking
	// blocks, so the caller must drop them for good.
	StaleThinking bool
}

// Query is one web search. At most one of the two lists is set.
type Query struct {
	Model            string
	Text             string
	Allowed, Blocked []string // domains
}

// Found is the outcome of a search.
type Found struct {
	Summary string
	Hits    []Hit
	Usage   convo.Usage
}

// Hit is one page that a search found.
type Hit struct{ Title, URL string }
