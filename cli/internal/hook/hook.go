// Package hook puts a stock Claude Code's PreToolUse calls in the guard's terms, and its
// verdicts in Claude Code's.
package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/corral/corral/internal/text/textfile"
)

const (
	eventName = "PreToolUse"
	maxEvent  = 32 << 20 // bytes
)

// Event is what Claude Code tells a hook of one call.
type Event struct {
	Name      string `json:"hook_event_name"`
	Cwd       string `json:"cwd"`
	Tool      string `json:"tool_name"`
	Input     fields `json:"tool_input"`
	AgentID   string `json:"agent_id"`
	AgentType string `json:"agent_type"`
}

// Read reads one event.
func Read(from io.Reader) (*Event, error) {
	var event Event
	text, err := textfile.Decode(from, maxEvent)
	if err == nil {
		err = json.Unmarshal([]byte(text), &event)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("standard input is not a hook's JSON: %w", err)
	case event.Name != eventName:
		return nil, fmt.Errorf("the event is %q; register this hook for %s only", event.Name, eventName)
	case event.Tool == "" || event.Input == nil:
		return nil, errors.New("the event needs a tool_name and a tool_input")
	case event.AgentID != "" && event.AgentType == "":
		return nil, errors.New("the call is a subagent's, but the event has no agent_type")
	}
	return &event, nil
}

// Subagent returns the type of the subagent that made the call, or "".
// The main thread may have a type too, but has no id.
func (e *Event) Subagent() string {
	if e.AgentID == "" {
		return ""
	}
	return e.AgentType
}

// Object writes a decision to deny or to ask. There is no way to write "allow", which
// would lift Claude Code's own checks.
func Object(to io.Writer, deny bool, reason string) error {
	decision := "ask"
	if deny {
		decision = "deny"
	}
	return json.NewEncoder(to).Encode(map[string]map[string]string{"hookSpecificOutput": {
		"hookEventName": eventName, "permissionDecision": decision, "permissionDecisionReason": reason,
	}})
}
