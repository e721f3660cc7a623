package corraltest

import (
	"cmp"
	"context"
	"encoding/json"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/wiring/verdicts"
)

// Case is one test case for [Verdicts]: a tool call and its expected verdict.
type Case struct {
	Name string // by default, the call
	Tool string
	// Input is a map, a struct or a json.RawMessage, or nil for none.
	Input any

	As      string                 // the subagent that makes the call; "" for the agent
	Mode    corral.Mode            // by default, the agent's
	Exposed bool                   // the session has received untrusted content
	Words   string                 // what the user has typed
	Results []corral.EarlierResult // what tools have returned

	// Context is passed to the hooks, as the context of a Send would be. The default is the test's context.
	Context context.Context

	Expect corral.Decision
	// Rule names the rule that is expected to decide. A denial by the rule "input" or "tool-set" fails the case
	// unless Rule names it.
	Rule string
}

// Verdicts tests an agent's policy. It fails the test for each case in which the hooks and the guard do not give
// the expected verdict. It runs no tool.
func Verdicts(t testing.TB, agent *corral.Agent, cases ...Case) {
	t.Helper()
	tester := verdicts.NewTester(setup.AgentOf(agent), setup.Options{})
	for _, c := range cases {
		row := verdicts.Row{Place: "case", Case: verdicts.Case{
			Name: c.Name, Tool: c.Tool, As: c.As, Mode: c.Mode, Exposed: c.Exposed, Words: c.Words, Results: c.Results, Expect: c.Expect, Rule: c.Rule,
		}}
		if c.Input != nil {
			var err error
			if row.Input, err = json.Marshal(c.Input); err != nil {
				t.Fatal(err)
			}
		}
		verify(cmp.Or(c.Context, t.Context()), t, tester, row)
	}
}

// VerdictsFile is like Verdicts, but reads the cases from a file in the format of `corral test`.
func VerdictsFile(t testing.TB, agent *corral.Agent, path string) {
	t.Helper()
	rows, err := verdicts.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	tester := verdicts.NewTester(setup.AgentOf(agent), setup.Options{})
	for _, row := range rows {
		verify(t.Context(), t, tester, row)
	}
}

func verify(ctx context.Context, t testing.TB, tester *verdicts.Tester, row verdicts.Row) {
	t.Helper()
	if err := tester.Run(ctx, row.Case); err != nil {
		t.Errorf("%s: %s: %v", row.Place, row.Title(), err)
	}
}
