package corral

import (
	"context"

	"github.com/corral/corral/internal/wiring"
)

// CheckOptions describe the hypothetical session in which [Agent.Check] judges a call.
type CheckOptions struct {
	// Session holds the options that you would pass to Start. No run is resumed, and the approver is never called.
	Session SessionOptions
	// Exposed assumes that the session has received untrusted content.
	Exposed bool
	// Words is text that the user is assumed to have typed.
	Words string
	// Results are results that tools are assumed to have returned earlier in the run.
	Results []EarlierResult
	// Unconfined assumes that another program, such as an unmodified Claude Code, runs the call. Commands then have
	// no sandbox, and searches do not skip denied files.
	Unconfined bool
}

// Check returns the verdict that the hooks and the guard would give a call in a real run. Use it to test or explain
// an agent's policy. An empty call.Agent means the main agent.
//
// Check runs no tool and starts no MCP server. So for a server's tool, Check assumes that the tool exists, cannot
// validate its input, and does not know whether the server marks the tool as destructive.
func (a *Agent) Check(ctx context.Context, call Call, options CheckOptions) (Verdict, error) {
	s, err := a.suppose(options)
	if err != nil {
		return Verdict{}, err
	}
	return s.Judge(ctx, wiring.Hypothetical{
		Agent: call.Agent, Tool: call.Tool, Input: call.Input, Exposed: options.Exposed, Words: options.Words, Results: options.Results,
	})
}

func (a *Agent) suppose(options CheckOptions) (*wiring.Setup, error) {
	session := options.Session.internal()
	session.Unconfined = options.Unconfined
	return wiring.Resolve(a.internal(), session)
}

// Reach reports which folders, tools, commands and hosts the main agent can access, followed by the same for each
// subagent. Use it to review an agent's permissions. Like Check, Reach runs nothing.
func (a *Agent) Reach(options CheckOptions) ([]Reach, error) {
	s, err := a.suppose(options)
	if err != nil {
		return nil, err
	}
	return s.Reach(), nil
}
