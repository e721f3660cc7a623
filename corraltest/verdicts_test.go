package corraltest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
)

type complaints struct {
	testing.TB
	said []string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.said = append(c.said, fmt.Sprintf(format, args...))
}

func TestVerdictsFailsOnlyTheCasesThatDiffer(t *testing.T) {
	project := t.TempDir()
	agent, err := corral.New(corral.Spec{Name: "a", ExtraWritableDirs: []string{"drafts"}}, corral.Options{Project: project, Home: t.TempDir()})
	table := filepath.Join(project, "table.yaml")
	if err == nil {
		err = os.WriteFile(table, []byte("cases:\n- {tool: Bash, expect: deny}\n- {tool: Bash, expect: allow}\n"), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	heard, draft := &complaints{TB: t}, map[string]string{"file_path": "drafts/a.md"}
	corraltest.Verdicts(heard, agent,
		corraltest.Case{Tool: "Read", Input: draft, Expect: corral.Allow},
		corraltest.Case{Tool: "Read", Input: draft, Mode: corral.Interactive, Expect: corral.Ask, Rule: "step"},
		corraltest.Case{Name: "wishful", Tool: "Read", Input: draft, Expect: corral.Deny})
	corraltest.VerdictsFile(heard, agent, table)
	if len(heard.said) != 2 || !strings.Contains(heard.said[0], "wishful") || !strings.Contains(heard.said[1], "table.yaml:3") {
		t.Errorf("got %q", heard.said)
	}
}

func TestAHookGetsTheContextOfItsCase(t *testing.T) {
	type managerKey struct{}
	managersOnly := func(ctx context.Context, _ corral.Call) (corral.HookResult, error) {
		if ctx.Value(managerKey{}) == nil {
			return corral.HookResult{Decision: corral.Deny}, nil
		}
		return corral.HookResult{}, nil
	}
	refund := corral.NewTool(corral.ToolInfo{Name: "refund"}, func(context.Context, struct{}) (string, error) { return "", nil })
	agent, err := corral.New(corral.Spec{Name: "desk"}, corral.Options{Home: t.TempDir(), Tools: []corral.Tool{refund}, Hooks: []corral.Hook{managersOnly}})
	if err != nil {
		t.Fatal(err)
	}
	corraltest.Verdicts(t, agent,
		corraltest.Case{Tool: "refund", Expect: corral.Deny},
		corraltest.Case{Tool: "refund", Expect: corral.Allow, Context: context.WithValue(t.Context(), managerKey{}, true)})
}
