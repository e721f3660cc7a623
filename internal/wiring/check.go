package wiring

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
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp"
	"github.com/corral/corral/spec"
	"github.com/corral/corral/types"
)

// Hypothetical is a call, and what is supposed to have happened before it.
type Hypothetical struct {
	Agent   string // "" for the main agent
	Tool    string
	Input   json.RawMessage
	Exposed bool
	Words   string
	Results []types.EarlierResult
}

// Judge returns the verdict that a call would get from the hooks and the guard of a real run. It runs nothing.
func (s *Setup) Judge(ctx context.Context, supposed Hypothetical) (types.Verdict, error) {
	agent := cmp.Or(supposed.Agent, s.Spec.Name)
	if _, declared := s.Subagents[agent]; !declared && agent != s.Spec.Name {
		return types.Verdict{}, setup.Invalid(fmt.Errorf("there is no subagent %q; %s", agent, suggest.Hint(agent, s.Policy.SubagentNames())))
	}
	past := []fact.Fact{s.firstFact(), {Words: []string{supposed.Words}}}
	if supposed.Exposed {
		past = append(past, fact.Fact{Exposure: "as supposed"})
	}
	tools := s.NewTools(Runtime{})
	for _, result := range supposed.Results {
		noted, err := s.afterResult(result, tools.All)
		if err != nil {
			return types.Verdict{}, setup.Invalid(err)
		}
		past = append(past, noted)
	}
	all := slices.Concat(tools.All, mcp.AssumedTools(s.Servers, supposed.Tool))
	caller := dispatch.Caller{Name: agent, Subagent: agent != s.Spec.Name, Tools: s.Given(agent, s.firstMode(), all)}
	dispatcher := s.NewDispatcher(dispatch.NewMeter(s.Policy, nil), nil, tools)
	dispatcher.Meter.Replay(past)
	var verdict guard.Verdict
	if supposed.Tool == RequestTool && !slices.Contains(tool.NamesOf(all), supposed.Tool) {
		request, err := s.RequestAction(supposed.Input)
		if err != nil {
			return types.Verdict{}, setup.Invalid(err)
		}
		verdict = dispatch.Look(dispatcher.Meter, func(state *guard.State) guard.Verdict { return guard.Judge(s.Policy, state, request) })
	} else {
		verdict = dispatcher.Check(ctx, caller, convo.Block{Name: supposed.Tool, Input: supposed.Input})
	}
	return types.Verdict{
		Decision: verdict.Decision,
		Rule:     string(verdict.Rule),
		Reason:   s.Mask.String(verdict.Explanation()),
		Place:    s.Lines.Place(verdict.Key, verdict.Entry),
	}, nil
}

func (s *Setup) afterResult(result types.EarlierResult, own []*tool.Tool) (fact.Fact, error) {
	all := slices.Concat(own, mcp.AssumedTools(s.Servers, result.Tool))
	at := slices.Index(tool.NamesOf(all), result.Tool)
	switch {
	case at < 0:
		return fact.Fact{}, fmt.Errorf("there is no tool %q to have given a result; %s", result.Tool, suggest.Hint(result.Tool, tool.NamesOf(all)))
	case !json.Valid(result.Result):
		return fact.Fact{}, fmt.Errorf("the result of %s is missing, or not JSON", result.Tool)
	}
	call := &guard.Call{Name: result.Tool, Tool: all[at]}
	return guard.AfterResult(s.Policy, &guard.State{}, call, guard.Received{Structured: result.Result}), nil
}

// firstFact is the one that a new run starts with.
func (s *Setup) firstFact() fact.Fact {
	return guard.Start(&guard.State{}, s.Options.Mode, s.Spec.Mode)
}

func (s *Setup) firstMode() spec.Mode { return spec.Mode(s.firstFact().Mode) }
