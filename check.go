package corral

import (
	"context"
	"encoding/json"

	"github.com/corral/corral/internal/setup"
)

// CheckOptions describe the session in which a call is supposed to be made.
type CheckOptions struct {
	// Session is as for Start, but no run is resumed and nobody is asked.
	Session SessionOptions
	// Exposed supposes that the session has received untrusted content.
	Exposed bool
	// Words are supposed to have been typed by the person.
	Words string
	// Results are supposed to have been returned earlier in the run.
	Results []EarlierResult
	// Unconfined supposes that another program, such as a stock Claude Code, carries the call
	// out: no sandbox holds a command, and no search leaves denied files out.
	Unconfined bool
}

// EarlierResult is a tool's result as JSON, for the from and seen tests of AllowedCalls.
type EarlierResult struct {
	Tool   string
	Result json.RawMessage
}

// Verdict is what the guard says of a call.
type Verdict struct {
	Decision Decision `json:"decision"`
	Rule     string   `json:"rule"`
	Reason   string   `json:"reason"`
	// Place is the "file:line" of the agent file that is behind the verdict, if one is.
	Place string `json:"place,omitempty"`
}

// Check returns the verdict that a call would get, from the hooks and the guard of a real run.
// It runs nothing and starts no server, so it takes a server's tool on trust: it cannot know that
// the tool exists, its schema, or that its server marks it destructive.
// An empty call.Agent is the main agent.
func (a *Agent) Check(ctx context.Context, call Call, options CheckOptions) (Verdict, error) {
	s, err := a.suppose(options)
	if err != nil {
		return Verdict{}, err
	}
	supposed := setup.Supposed{Agent: call.Agent, Tool: call.Tool, Input: call.Input, Exposed: options.Exposed, Words: options.Words}
	for _, result := range options.Results {
		supposed.Results = append(supposed.Results, setup.Result(result))
	}
	v, err := s.Judge(ctx, supposed)
	return Verdict{Decision: Decision(v.Decision), Rule: v.Rule, Reason: v.Reason, Place: v.Place}, err
}

func (a *Agent) suppose(options CheckOptions) (*setup.Setup, error) {
	session := options.Session.internal()
	session.Unconfined = options.Unconfined
	return a.internal().Resolve(session)
}
