//go:build unix

package claudecode

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"strings"
	"syscall"
	"testing"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

var read = scripted.Use("Read", `{"file_path":"a"}`)

func TestOneCLIServesAWholeConversation(t *testing.T) {
	names := []string{"Read", "Write", "Edit", "Glob", "Grep", "Bash", "Agent", "WebFetch", "WebSearch", "Skill", "TodoWrite", "mcp__crm__lookup"}
	first := scripted.Say("Looking.")
	for _, name := range names {
		first = scripted.Together(first, scripted.Use(name, `{"n":1}`))
	}
	usage := convo.Usage{InputTokens: 1000, OutputTokens: 20, CacheReadTokens: 98_000, CacheWriteTokens: 980}
	first.Usage, first.Note = &usage, "A moment."
	r := newRig(t, "", first, read, read, scripted.Say("High water."), scripted.Say("Low water."))
	r.Prefix = prefix(names...)

	reply := r.next(user("/config"), user("When is the tide?"))
	if calls := reply.Message.Calls(); reply.Stop != engine.Calling || len(calls) != len(names) || string(calls[0].Input) != `{"n":1}` {
		t.Fatalf("reply: %+v", reply.Message)
	}
	usage.CostUSD = 0.0289
	if reply.Usage != usage || reply.Filled != 0.1 || strings.Join(r.said, "") != "A moment.\n\nLooking." {
		t.Errorf("usage %+v, filled %v, said %q", reply.Usage, reply.Filled, r.said)
	}
	var picture bytes.Buffer
	r.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	long := strings.Repeat("é y", 20_000)
	reply = r.next(results(reply, true, "Denied.\n"), convo.Say(convo.System, "The mode is now plan."))
	reply = r.next(results(reply, false, long))
	reply = r.next(results(reply, false, "A chart.", convo.Block{Kind: convo.Media, MediaType: "image/png", Data: picture.Bytes()}))
	if reply.Stop != engine.Done || reply.Message.Text() != "High water." {
		t.Errorf("reply: %+v", reply.Message)
	}
	r.next(user("And then?"), convo.Say(convo.System, "The mode is now guided."))
	r.wantSent("Keep the tide tables.", "/config", "When is the tide?", "Denied.", "now plan", long, "High water.", "And then?", "now guided")
	if got := r.model.Results(); !got[0].IsError || !strings.Contains(got[len(got)-1].Text, "<image>") {
		t.Errorf("results: %.300v", got)
	}
	r.wantCounts(1, 5)
}

// Whatever a running CLI cannot be given reaches the model all the same, through a fresh one.
func TestRestart(t *testing.T) {
	long := strings.Repeat("error ", 13_000) + "end"
	for name, c := range map[string]struct {
		turn   scripted.Turn
		change func(*rig, engine.Reply) []*convo.Message
		want   string
	}{
		"a call that the CLI refuses": {scripted.Use("Bash", ""), nil, "the result"},
		"input that is not JSON":      {scripted.Use("Read", `{"file_path":`), nil, "the result"},
		"a long error": {read, func(_ *rig, reply engine.Reply) []*convo.Message {
			return []*convo.Message{results(reply, true, long)}
		}, long},
		"a long note": {read, func(_ *rig, reply engine.Reply) []*convo.Message {
			return []*convo.Message{results(reply, false, "x"), convo.Say(convo.System, long)}
		}, long},
		"a PDF": {read, func(_ *rig, reply engine.Reply) []*convo.Message {
			return []*convo.Message{results(reply, false, "x", convo.Block{Kind: convo.Media, MediaType: pdf, Data: []byte("%PDF-")})}
		}, "JVBERi0="},
		"words after results": {read, func(_ *rig, reply engine.Reply) []*convo.Message {
			return []*convo.Message{results(reply, false, "x"), user("/stop that")}
		}, "/stop that"},
		"a masked reply": {scripted.Use("Read", `{"key":"CANARY"}`), func(r *rig, reply engine.Reply) []*convo.Message {
			call := reply.Message.Calls()[0]
			call.Input = []byte(`{"key":"[redacted:KEY]"}`)
			r.Messages[1] = &convo.Message{Role: convo.Assistant, Blocks: []convo.Block{call}}
			return nil
		}, "[redacted:KEY]"},
		"other tools":   {read, func(r *rig, _ engine.Reply) []*convo.Message { r.Prefix = prefix("Tide"); return nil }, "Does Tide"},
		"another model": {read, func(r *rig, _ engine.Reply) []*convo.Message { r.Model = "llama3"; return nil }, `"model":"llama3"`},
		"a CLI that died while it waited": {read, func(r *rig, _ engine.Reply) []*convo.Message {
			r.must(syscall.Kill(r.pids()[0], syscall.SIGKILL))
			return nil
		}, "the result"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", c.turn)
			reply := r.next(user("Begin."))
			var news []*convo.Message
			if c.change != nil {
				news = c.change(r, reply)
			}
			if news == nil {
				news = []*convo.Message{results(reply, true, "the result")}
			}
			if reply := r.next(news...); reply.Message.Text() != scripted.Final {
				t.Errorf("reply: %+v", reply.Message)
			}
			if body := r.last().Body; !strings.Contains(body, c.want) || strings.Contains(body, "CANARY") || strings.Count(body, `"assistant"`) != 1 {
				t.Errorf("the request: %.3000s", body)
			}
			if first, last := r.model.Requests()[0].System.Text(), r.last().System.Text(); first != last {
				t.Errorf("the system prompt changed from %q to %q", first, last)
			}
			r.wantCounts(2, 2)
		})
	}
}

func TestAWaitThatTheCLIGivesUp(t *testing.T) {
	r := newRig(t, "export MCP_TOOL_TIMEOUT=1000", read)
	reply := r.next(user("Begin."))
	for {
		next, err := r.thread.cli.receive()
		r.must(err)
		if r.thread.asked = append(r.thread.asked, next); next.Request.Callback == resultsHook {
			break
		}
	}
	r.next(results(reply, false, "approved at last"))
	r.wantSent("approved at last")
	r.wantCounts(2, 2)
}

func TestTextOnly(t *testing.T) {
	r := newRig(t, "", read, read)
	reply := r.next(user("Begin."))
	r.TextOnly = true
	summary := r.next(results(reply, false, "x"), user("Sum up."))
	if r.last().ToolChoice.Type != "none" || summary.Stop != engine.Done {
		t.Fatalf("reply: %+v", summary.Message)
	}
	r.TextOnly, r.Messages = false, nil
	if reply := r.next(user(summary.Message.Text())); reply.Stop != engine.Calling {
		t.Errorf("after the summary: %+v", reply.Message)
	}
}

func TestStops(t *testing.T) {
	cut := scripted.Together(scripted.Say("Half"), read)
	cut.Stop = "max_tokens"
	for name, c := range map[string]struct {
		turn scripted.Turn
		stop engine.Stop
		text string
	}{
		"empty":   {scripted.Turn{}, engine.Done, ""},
		"cut off": {cut, engine.CutOff, "Half"},
		"refused": {scripted.Turn{Text: "No", Stop: "refusal"}, engine.Refused, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", c.turn)
			reply := r.next(user("Begin."))
			if reply.Stop != c.stop || reply.Message.Text() != c.text || len(reply.Message.Calls()) > 0 {
				t.Errorf("stop %v, %+v", reply.Stop, reply.Message)
			}
			if err := syscall.Kill(r.pids()[0], 0); !errors.Is(err, syscall.ESRCH) {
				t.Error("the CLI was left to go on by itself")
			}
			if reply := r.next(user("Go on.")); reply.Message.Text() != scripted.Final {
				t.Errorf("then %+v", reply.Message)
			}
		})
	}
}

func TestRetries(t *testing.T) {
	broken := scripted.Together(scripted.Say("Void."), read)
	broken.Cut, broken.Usage = true, &convo.Usage{InputTokens: 7}
	r := newRig(t, "", scripted.Fail(529), broken, scripted.Turn{Text: "Whole.", Usage: &convo.Usage{InputTokens: 100}})
	reply := r.next(user("Begin."))
	if reply.Message.Text() != "Whole." || strings.Join(r.said, "") != "Whole." || reply.Usage.InputTokens != 107 {
		t.Errorf("%+v, said %q, %+v", reply.Message, r.said, reply.Usage)
	}
	if len(r.retries) != 2 || !strings.Contains(r.retries[0], "529") {
		t.Errorf("retries: %q", r.retries)
	}
}

func TestAnOverloadOutlastsTheCLIsPatience(t *testing.T) {
	r := newRig(t, "", scripted.Fail(529), scripted.Fail(529), scripted.Fail(529))
	if reply := r.next(user("Begin.")); reply.Message.Text() != scripted.Final || len(r.retries) != 3 {
		t.Errorf("%+v, retries %q", reply.Message, r.retries)
	}
}

func TestErrorsOfTheAPI(t *testing.T) {
	r := newRig(t, "", scripted.TooLong(), scripted.Fail(401), scripted.Turn{Status: 402, Message: "no credit left"})
	if _, err := r.try(user("Begin.")); !errors.Is(err, engine.ErrContextFull) {
		t.Errorf("too long: %v", err)
	}
	for _, want := range []string{"ANTHROPIC_API_KEY", "no credit left"} {
		if _, err := r.try(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	r.next()
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := newRig(t, "", scripted.Turn{Text: "Void.", Stall: true, Before: cancel})
	r.Messages = []*convo.Message{user("Begin.")}
	if _, err := r.thread.Next(ctx, r.Request, r); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	r.next(user("Again."))
	r.wantSent("Begin.", "Again.")
	r.wantCounts(2, 2)
}

func TestACrashInMidTurn(t *testing.T) {
	var r *rig
	r = newRig(t, "", scripted.Turn{Text: "Void.", Stall: true, Before: func() { _ = syscall.Kill(r.pids()[0], syscall.SIGKILL) }})
	if reply := r.next(user("Begin.")); reply.Message.Text() != scripted.Final || len(r.retries) != 1 {
		t.Errorf("%+v, retries %q", reply.Message, r.retries)
	}
}

func TestAnExtraToolStopsTheRunBeforeThePrompt(t *testing.T) {
	r := newRig(t, `set -- "$@" --tools=Bash`)
	_, err := r.try(user("Begin."))
	if err == nil || !strings.Contains(err.Error(), "not Corral's: Bash") || !strings.Contains(err.Error(), "(version 2.") || !strings.Contains(err.Error(), Tested) {
		t.Error(err)
	}
	r.wantCounts(1, 0)
}

func TestAServersToolThatTheCLIRejectsIsLeftOut(t *testing.T) {
	r := newRig(t, "", read)
	r.Prefix = prefix("Read", "mcp__ide__open", "mcp__crm__odd", "mcp__crm__lookup")
	r.Prefix.Tools[2].Schema = []byte(`{"type":"object","properties":{"a":{"minLength":-1}}}`)
	r.next(results(r.next(user("Begin.")), false, "x"))
	r.next(user("Again."))
	if len(r.warnings) != 1 || !strings.HasSuffix(r.warnings[0], ": mcp__ide__open, mcp__crm__odd.") {
		t.Errorf("warnings: %q", r.warnings)
	}
	r.wantSent("Does mcp__crm__lookup")
	r.wantCounts(1, 3)
}

func TestALargeHistoryIsResumedWhole(t *testing.T) {
	r := newRig(t, "")
	result, prompt := strings.Repeat("ebb <b>\u200b ", 6000)+"end", strings.Repeat("flow\n", 100_000)+"end"
	calls := &convo.Message{Role: convo.Assistant}
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		calls.Blocks = append(calls.Blocks, convo.Block{Kind: convo.Call, ID: id, Name: "Read", Input: []byte("{}")})
	}
	r.next(user("Begin."), calls, results(engine.Reply{Message: calls}, false, result), user(prompt))
	r.wantSent("Begin.", result, result, result, result, result, prompt)
}
