package guard

import (
	"slices"
	"testing"

	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/spec"
)

// said is a kind of action whose rules say just these things.
type said []Verdict

func (said) Describe() (kind, target string)          { return "test", "" }
func (said) Approve(*Policy, Verdict, bool) fact.Fact { return fact.Fact{} }
func (s said) verdicts(*Policy, *State) []Verdict     { return s }

func TestTheStrictestVerdictWinsForAnyKindOfAction(t *testing.T) {
	approved := Verdict{Decision: Allow, Rule: "a", Reason: "Approved."}
	first, second := Verdict{Decision: Ask, Rule: "b", Reason: "One.", Advice: "Do so."}, Verdict{Decision: Ask, Rule: "c", Reason: "Two."}
	for want, action := range map[string]said{
		"allow  ":                {{}},
		"allow a Approved.":      {approved, {}},
		"ask b One. Do so.":      {first, approved},
		"ask b One. Two. Do so.": {approved, first, second},
		"deny d No.":             {first, {Decision: Deny, Rule: "d", Reason: "No."}, second},
	} {
		got := Judge(&Policy{}, &State{}, action)
		if string(got.Decision)+" "+string(got.Rule)+" "+got.Explanation() != want {
			t.Errorf("got %+v, want %s", got, want)
		}
		if alone := Judge(&Policy{}, &State{mode: spec.Autonomous}, action); (alone.Decision == Deny) != (got.Decision != Allow) {
			t.Errorf("%s: in autonomous mode, got %+v", want, alone)
		}
	}
	both := Judge(&Policy{}, &State{}, said{first, second})
	if cause, advice := both.Reason, both.Advice; cause != "One. Two." || advice != "Do so." || !slices.Equal(both.Asking, []Rule{"b", "c"}) {
		t.Errorf("got %q, %q and %v", cause, advice, both.Asking)
	}
}

func TestAYesToAHostLiftsNoRefusalAndOpensNoOtherHost(t *testing.T) {
	p, s := newPolicy(t), &State{}
	s.Apply((&Host{Address: "a.test:443"}).Approve(p, Verdict{}, false))
	for host, want := range map[Host]Decision{
		{Address: "a.test:443"}:               Allow,
		{Address: "a.test:80"}:                Ask,
		{Address: "b.test:443", Listed: true}: Allow,
		{Address: "a.test:443", Listed: true, Refusal: "its address is private"}: Deny,
	} {
		if got := Judge(p, s, &host); got.Decision != want {
			t.Errorf("%+v: got %+v", host, got)
		}
	}
}
