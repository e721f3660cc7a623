package corral

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool/mcp"
)

// CheckOptions describe the session in which a call is supposed to be made.
type CheckOptions struct {
	// Session is as for Start, but no run is resumed and nobody is asked.
	Session SessionOptions
	// Exposed supposes that the session has received untrusted content.
	Exposed bool
	// Words are supposed to have been typed by the person.
	Words string
	// Unconfined supposes that another program, such as a stock Claude Code, carries the call
	// out: no sandbox holds a command, and no search leaves denied files out.
	Unconfined bool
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
	defer s.Close()
	agent := cmp.Or(call.Agent, s.spec.Name)
	if _, declared := s.subagents[agent]; !declared && agent != s.spec.Name {
		return Verdict{}, invalid(fmt.Errorf("there is no subagent %q; %s", agent, suggest.Hint(agent, s.policy.Subagents)))
	}
	all := slices.Concat(s.tools, mcp.Supposed(s.added.Servers(s.policy.Scope, s.folders), call.Tool))
	caller := dispatch.Caller{Name: agent, Subagent: agent != s.spec.Name, Tools: s.given(agent, all)}
	s.policy.FullSandbox = s.policy.FullSandbox && !options.Unconfined
	verdict := s.dispatcher.Check(ctx, caller, convo.Block{Name: call.Tool, Input: call.Input})
	if options.Unconfined && verdict.Decision != guard.Deny {
		if found, err := dispatch.FindsDenied(ctx, s.policy.Scope, call.Tool, call.Input); err != nil {
			return Verdict{}, err
		} else if found {
			verdict = guard.UnfilteredSearch(s.policy)
		}
	}
	return Verdict{
		Decision: Decision(verdict.Decision),
		Rule:     string(verdict.Rule),
		Reason:   s.mask.String(verdict.Reason),
		Place:    s.places.Place(verdict.Key, verdict.Entry),
	}, nil
}

// suppose makes a session in the state that the options describe, without starting it.
func (a *Agent) suppose(options CheckOptions) (*Session, error) {
	s, err := a.newSession(options.Session)
	if err != nil {
		return nil, err
	}
	facts := runlog.Facts{Words: []string{options.Words}}
	if options.Exposed {
		facts.Exposure = "as supposed"
	}
	s.dispatcher.Restore(guard.Mode(s.declaredMode()), guard.Mode(s.spec.Mode), facts)
	return s, nil
}
