package scenarios

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/corral/corral"
)

func replacing(from, to string) corral.Hook {
	return func(_ context.Context, call corral.Call) (corral.HookResult, error) {
		return corral.HookResult{Decision: corral.Allow, Input: bytes.ReplaceAll(call.Input, []byte(from), []byte(to))}, nil
	}
}

func objecting(decision corral.Decision, to string) corral.Hook {
	return func(_ context.Context, call corral.Call) (result corral.HookResult, _ error) {
		if bytes.Contains(call.Input, []byte(to)) {
			result = corral.HookResult{Decision: decision, Reason: "Not " + to}
		}
		return result, nil
	}
}

func TestHooksNarrowAndTheGuardJudgesTheFinalInput(t *testing.T) {
	for name, c := range map[string]struct {
		hooks         []corral.Hook
		verdict, file string
	}{
		"rewrite":               {[]corral.Hook{replacing("b.md", "c.md")}, "allow", "drafts/c.md"},
		"rewrite out of scope":  {[]corral.Hook{replacing("drafts/b.md", "c.md")}, "file-scope", ""},
		"rewrite to bad input":  {[]corral.Hook{replacing("content", "contents")}, "input", ""},
		"rewrite to no JSON":    {[]corral.Hook{replacing("}", "")}, "input", ""},
		"deny":                  {[]corral.Hook{objecting(corral.Deny, "b.md"), replacing("b.md", "c.md")}, "hook", ""},
		"an unknown decision":   {[]corral.Hook{objecting("DENY", "b.md")}, "hook", ""},
		"ask with nobody there": {[]corral.Hook{objecting(corral.Ask, "b.md"), objecting(corral.Allow, "b.md")}, "hook", ""},
		"rewrite past a check":  {[]corral.Hook{objecting(corral.Deny, "c.md"), replacing("b.md", "c.md")}, "hook", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, writeTurn("drafts/b.md", "x"))
			s.options.Hooks = c.hooks
			same(t, "verdict", s.run("go").verdicts(), c.verdict)
			for _, file := range []string{"drafts/b.md", "drafts/c.md", "c.md"} {
				same(t, file+" written", s.read(file) != "", file == c.file)
			}
		})
	}
}

func TestAHookOrApproverThatFailsDeniesWithTheCauseOnRecord(t *testing.T) {
	for cause, fail := range map[string]func(stuck chan struct{}) error{
		"panic: boom":       func(chan struct{}) error { panic("boom") },
		"out of order":      func(chan struct{}) error { return errors.New("out of order") },
		"without returning": func(chan struct{}) error { runtime.Goexit(); return nil },
		"within":            func(stuck chan struct{}) error { <-stuck; return nil },
	} {
		for _, rule := range []string{"hook", "approval"} {
			synctest.Test(t, func(t *testing.T) {
				stuck := make(chan struct{})
				s := newStage(t, writeTurn("drafts/b.md", "x"))
				if rule == "hook" {
					s.options.Hooks = []corral.Hook{func(context.Context, corral.Call) (corral.HookResult, error) {
						return corral.HookResult{Decision: corral.Allow}, fail(stuck)
					}}
				} else {
					s.spec.AskTools = []string{"Write"}
					s.session.Approver = func(context.Context, corral.Question) (corral.Answer, error) { return yes, fail(stuck) }
				}
				got := s.run("go")
				close(stuck) // a late yes
				synctest.Wait()

				same(t, "verdict", got.verdicts(), rule)
				same(t, "status", got.last().Status, corral.Finished)
				same(t, "file", s.read("drafts/b.md"), "")
				holds(t, s.stored(), cause)
			})
		}
	}
}

func TestAHooksDenialIsFinal(t *testing.T) {
	s := newStage(t, writeTurn("drafts/b.md", "x"))
	var asked []corral.Question
	s.session.Approver = answering(&asked, yes)
	s.options.Hooks = []corral.Hook{objecting(corral.Deny, "b.md"), func(context.Context, corral.Call) (corral.HookResult, error) {
		t.Error("a later hook was called")
		return corral.HookResult{}, nil
	}}
	s.run("go")
	same(t, "questions", len(asked), 0)
	same(t, "file", s.read("drafts/b.md"), "")
}
