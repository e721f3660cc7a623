package conformance

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/engine/scripted"
)

var (
	readTides = scripted.Use("Read", `{"file_path":"drafts/tides.txt"}`)
	writeNote = scripted.Use("Write", `{"file_path":"drafts/note.txt","content":"noon"}`)
)

func TestTextAndUsage(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		first, second := scripted.Together(scripted.Say("Looking."), readTides), scripted.Say("At noon.")
		first.Usage = &convo.Usage{InputTokens: 100, OutputTokens: 10, CacheWriteTokens: 50}
		second.Usage = &convo.Usage{InputTokens: 20, OutputTokens: 5, CacheReadTokens: 150}
		r.play(first, second)
		last := r.send("When?")
		want := corral.Usage{Turns: 2, InputTokens: 120, OutputTokens: 15, CacheReadTokens: 150, CacheWriteTokens: 50, CostUSD: last.Usage.CostUSD}
		if last.Status != corral.Finished || last.Answer != "At noon." || *last.Usage != want || want.CostUSD <= 0 {
			r.Errorf("%+v, %+v", last, last.Usage)
		}
		var order strings.Builder
		for _, event := range r.events {
			switch event.Type {
			case corral.Text:
				order.WriteString(strings.Trim(event.Text, "\n"))
			case corral.ToolDecision, corral.ToolResult:
				order.WriteString("<" + string(event.Type) + ">")
			}
		}
		if order.String() != "Looking.<tool_decision><tool_result>At noon." {
			r.Errorf("events: %s", &order)
		}
		r.send("Thanks.")
		r.wantSent("You teach tides.", "When?", "Looking.", "High water", "At noon.", "Thanks.")
	})
}

func TestALimitStopsTheRequests(t *testing.T) {
	for name, turn := range map[string]scripted.Turn{"allowed calls": readTides, "unknown tools": scripted.Use("Nothing", "")} {
		t.Run(name, func(t *testing.T) {
			onEveryEngine(t, func(r *trial) {
				r.spec.Limits.MaxTurns = 2
				r.play(turn, turn, turn, turn)
				_, err := r.try(r.Context(), "Go.")
				r.must(r.session.Close())
				if requests := len(r.model.Requests()); !errors.Is(err, corral.ErrLimit) || requests != 2 {
					r.Errorf("%v after %d requests", err, requests)
				}
			})
		})
	}
}

func TestAnInterruptedCall(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		ctx, interrupt := context.WithCancel(r.Context())
		r.tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "wait", Description: "Waits."}, func(ctx context.Context, _ struct{}) (string, error) {
			interrupt()
			<-ctx.Done()
			return "", ctx.Err()
		})}
		r.play(scripted.Use("wait", ""), scripted.Say("Back."))
		if last, err := r.try(ctx, "Go."); !errors.Is(err, context.Canceled) || last.Status != corral.Interrupted {
			r.Fatalf("%v, %+v", err, last)
		}
		if last := r.send("Go on."); last.Answer != "Back." || !r.model.Results()[0].IsError {
			r.Errorf("%+v, %+v", last, r.model.Results())
		}
	})
}

func TestAnInterruptedReply(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		ctx, interrupt := context.WithCancel(r.Context())
		stalled := writeNote
		stalled.Stall, stalled.Before = true, interrupt
		r.play(stalled)
		if _, err := r.try(ctx, "Go."); !errors.Is(err, context.Canceled) {
			r.Fatal(err)
		}
		r.send("Go on.")
		r.wantDecisions()
	})
}

func TestFaultsOfTheModel(t *testing.T) {
	cut, long := writeNote, scripted.Together(scripted.Say("Half"), writeNote)
	cut.Cut, long.Stop = true, "max_tokens"
	for name, fault := range map[string]scripted.Turn{
		"overloaded": scripted.Fail(529), "cut stream": cut, "error in the stream": {Text: "Half", StreamError: "overloaded_error"},
		"empty reply": {}, "out of tokens": long,
	} {
		t.Run(name, func(t *testing.T) {
			onEveryEngine(t, func(r *trial) {
				r.play(fault, readTides)
				if last := r.send("Go."); last.Answer != scripted.Final || r.read("drafts/note.txt") != "" {
					r.Errorf("%+v", last)
				}
				r.wantDecisions("Read allow")
			})
		})
	}
}

func TestCompaction(t *testing.T) {
	full := readTides
	full.Usage = &convo.Usage{InputTokens: 960_000, OutputTokens: 1}
	for name, turns := range map[string][]scripted.Turn{"nearly full": {readTides, full}, "too long": {readTides, readTides, scripted.TooLong()}} {
		t.Run(name, func(t *testing.T) {
			onEveryEngine(t, func(r *trial) {
				r.play(append(turns, writeNote)...)
				r.send("Go.")
				r.wantSent("A summary of the work")
				r.wantDecisions("Read allow", "Read allow", "Write allow")
			})
		})
	}
}

func TestResumeOnAnyEngine(t *testing.T) {
	for _, name := range engines.Names() {
		next := corral.Engine(name)
		t.Run("to "+string(next), func(t *testing.T) {
			if next == corral.EngineClaudeCode {
				needCLI(t)
			}
			onEveryEngine(t, func(r *trial) {
				r.options.Secrets = map[string]string{"KEY": canary + "-0123456789"}
				r.play(readTides, readTides, scripted.Say("At noon."), writeNote)
				r.send("When? The key is " + r.options.Secrets["KEY"])
				r.options.Engine = next
				r.resume()
				r.send("Note it.")
				r.wantSent("When?", "[redacted:KEY]", "High water", "High water", "At noon.", "Note it.")
				if r.read("drafts/note.txt") != "noon" {
					r.Error("the resumed run did not do its work")
				}
			})
		})
	}
}

func TestWebSearch(t *testing.T) {
	onEngines(t, []string{"api", "claude-code"}, func(r *trial) {
		r.spec.Web = corral.Web{AllowedDomains: []string{"tides.example"}, Search: true}
		r.play(scripted.Use("WebSearch", `{"query":"high water"}`))
		r.model.Hits = []scripted.Hit{{Title: "Tide tables", URL: "https://tides.example/dover"}}
		r.send("Look it up.")
		r.wantDecisions("WebSearch allow")
		r.wantSent("https://tides.example/dover")
	})
}

func TestManyCallsInOneTurn(t *testing.T) {
	const calls = 300 // more than the lines that are read ahead of the CLI
	onEveryEngine(t, func(r *trial) {
		r.write("drafts/tides.txt", strings.Repeat("High water at noon.\n", 50)+"The end.")
		r.play(scripted.Together(slices.Repeat([]scripted.Turn{readTides}, calls)...))
		r.send("Read it again and again.")
		r.wantSent(slices.Repeat([]string{"The end."}, calls)...)
	})
}
