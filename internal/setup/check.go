package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool/mcp"
	"github.com/corral/corral/spec"
)

// Supposed is a call, and what is supposed to have happened before it.
type Supposed struct {
	Agent   string // "" for the main agent
	Tool    string
	Input   json.RawMessage
	Exposed bool
	Words   string
}

// Verdict is the guard's, masked and with its line of the agent file.
type Verdict struct {
	Decision     guard.Decision
	Rule, Reason string
	Place        string // "file:line", or ""
}

// Judge returns the verdict that a call would get from the hooks and the guard of a real run. It runs nothing.
func (s *Setup) Judge(ctx context.Context, supposed Supposed) (Verdict, error) {
	agent := cmp.Or(supposed.Agent, s.Spec.Name)
	if _, declared := s.Subagents[agent]; !declared && agent != s.Spec.Name {
		return Verdict{}, Invalid(fmt.Errorf("there is no subagent %q; %s", agent, suggest.Hint(agent, s.Policy.SubagentNames())))
	}
	past := []fact.Fact{s.firstFact(), {Words: []string{supposed.Words}}}
	if supposed.Exposed {
		past = append(past, fact.Fact{Exposure: "as supposed"})
	}
	tools := s.NewTools(Runtime{})
	all := slices.Concat(tools.All, mcp.Supposed(s.Servers, supposed.Tool))
	caller := dispatch.Caller{Name: agent, Subagent: agent != s.Spec.Name, Tools: s.Given(agent, s.firstMode(), all)}
	dispatcher := s.NewDispatcher(dispatch.NewMeter(s.Policy, nil, past), nil, tools)
	verdict := dispatcher.Check(ctx, caller, convo.Block{Name: supposed.Tool, Input: supposed.Input})
	return Verdict{
		Decision: verdict.Decision,
		Rule:     string(verdict.Rule),
		Reason:   s.Mask.String(verdict.Reason),
		Place:    s.Lines.Place(verdict.Key, verdict.Entry),
	}, nil
}

// firstFact is the one that a new run starts with.
func (s *Setup) firstFact() fact.Fact {
	return guard.Start(&guard.State{}, s.Options.Mode, s.Spec.Mode)
}

func (s *Setup) firstMode() spec.Mode { return spec.Mode(s.firstFact().Mode) }
