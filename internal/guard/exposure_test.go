package guard

import (
	"path/filepath"
	"testing"

	"github.com/corral/corral/internal/tool"
)

func TestWhichResultsExposeTheSession(t *testing.T) {
	base := newPolicy(t)
	file := filepath.Join(base.Scope.Project(), "inbox", "a")
	read := Received{From: []string{file}}
	trusting := Policy{TrustsFiles: true}
	builtin := func(name string) *Call { return callOf(name, tool.Traits{}, tool.Claims{}) }
	for name, c := range map[string]struct {
		policy  Policy
		call    *Call
		got     Received
		exposes bool
	}{
		"any file by default":        {Policy{}, builtin("Read"), read, true},
		"a trusted file":             {trusting, builtin("Read"), read, false},
		"a listed tool":              {Policy{TrustsFiles: true, UntrustedTools: Names{"Read"}}, builtin("Read"), read, true},
		"a listed file":              {Policy{UntrustedPaths: must(base.Scope.Patterns([]string{"inbox"}))}, builtin("Read"), read, true},
		"a file that is not listed":  {Policy{UntrustedPaths: must(base.Scope.Patterns([]string{"other"}))}, builtin("Read"), read, false},
		"a download":                 {trusting, builtin("Read"), Received{Mark: Mark{Path: file, Downloaded: true}}, true},
		"an exposed session's file":  {trusting, builtin("Read"), Received{Mark: Mark{Path: file}}, true},
		"the report of a write":      {Policy{}, builtin("Write"), read, false},
		"a tool that reads no files": {Policy{}, &Call{Tool: &tool.Tool{Traits: tool.Traits{Origin: tool.Builtin}}}, read, false},
	} {
		c.policy.Scope, c.policy.Web = base.Scope, base.Web
		if got := AfterResult(&c.policy, &State{}, c.call, c.got).Exposure; (got != "") != c.exposes {
			t.Errorf("%s: the exposure is %q", name, got)
		}
	}
}

func TestACommandsConnectionExposesTheSession(t *testing.T) {
	if AfterConnection(&State{}, "named.test:443").Exposure == "" {
		t.Error("the session is not exposed")
	}
}
