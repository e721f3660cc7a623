package guard

import (
	"testing"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

func TestOnlyACommandMayAskForAControlFile(t *testing.T) {
	write := &Call{Tool: &tool.Tool{Traits: tool.Lookup(tool.Write).Traits}}
	if verdict := Judge(&Policy{}, &State{}, &Landing{Call: write, Control: []string{"a"}}); verdict.Decision != Deny {
		t.Errorf("got %+v", verdict)
	}
}

func TestJudgeLanding(t *testing.T) {
	one, two := []string{"a"}, []string{"a", "b"}
	for name, c := range map[string]struct {
		landing  Landing
		askTools Names
		mode     spec.Mode
		want     string
	}{
		"ordinary":                  {Landing{Unignored: one, Discards: 1, Room: 1}, Names{"Bash", "WebFetch", "knowledge_*"}, "", "allow "},
		"forbidden":                 {Landing{Forbidden: one, Control: one}, nil, "", "deny file-scope"},
		"forbidden after a yes":     {Landing{Forbidden: one, Approved: &Landing{}}, nil, "", "deny file-scope"},
		"control":                   {Landing{Control: one}, nil, "", "ask file-scope"},
		"control with nobody":       {Landing{Control: one}, nil, spec.Autonomous, "deny file-scope"},
		"control after a yes":       {Landing{Control: one, Approved: &Landing{Control: one}}, nil, "", "allow "},
		"more control than the yes": {Landing{Control: two, Approved: &Landing{Control: one}}, nil, "", "ask file-scope"},
		"Write asks":                {Landing{Unignored: one}, Names{"write"}, "", "ask approval"},
		"Edit asks":                 {Landing{Unignored: one}, Names{"Ed*"}, "", "ask approval"},
		"ignored":                   {Landing{}, Names{"Write"}, "", "allow "},
		"asked and approved":        {Landing{Unignored: one, Approved: &Landing{}}, Names{"Write"}, "", "allow "},
		"another diff":              {Landing{Unseen: true}, nil, "", "deny approval"},
		"too large":                 {Landing{Discards: 2, Room: 1}, nil, "", "ask approval"},
		"too large after a yes":     {Landing{Discards: 2, Room: 1, Approved: &Landing{Discards: 2}}, nil, "", "allow "},
		"too large since the yes":   {Landing{Discards: 2, Room: 1, Approved: &Landing{Discards: 2, Room: 2}}, nil, "", "ask approval"},
	} {
		c.landing.Call = &Call{Tool: &tool.Tool{Traits: tool.Lookup(tool.Bash).Traits}}
		verdict := Judge(&Policy{Ask: c.askTools}, &State{mode: c.mode}, &c.landing)
		if got := string(verdict.Decision) + " " + string(verdict.Rule); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
