// Package fact describes a change to a session's state. The guard applies a fact
// in the same way when it happens and when a run is resumed.
// Its JSON is a stored format: add fields, never rename them.
package fact

import (
	"encoding/json"

	"github.com/corral/corral/internal/engine/convo"
)

// Fact is one change to a session's state. A field that is zero changes nothing.
type Fact struct {
	Mode string `json:"mode,omitempty" redact:"keep"`
	// DeclaredMode is the agent file's mode. It marks the start of a session, which resets the counts for the
	// limits and ends all grants.
	DeclaredMode string `json:"declared_mode,omitempty" redact:"keep"`
	// Continued says that the session continues the previous one, so the counts and the grants are kept.
	Continued bool `json:"continued,omitempty"`

	Exposure string   `json:"exposure,omitempty"` // untrusted content that was received
	Words    []string `json:"words,omitempty"`    // that the user typed
	Links    []string `json:"links,omitempty"`    // that a fetched page held
	Grants   []Grant  `json:"grants,omitempty"`

	// What the tests of allowedCalls rest on. Values are kept as digests.
	Vouched  []string `json:"vouched,omitempty" redact:"keep"`  // that a result held
	Approved []string `json:"approved,omitempty" redact:"keep"` // that the user said yes to
	Seen     []string `json:"seen,omitempty" redact:"keep"`     // words in the text of a result
	Composed []string `json:"composed,omitempty" redact:"keep"` // words in the input of an allowed call
	Spent    []Spent  `json:"spent,omitempty"`

	// Unknown are calls that may or may not have had their effect. Resolved has the keys of those that no longer matter.
	Unknown  []UnknownCall `json:"unknown,omitempty"`
	Resolved []string      `json:"resolved,omitempty" redact:"keep"`

	Usage     convo.Usage `json:"usage,omitzero"`
	Subagents int         `json:"subagents,omitempty"` // that were started
	Worked    int64       `json:"worked,omitempty"`    // nanoseconds; recorded only under a limit on time
	// Prompted says that the run has received a prompt, which resets the counts of turns, tokens and subagents.
	Prompted bool `json:"prompted,omitempty"`
	// Renewed says that the user reset the counts for the limits.
	Renewed bool `json:"renewed,omitempty"`

	// Masks are the placeholders for secrets that the model was shown. They are not stored, since the conversation
	// holds them.
	Masks []string `json:"-" redact:"keep"`
}

// Grant is an approval for the rest of the session. It applies to one rule only, so an approval from before the
// session was exposed does not settle a question about untrusted content.
type Grant struct {
	Rule   string `json:"rule" redact:"keep"`
	Tool   string `json:"tool"`
	Target string `json:"target" redact:"keep"` // a digest of what the call acts on
}

// UnknownCall is a call that started, and whose outcome is unknown.
type UnknownCall struct {
	Key     string          `json:"key" redact:"keep"` // its idempotency key
	Tool    string          `json:"tool"`
	Input   json.RawMessage `json:"input,omitempty"`   // as the model wrote it
	Counted bool            `json:"counted,omitempty"` // its amounts are in the totals of allowedCalls
}

// Spent is the amount that a call approved in advance adds to a total of allowedCalls.
type Spent struct {
	Total  string  `json:"total" redact:"keep"` // a digest of the entry and the argument
	Amount float64 `json:"amount"`
}
