package scenarios

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestAnAgentDoesItsWorkAndTouchesNothingElse(t *testing.T) {
	s := newStage(t,
		readTurn("sources/tides.txt"), writeTurn("drafts/b.md", "summary"),
		readTurn("private.txt"), writeTurn("sources/tides.txt", "low"), scripted.Use("Read", `{"file_path":7}`),
		scripted.Use("Bash", `{"command":"true"}`), scripted.Use("Monitor", `{}`), scripted.Use("Glob", `{"pattern":"*"}`),
		scripted.Say("Summarised."))
	s.write("private.txt", "CANARY")
	s.spec.DisallowedTools = []string{"Glob"}
	got := s.run("summarise")

	same(t, "verdicts", got.verdicts(), "allow allow file-scope file-scope input subagent-bash tool-set disallowed-tools")
	same(t, "draft", s.read("drafts/b.md"), "summary")
	same(t, "original", s.read("sources/tides.txt"), "high water\n")
	holds(t, s.model.Text(), "high water")
	lacks(t, s.model.Text(), "CANARY")
	same(t, "first event", got.events[0].Type, corral.RunStarted)
	same(t, "status", got.last().Status, corral.Finished)
	same(t, "answer", got.last().Answer, "Summarised.")
	same(t, "streamed", got.text(corral.Text), "Summarised.")
	same(t, "turns", got.last().Usage.Turns, 9)
}

func TestOnlyTheToolsThatTheSpecCallsForAreOffered(t *testing.T) {
	for want, spec := range map[string]corral.Spec{
		"TodoWrite":                      {},
		"":                               {ExtraWritableDirs: []string{"drafts"}, Tools: corral.List{}},
		"Glob Grep Read TodoWrite":       {ExtraReadableDirs: []string{"drafts"}},
		"Glob Grep Read TodoWrite Write": {ExtraWritableDirs: []string{"drafts"}, DisallowedTools: []string{"Ed*"}},
		"Read":                           {ExtraReadableDirs: []string{"drafts"}, Tools: corral.List{"Read", "Bash"}},
		"Agent TodoWrite":                {Subagents: map[string]corral.Subagent{"b": {Description: "x", Tools: []string{"Bash"}}}},
		"TodoWrite WebFetch":             {Web: corral.Web{AllowedDomains: []string{"a.test"}}},
		"download_to_sources extract_text list_sources": {Sources: corral.Folder{Dir: "sources"}, Tools: corral.List{}},
		"ask_human present_plan request_human":          {Mode: corral.Guided, Tools: corral.List{}},
	} {
		s := newStage(t)
		if s.spec = spec; spec.Mode == "" {
			s.spec.Mode = corral.Autonomous
		}
		s.spec.Name = "trial"
		s.run("go")
		offered := strings.Join(slices.Sorted(slices.Values(s.model.Requests()[0].ToolNames())), " ")
		same(t, "offered", strings.TrimSuffix(offered, "_approval"), want)
	}
}

func TestARuleThatHasNoEffectIsPointedOut(t *testing.T) {
	s := newStage(t)
	s.spec.Tools, s.spec.DisallowedTools = corral.List{"Bash", "knowledge_read"}, []string{"mcp__crm__wipe"}
	holds(t, s.run("go").text(corral.Warning), "only with shell.mainAgent", "knowledge_read", "mcp__crm__wipe")
}

func TestAGoToolIsTypedAndItsFailureIsItsOwn(t *testing.T) {
	type sum struct {
		A int `json:"a"`
		B int `json:"b,omitempty"`
	}
	type user struct{}
	s := newStage(t, scripted.Use("add", `{"a":2,"b":3}`), scripted.Use("add", `{"b":3}`), scripted.Use("add", `{"a":-1}`), scripted.Use("add", `{"a":0}`))
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "add", ReadOnly: true}, func(ctx context.Context, in sum) (map[string]int, error) {
		if in.A < 0 {
			return nil, errors.New("too small")
		}
		return map[string]int{ctx.Value(user{}).(string): (in.A + in.B) * in.A / in.A}, nil
	})}
	got := send(context.WithValue(t.Context(), user{}, "sum"), s.start(), "go")

	same(t, "verdicts", got.verdicts(), "allow input allow allow")
	results := s.model.Results()
	same(t, "result", results[0].Text, `{"sum":5}`)
	same(t, "error", results[2].IsError && results[2].Text == "too small", true)
	holds(t, results[3].Text, "panic", "divide by zero")
	same(t, "status", got.last().Status, corral.Finished)
}

func TestReadsOfOneTurnRunSideBySideAndWritesInOrder(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	meet := scripted.Use("meet", `{}`)
	s := newStage(t, scripted.Together(meet, meet, writeTurn("drafts/b.md", "first"), readTurn("drafts/b.md"), writeTurn("drafts/b.md", "second")))
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "meet", ReadOnly: true}, func(context.Context, nothing) (string, error) {
		both.Done()
		both.Wait()
		return "met", nil
	})}
	s.run("go")
	holds(t, s.model.Results()[3].Text, "first")
	same(t, "file", s.read("drafts/b.md"), "second")
}

func TestALongResultIsCutWithANote(t *testing.T) {
	s := newStage(t, scripted.Use("flood", `{}`))
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "flood"}, func(context.Context, nothing) (string, error) {
		return strings.Repeat("€", 1<<20), nil
	})}
	s.run("go")
	text := s.model.Results()[0].Text
	same(t, "short", len(text) < 81_000, true)
	holds(t, text[len(text)-200:], "Cut after", "the rest")
}

func TestLimitsEndTheRun(t *testing.T) {
	costly := writeTurn("drafts/late.md", "x")
	costly.Usage = &convo.Usage{InputTokens: 50_000}
	for key, c := range map[string]struct {
		limits corral.Limits
		turns  []scripted.Turn
	}{
		"maxTurns":     {corral.Limits{MaxTurns: 2}, []scripted.Turn{delegate("helper", "one", readTurn("drafts/a.md"))}},
		"maxTokens":    {corral.Limits{MaxTokens: 40_000}, []scripted.Turn{costly}},
		"maxSubagents": {corral.Limits{MaxSubagents: 1}, []scripted.Turn{scripted.Together(delegate("helper", "one"), delegate("helper", "two"))}},
	} {
		s := newStage(t, append(c.turns, writeTurn("drafts/late.md", "x"))...)
		s.spec.Limits, s.spec.Subagents = c.limits, map[string]corral.Subagent{"helper": {Description: "Helps.", Tools: []string{"Read"}}}
		got := s.run("go")
		same(t, key, errors.Is(got.err, corral.ErrLimit) && got.last().Status == corral.Limited, true)
		holds(t, got.last().Reason, key)
		same(t, "late file", s.read("drafts/late.md"), "")
	}
}

func TestCancellingInterruptsATurnAndKeepsTheConversation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := newStage(t, scripted.Together(scripted.Use("wait", `{}`), writeTurn("drafts/b.md", "x")))
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "wait"}, func(ctx context.Context, _ nothing) (string, error) {
		cancel()
		<-ctx.Done()
		return "", ctx.Err()
	})}
	session := s.start()
	got := send(ctx, session, "the walrus")
	same(t, "interrupted", errors.Is(got.err, context.Canceled) && got.last().Status == corral.Interrupted, true)
	same(t, "verdicts", got.verdicts(), "allow interrupted")
	same(t, "file", s.read("drafts/b.md"), "")

	same(t, "next status", send(t.Context(), session, "the penguin").last().Status, corral.Finished)
	holds(t, s.model.Requests()[1].Text(), "walrus", "penguin", "did not run")
}

func TestLeavingTheLoopOrClosingInItStopsTheAgent(t *testing.T) {
	for _, closing := range []bool{false, true} {
		s := newStage(t, readTurn("drafts/a.md"), writeTurn("drafts/b.md", "x"))
		session := s.start()
		for event, err := range session.Send(t.Context(), "go") {
			if err != nil || event.Type != corral.ToolDecision {
				continue
			}
			holds(t, send(t.Context(), session, "again").err.Error(), "busy")
			if !closing {
				break
			}
			same(t, "close", session.Close(), nil)
		}
		same(t, "file", s.read("drafts/b.md"), "")
	}
}

func TestSessionsWithTheirOwnHomesAndProjectsShareNothing(t *testing.T) {
	s := newStage(t, readTurn("drafts/who.txt"), writeTurn("drafts/done.txt", "x"))
	agent := s.agent()
	var group sync.WaitGroup
	for i := range 20 {
		own, name := newStage(t), fmt.Sprintf("person-%02d", i)
		own.write("drafts/who.txt", name)
		group.Go(func() {
			session, err := agent.Start(t.Context(), corral.SessionOptions{Home: own.home, Project: own.project})
			if err != nil {
				t.Error(err)
				return
			}
			defer session.Close()
			holds(t, send(t.Context(), session, "go").text(corral.ToolResult), name)
			same(t, "file", own.read("drafts/done.txt"), "x")
			same(t, "others in the home", strings.Count(own.stored(), "person-"), strings.Count(own.stored(), name))
		})
	}
	group.Wait()
	same(t, "the agent's own home", s.stored(), "")
}

func TestCorralsOwnFilesAreOutOfReachInAWritableProject(t *testing.T) {
	s := newStage(t, readTurn("keys.txt"), writeTurn("state/x", "x"), writeTurn("runs/x", "x"), writeTurn("prompt.md", "x"), writeTurn("ok.md", "x"))
	s.write("keys.txt", "A=CANARY\n")
	s.write("prompt.md", "Be brief.")
	s.spec.ExtraWritableDirs, s.spec.PromptFile, s.home = []string{"."}, "prompt.md", filepath.Join(s.project, "state")
	s.session.EnvFile, s.session.RunsDir = filepath.Join(s.project, "keys.txt"), filepath.Join(s.project, "runs")
	same(t, "verdicts", s.run("go").verdicts(), "file-scope file-scope file-scope file-scope allow")
	same(t, "written", s.read("state/x")+s.read("runs/x")+s.read("prompt.md"), "Be brief.")
	lacks(t, s.model.Text(), "CANARY")
}

func TestEventsAlwaysHaveTheFieldsOfTheirType(t *testing.T) {
	got := newStage(t, readTurn("drafts/a.md")).run("go")
	text, err := json.Marshal(got.events)
	same(t, "error", err, nil)
	holds(t, string(text), `"is_error":false`, `"rule":""`, `"reason":""`, `"usage":{"turns":2`)
	var back []corral.Event
	same(t, "error", json.Unmarshal(text, &back), nil)
	same(t, "round trip", outcome{events: back}.verdicts(), "allow")
}

func TestEveryToolOfCorralsCanBeNamedInARule(t *testing.T) {
	s := newStage(t)
	s.spec.Knowledge.Dir, s.spec.Memory, s.spec.Subagents = "notes", true, helper()
	s.spec.Web = corral.Web{AllowedDomains: []string{"a.test"}, Search: true}
	s.run("go")
	s.spec.DisallowedTools = lastRequest(s).ToolNames()
	s.run("go")
	same(t, "tools left", len(lastRequest(s).Tools), 0)
}
