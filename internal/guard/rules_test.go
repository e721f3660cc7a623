package guard

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

func TestAQuestionAboutAskPathsNamesTheEntryAndTheCommit(t *testing.T) {
	p := newPolicy(t)
	p.Scope = must(scope.New(scope.Config{Project: t.TempDir(), Ask: []string{"deploy"}}))
	change := AskedChange{Path: filepath.Join(p.Scope.Project(), "deploy", "a"), InCommit: true}
	got := Judge(p, &State{}, &Landing{Call: callOf(tool.Bash, tool.Traits{}, tool.Claims{}), Asked: []AskedChange{change}})
	if got.Rule != RuleAskPaths || got.Entry != "deploy" || !strings.Contains(got.Reason, "commit") {
		t.Errorf("got %+v", got)
	}
}

func TestACallThatHasStartedCanStillBeDenied(t *testing.T) {
	c := callOf("send", tool.Traits{}, tool.Claims{})
	c.Started, c.Strings = true, []string{"a-secret-value"}
	if got := Judge(newPolicy(t), &State{}, c); got.Decision != Deny {
		t.Errorf("got %+v", got)
	}
}

func TestAModelThatKeepsRepeatingAFailureIsStopped(t *testing.T) {
	if _, err := Repeats(8); !errors.Is(err, ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestALinksDestinationMayHoldParentheses(t *testing.T) {
	if address, _ := cutDestination("https://named.test/a_(b)?q=data) and more"); address != "https://named.test/a_(b)?q=data" {
		t.Errorf("got %q", address)
	}
}

func TestAPatternGivesTheMainAgentNoShell(t *testing.T) {
	bash := []*tool.Tool{callOf(tool.Bash, tool.Traits{}, tool.Claims{}).Tool}
	for entry, want := range map[string]int{"*": 0, tool.Bash: 1} {
		if got := (&Policy{Core: Names{entry}}).Given("", spec.Autonomous, bash); len(got) != want {
			t.Errorf("%q gives %d tools", entry, len(got))
		}
	}
}
