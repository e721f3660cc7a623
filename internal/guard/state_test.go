package guard

import (
	"testing"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

func TestWhatExposes(t *testing.T) {
	read, server := callOf(tool.Read, tool.Traits{}, tool.Claims{}), tool.Traits{Origin: tool.Server}
	remote := tool.Traits{Origin: tool.Server, Remote: true}
	p := newPolicy(t)
	file := p.Scope.Writable()[0] + "/a.md"
	narrowed := *p
	narrowed.UntrustedTools, narrowed.UntrustedPaths = Names{}, must(p.Scope.Patterns([]string{"inbox"}))
	download := callOf("download_to_sources", tool.Traits{}, tool.Claims{URL: "https://named.test"})
	for _, c := range []struct {
		policy *Policy
		call   *Call
		got    Received
		want   string
	}{
		{p, read, Received{From: []string{file}}, "drafts/a.md"},
		{&narrowed, fetchOf("https://named.test"), Received{}, "https://named.test"},
		{&narrowed, callOf(tool.WebSearch, tool.Traits{}, tool.Claims{}), Received{Failed: true}, "a web search"},
		{p, fetchOf("https://named.test"), Received{Failed: true, NothingFound: true}, ""},
		{p, download, Received{}, ""},
		{p, download, Received{Failed: true}, "https://named.test"},
		{p, download, Received{Failed: true, NothingFound: true, From: []string{file}}, ""},
		{p, read, Received{}, "the result of Read"},
		{p, read, Received{NothingFound: true}, ""},
		{&narrowed, callOf("mcp__a__b", server, tool.Claims{}), Received{}, ""},
		{&narrowed, callOf("mcp__a__b", remote, tool.Claims{}), Received{}, "the result of mcp__a__b"},
		{&narrowed, callOf(tool.Bash, tool.Traits{}, tool.Claims{}), Received{}, "the output of a command that could read untrusted.paths"},
	} {
		if got := AfterResult(c.policy, &State{}, c.call, c.got).Exposure; got != c.want {
			t.Errorf("%s with %+v: got %q, want %q", c.call.Name, c.got, got, c.want)
		}
	}
	if AfterImports(&narrowed, &State{}, Received{From: []string{file}, Mark: Mark{Path: file, Downloaded: true}}).Exposure == "" {
		t.Error("an imported download does not expose")
	}
}

func TestOnlyALinkOrATypedAddressVouchesForAURL(t *testing.T) {
	p, s := newPolicy(t), &State{}
	s.Apply(AfterPrompt(s, "look in the wiki", false))
	s.Apply(AfterResult(p, s, fetchOf("https://named.test"), Received{Links: []string{"https://linked.test"}}))
	for address, want := range map[string]Decision{"https://linked.test": Allow, "https://wiki": Ask} {
		if got := Judge(p, s, fetchOf(address)); got.Decision != want {
			t.Errorf("%s: got %+v", address, got)
		}
	}
}

func TestWhatCountsAfresh(t *testing.T) {
	for name, c := range map[string]struct {
		then               fact.Fact
		grant, turns, cost bool // whether each still holds
	}{
		"a resume":            {fact.Fact{Mode: "interactive", DeclaredMode: "interactive"}, false, false, true},
		"a wait":              {fact.Fact{Mode: "interactive", DeclaredMode: "interactive", Continued: true}, true, true, true},
		"going on at a limit": {fact.Fact{Renewed: true}, true, false, false},
	} {
		p, s, call := newPolicy(t), &State{mode: spec.Interactive}, sendOf(`{}`)
		s.Apply(Grant([]Rule{"step"}, p, call))
		s.Apply(fact.Fact{Usage: convo.Usage{Turns: 1, CostUSD: 1}})
		s.Apply(c.then)
		byTurns, byCost := *p, *p
		byTurns.Limits.Turns, byCost.Limits.Budget.Cost = 1, 1
		grant, turns, cost := Judge(p, s, call).Decision == Allow, NextTurn(&byTurns, s, 0) != nil, NextTurn(&byCost, s, 0) != nil
		if grant != c.grant || turns != c.turns || cost != c.cost {
			t.Errorf("after %s: the grant holds: %v, the turns: %v, the cost: %v", name, grant, turns, cost)
		}
	}
}

func TestASubagentThatGoesOnIsNotCountedAgain(t *testing.T) {
	c := callOf(tool.Agent, tool.Traits{}, tool.Claims{})
	c.Started = true
	if got := Allowed(newPolicy(t), c).Subagents; got != 0 {
		t.Errorf("got %d", got)
	}
}

func TestModes(t *testing.T) {
	if _, err := ChangeMode(&State{mode: spec.Autonomous}, spec.Autonomous); err != nil {
		t.Errorf("staying in a mode: %v", err)
	}
	s := &State{mode: spec.Interactive}
	if got := AfterPlan(s); got != spec.Interactive {
		t.Errorf("with no plan, got %s", got)
	}
	s.Apply(must(ChangeMode(s, spec.Plan)))
	if got := AfterPlan(s); got != spec.Interactive {
		t.Errorf("after a plan, got %s", got)
	}
}

func TestAHostThatHoldsASecretIsNeverPutToTheUser(t *testing.T) {
	if got := Judge(newPolicy(t), &State{}, &Host{Address: "a-secret-value.any.test:443"}); got.Decision != Deny {
		t.Errorf("got %+v", got)
	}
}
