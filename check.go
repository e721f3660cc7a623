package corral

import (
	"context"

	"github.com/corral/corral/internal/wiring"
)

// CheckOptions describe the session in which a call is supposed to be made.
type CheckOptions struct {
	// Session is as for Start, but no run is resumed and nobody is asked.
	Session SessionOptions
	// Exposed supposes that the session has received untrusted content.
	Exposed bool
	// Words are supposed to have been typed by the user.
	Words string
	// Results are supposed to have been returned earlier in the run.
	Results []EarlierResult
	// Unconfined supposes that another program, such as a stock Claude Code, carries the call
	// out: no sandbox holds a command, and no search leaves denied files out.
	Unconfined bool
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
	return s.Judge(ctx, wiring.Supposed{
		Agent: call.Agent, Tool: call.Tool, Input: call.Input, Exposed: options.Exposed, Words: options.Words, Results: options.Results,
	})
}

func (a *Agent) suppose(options CheckOptions) (*wiring.Setup, error) {
	session := options.Session.internal()
	session.Unconfined = options.Unconfined
	return wiring.Resolve(a.internal(), session)
}

// Reach returns what the agent, and then each subagent, can read, write, run and reach.
// Like Check, it runs nothing.
func (a *Agent) Reach(options CheckOptions) ([]Reach, error) {
	s, err := a.suppose(options)
	if err != nil {
		return nil, err
	}
	return s.Reach(), nil
}
