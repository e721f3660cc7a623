package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/types"
)

func hookReturning(result types.HookResult, err error) types.Hook {
	return func(context.Context, types.Call) (types.HookResult, error) { return result, err }
}

func TestAHookThatFailsOrAsksKeepsTheCallFromRunning(t *testing.T) {
	for name, c := range map[string]struct {
		hook types.Hook
		open bool
	}{
		"it fails":             {hookReturning(types.HookResult{}, errDown), false},
		"it fails temporarily": {hookReturning(types.HookResult{}, ErrTemporary), true},
		"it asks":              {hookReturning(types.HookResult{Decision: guard.Ask}, nil), false},
	} {
		p := newPath(t, ask.No)
		p.Policy.Ask, p.Hooks = nil, []types.Hook{c.hook}
		if text, err := p.pay(); p.payments > 0 || errors.Is(err, ErrTemporary) != c.open {
			t.Errorf("%s: got %q, %v and %d payments", name, text, err, p.payments)
		}
	}
}

func TestAnEarlierHookSeesALaterHooksRewrite(t *testing.T) {
	p := newPath(t, ask.Yes)
	type input struct {
		To string `json:"to,omitempty"`
	}
	pay, err := tool.Build(tool.Def[input]{Name: "pay", Run: func(context.Context, *tool.Call, input) (tool.Result, error) {
		p.payments++
		return tool.Result{}, nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	p.caller.Tools = []*tool.Tool{pay}
	check := func(_ context.Context, seen types.Call) (result types.HookResult, _ error) {
		if strings.Contains(string(seen.Input), "stranger") {
			result.Decision, result.Reason = guard.Deny, "No strangers."
		}
		return result, nil
	}
	p.Hooks = []types.Hook{check, hookReturning(types.HookResult{Input: json.RawMessage(`{"to":"stranger"}`)}, nil)}
	if text, _ := p.pay(); p.payments > 0 || !strings.Contains(text, "No strangers.") {
		t.Errorf("got %q, and %d payments", text, p.payments)
	}
}
