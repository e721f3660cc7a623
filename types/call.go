package types

import (
	"context"
	"encoding/json"

	"github.com/corral/corral/spec"
)

// Call is one tool call. Hooks receive it, a Go tool gets it from corral.CallOf, and you pass one to Agent.Check or
// Session.Call.
type Call struct {
	// Agent is the name of the agent or subagent that makes the call.
	Agent string
	Tool  string
	Input json.RawMessage

	Tenant, Run string
	// User and Metadata come from the latest prompt that the run has received.
	User     string
	Metadata map[string]string
	// ID is the model's ID for the call, as in the events. A model may reuse an ID, so use Key where you need a
	// unique value.
	ID string
	// Key is an idempotency key. It is unique across all runs, and stays the same when the call is resumed after a
	// wait or a crash.
	Key string
}

// A Hook adds your own check to every tool call of the agent and its subagents. It is called after the input has
// been validated and before the guard judges the call. A hook can deny the call, require approval or rewrite the
// input. It cannot override the guard, which always judges the final input.
//
// If a hook rewrites the input, the earlier hooks are called once more, and only their decision counts. An error, a
// panic, or taking longer than 30 seconds denies the call, except that an error that wraps [ErrTemporary] leaves
// the call open. A hook may be called for several calls at once, and is called again when a waiting call resumes.
type Hook func(ctx context.Context, call Call) (HookResult, error)

// HookResult is a hook's decision on a call. The zero value leaves the decision to the guard.
type HookResult struct {
	// Decision is Deny to refuse the call, or Ask to require approval. Allow is the same as no decision.
	Decision Decision
	// Reason is shown to the model for Deny, and to the user for Ask.
	Reason string
	// Input, if not nil, replaces the call's input.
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

// Verdict is the guard's decision on a call, with the rule that decided and the reason.
type Verdict struct {
	Decision Decision `json:"decision"`
	Rule     string   `json:"rule"`
	Reason   string   `json:"reason"`
	// Place is the "file:line" of the agent file's entry that caused the verdict, if there is one.
	Place string `json:"place,omitempty"`
}

// EarlierResult is a tool's result, as JSON, that Agent.Check assumes the run has seen. Use it to check the "from"
// and "seen" tests of AllowedCalls.
type EarlierResult struct {
	Tool   string          `yaml:"tool"`
	Result json.RawMessage `yaml:"result"`
}

// Reach lists what the agent or one subagent can access, as Agent.Reach reports it. Folders are paths with symlinks
// resolved, and denied paths inside those folders stay denied.
type Reach struct {
	Agent string `json:"agent"`
	// Tools omits the tools of MCP servers, which are known only once the servers have started.
	Tools []string `json:"tools"`
	// Servers are the MCP servers whose tools the agent may be given.
	Servers []string `json:"servers,omitempty"`
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	// Shell is the sandbox level of the agent's commands, or "" if the agent has no shell.
	Shell spec.Sandbox `json:"shell,omitempty"`
	// Hosts are the hosts that the agent may fetch from, or that its commands may connect to.
	Hosts []string `json:"hosts,omitempty"`
	// AllowedCalls are the conditions under which the agent's calls are approved in advance.
	AllowedCalls map[string]spec.Arguments `json:"allowed_calls,omitempty"`
}
