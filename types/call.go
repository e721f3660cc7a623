package types

import (
	"context"
	"encoding/json"

	"github.com/corral/corral/spec"
)

// Call is a tool call.
type Call struct {
	// Agent is the name of the agent or the subagent that makes it.
	Agent string
	Tool  string
	Input json.RawMessage

	Tenant, Run string
	// User and Metadata are those of the latest prompt that the run has taken.
	User     string
	Metadata map[string]string
	// ID is the model's own, as in the events. A model may use one twice.
	ID string
	// Key is an idempotency key: no other call of any run has it, and it stays the same when this
	// call is taken up again after a wait or a crash.
	Key string
}

// A Hook sees each call whose input is valid, of the agent and of its subagents, before the
// guard does. It can only narrow what runs: the guard judges the final input in any case.
//
// If a hook rewrites the input, the hooks before it are called once more, for their decision
// alone. An error, a panic, or no return within 30 seconds denies the call, but an error that
// wraps [ErrTemporary] leaves the call open.
// A hook may be called for several calls at once, and is called again for one that has waited.
type Hook func(ctx context.Context, call Call) (HookResult, error)

// HookResult is a hook's say. The zero value leaves the call to the guard.
type HookResult struct {
	// Decision is Deny or Ask to object. Allow is the same as no decision.
	Decision Decision
	// Reason goes to the model with a denial, and to the user with a question.
	Reason string
	// Input, if not nil, replaces the call's.
	Input json.RawMessage
}

// Decision is the outcome of a verdict.
type Decision string

// The decisions, from the strictest.
const (
	Deny  Decision = "deny"
	Ask   Decision = "ask"
	Allow Decision = "allow"
)

// Verdict is what the guard says of a call.
type Verdict struct {
	Decision Decision `json:"decision"`
	Rule     string   `json:"rule"`
	Reason   string   `json:"reason"`
	// Place is the "file:line" of the agent file that is behind the verdict, if one is.
	Place string `json:"place,omitempty"`
}

// EarlierResult is a tool's result as JSON, for the from and seen tests of AllowedCalls.
type EarlierResult struct {
	Tool   string          `yaml:"tool"`
	Result json.RawMessage `yaml:"result"`
}

// Reach is what the agent or one subagent can get at. Folders are real paths, and
// denied paths inside them stay denied.
type Reach struct {
	Agent string `json:"agent"`
	// Tools leaves out those of servers, which are known only once they have started.
	Tools []string `json:"tools"`
	// Servers are those whose tools it may be given.
	Servers []string `json:"servers,omitempty"`
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	// Shell is the sandbox in which it runs commands, or "" if it runs none.
	Shell spec.Sandbox `json:"shell,omitempty"`
	// Hosts are those that it may fetch from, or that its commands may call.
	Hosts []string `json:"hosts,omitempty"`
	// AllowedCalls are the conditions on which its calls are approved in advance.
	AllowedCalls map[string]spec.Arguments `json:"allowed_calls,omitempty"`
}
