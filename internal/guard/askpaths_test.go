package guard

import (
	"testing"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/tool"
)

func TestOnlyAVersionThatTheUserHadIsRestoredUnasked(t *testing.T) {
	file := func(hash string) changes.State { return changes.State{Kind: changes.File, Hash: hash} }
	command := &Call{Tool: &tool.Tool{Traits: tool.Traits{Shell: true}}}
	p, s := newPolicy(t), &State{}
	s.Apply((&Landing{Asked: []AskedChange{
		{Path: "/p/.envrc", Before: file("mine"), After: file("approved")},
		{Path: "/p/.npmrc", Before: file(""), After: file("approved")}, // it could not be read
	}}).Versions())
	for _, c := range []struct {
		change AskedChange
		want   Decision
	}{
		{AskedChange{Path: "/p/.envrc", After: file("mine")}, Allow},
		{AskedChange{Path: "/p/.envrc", After: file("approved")}, Allow},
		{AskedChange{Path: "/p/.envrc", After: file("other"), Committed: true}, Allow},
		{AskedChange{Path: "/p/.envrc", After: file("other")}, Ask},
		{AskedChange{Path: "/p/.envrc"}, Ask},
		{AskedChange{Path: "/p/.envrc", After: file("mine"), Control: true}, Allow},
		{AskedChange{Path: "/p/.envrc", After: file("other"), Control: true}, Ask},
		{AskedChange{Path: "/p/.npmrc", After: file("mine")}, Ask},
		{AskedChange{Path: "/p/.npmrc", After: file("")}, Ask},
	} {
		if got := Judge(p, s, &Landing{Call: command, Asked: []AskedChange{c.change}}); got.Decision != c.want {
			t.Errorf("%+v: got %+v", c.change, got)
		}
	}
	byFileTool := &Landing{Call: &Call{Tool: &tool.Tool{}}, Asked: []AskedChange{{Path: "/p/.envrc", After: file("mine"), Control: true}}}
	if got := Judge(p, s, byFileTool); got.Decision != Deny {
		t.Errorf("a file tool may restore a control file: %+v", got)
	}
}

func TestAnApprovedCommitApprovesNoRemoval(t *testing.T) {
	p, s := newPolicy(t), &State{}
	s.Apply((&Landing{Asked: []AskedChange{{Path: "/p/.envrc", After: changes.State{Kind: changes.File, Hash: "new"}, InCommit: true}}}).Versions())
	removal := &Landing{Call: &Call{Tool: &tool.Tool{Traits: tool.Traits{Shell: true}}}, Asked: []AskedChange{{Path: "/p/.envrc"}}}
	if got := Judge(p, s, removal); got.Decision != Ask {
		t.Errorf("got %+v", got)
	}
}

func TestCommitsThatCannotBeReadAskUntilThatIsApproved(t *testing.T) {
	unchecked := []string{".git"}
	for approved, want := range map[*Landing]Decision{nil: Ask, {}: Ask, {Unchecked: unchecked}: Allow} {
		landing := &Landing{Call: &Call{Tool: &tool.Tool{Traits: tool.Traits{Shell: true}}}, Unchecked: unchecked, Approved: approved}
		if got := Judge(newPolicy(t), &State{}, landing); got.Decision != want {
			t.Errorf("after %+v: got %+v", approved, got)
		}
	}
}
