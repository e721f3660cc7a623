package engines

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

var (
	read  = scripted.Use("Read", `{"file_path":"notes/<é>.md"}`)
	image = convo.Block{Kind: convo.Media, MediaType: "image/png", Data: []byte("png")}
	pdf   = convo.Block{Kind: convo.Media, MediaType: "application/pdf", Data: []byte("pdf")}
)

func text(s string) convo.Block { return convo.Block{Kind: convo.Text, Text: s} }

func TestConversation(t *testing.T) {
	first := scripted.Together(scripted.Say("Two files, then."), read, read)
	first.Note = "Reading the notes first."
	first.Usage = &convo.Usage{InputTokens: 1000, OutputTokens: 2000, CacheReadTokens: 90_000, CacheWriteTokens: 7000}
	s, model := play(t, "api", first, read)

	reply := s.next(text("tides"), image, pdf)
	calls := reply.Message.Calls()
	if reply.Stop != engine.Calling || len(calls) != 2 || string(calls[1].Input) != read.Calls[0].Input {
		t.Errorf("reply: %+v", reply.Message)
	}
	if reply.Usage.Tokens() != first.Usage.Tokens() || reply.Filled != 0.1 || s.shown != "Reading the notes first.\n\nTwo files, then." {
		t.Errorf("usage %+v, filled %v, shown %q", reply.Usage, reply.Filled, s.shown)
	}
	s.next(text(" "))
	if reply = s.next(); reply.Stop != engine.Done || reply.Message.Text() != scripted.Final {
		t.Errorf("last reply: %+v", reply)
	}
	if got := model.Results(); got[0].Text != "tides\n<image>\n<document>" || got[2].Text != "(no output)" {
		t.Errorf("results: %+v", got)
	}
	request := last(model)
	if request.Messages[1].Content[0].Thinking != first.Note || len(model.Refusals()) > 0 || request.Header.Get("X-Api-Key") != testKey {
		t.Errorf("refusals %q of %s", model.Refusals(), request.Body)
	}
	for _, marked := range []scripted.Block{request.System[0], request.Messages[2].Content[1], request.Messages[4].Content[0]} {
		if marked.CacheControl == nil {
			t.Errorf("no cache mark on %+v", marked)
		}
	}
}

func TestAnUnknownModelGetsNothingNew(t *testing.T) {
	for model, want := range map[string]string{opus: "user system updates " + "thinking-display-updates-2026-08-18", "claude-haiku-5-5": "user system", "qwen3": "user"} {
		s, server := play(t, "api", scripted.Turn{Text: "Hello.", Note: "A note."})
		s.Model = model
		s.say(convo.System, "Plan mode is on.")
		s.next()
		request := last(server)
		var got []string
		for _, message := range request.Messages {
			got = append(got, message.Role)
		}
		got = append(got, request.Thinking.Display, request.Header.Get("Anthropic-Beta"))
		if strings.TrimSpace(strings.Join(got, " ")) != want || !strings.Contains(request.Text(), "Plan mode is on.") {
			t.Errorf("%s got %q", model, got)
		}
		if strings.Contains(s.shown, "A note.") != (model == opus) {
			t.Errorf("%s showed %q", model, s.shown)
		}
	}
}

func TestAnyOrderOfNotesAndPromptsIsAccepted(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 30 {
			s, model := play(t, kind, read, scripted.Say("One."), scripted.Together(read, read), read)
			for range 5 {
				for range random.IntN(4) {
					extra := convo.Say([]convo.Role{convo.User, convo.System}[random.IntN(2)], []string{"More.", " "}[random.IntN(2)])
					s.Messages = slices.Insert(s.Messages, len(s.Messages)-random.IntN(2), extra)
				}
				if s.next(text("ok")).Stop == engine.Done {
					s.say(convo.User, "Go on.")
				}
			}
			if refusals := model.Refusals(); len(refusals) > 0 {
				t.Fatal(refusals)
			}
		}
	})
}

func TestStopReasons(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		for stop, want := range map[string]struct {
			stop engine.Stop
			text string
		}{
			"end_turn":   {engine.Calling, "So."},
			"pause_turn": {engine.Paused, "So."}, "max_tokens": {engine.CutOff, "So."}, "refusal": {engine.Refused, ""},
		} {
			if stop == "pause_turn" && kind != "api" {
				continue
			}
			turn := scripted.Turn{Text: "So.", Calls: read.Calls, Stop: stop, Message: "It is harmful."}
			s, model := play(t, kind, turn, turn)
			reply := s.next()
			calls, told := len(reply.Message.Calls()) > 0, reply.Detail == turn.Message
			if reply.Stop != want.stop || reply.Message.Text() != want.text || calls != (want.stop == engine.Calling) || told != (stop == "refusal") {
				t.Errorf("%s: %+v with %+v", stop, reply, reply.Message)
			}
			if reply.Stop != engine.Paused {
				s.say(convo.User, "Go on.")
			}
			if s.next(); len(model.Refusals()) > 0 {
				t.Errorf("after %s: %q", stop, model.Refusals())
			}
		}
	})
}

func TestACutOffCallIsTriedWithMoreRoom(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		cut := scripted.Turn{Calls: read.Calls, Stop: "max_tokens"}
		s, model := play(t, kind, cut, read, cut, scripted.Turn{Status: 400, Message: "max_tokens is too high"})
		reply := s.next()
		if requests := model.Requests(); reply.Stop != engine.Calling || requests[1].MaxTokens <= requests[0].MaxTokens || reply.Usage.OutputTokens != 20 {
			t.Errorf("got %+v", reply)
		}
		if reply = s.next(); reply.Stop != engine.CutOff || len(reply.Message.Blocks) > 0 {
			t.Errorf("with no more room: %+v", reply.Message)
		}
	})
}

func TestBadInputDoesNotBreakTheNextRequest(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		for _, input := range []string{`{"a":`, `[1]`, `null`, `"x"`, `{}{}`} {
			s, model := play(t, kind, scripted.Use("Read", input))
			if got := s.next().Message.Calls()[0].Input; !json.Valid(got) || got[0] == '{' {
				t.Errorf("%s came as %s", input, got)
			}
			if s.next(); len(model.Refusals()) > 0 {
				t.Error(model.Refusals())
			}
		}
	})
}

func TestASchemaIsMadeAcceptable(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		s, model := play(t, kind)
		s.Prefix.Tools[0].Schema = json.RawMessage(`{"properties":{"a":{"anyOf":[]}},"oneOf":[]}`)
		s.next()
		if got := string(last(model).Tools[0].Schema); got != `{"properties":{"a":{"anyOf":[]}},"type":"object"}` {
			t.Error(got)
		}
	})
}

func TestStaleThinkingIsDropped(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		s, model := play(t, kind, read, read, read)
		s.next()
		s.Prefix = &convo.Prefix{System: "Changed.", Tools: s.Prefix.Tools}
		if !s.next().StaleThinking || strings.Contains(last(model).Body, "signature") {
			t.Error("the thinking was kept")
		}
		if s.next().StaleThinking || len(model.Refusals()) != 1 {
			t.Errorf("refusals: %q", model.Refusals())
		}
	})
}

func TestTextOnly(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		s, model := play(t, kind, read)
		s.TextOnly = true
		if s.next(); last(model).ToolChoice.Type != "none" || len(last(model).Tools) != 1 {
			t.Error(last(model).Body)
		}
	})
}

func TestAServerThatRefusesBetas(t *testing.T) {
	s, model := play(t, "api", scripted.Turn{Status: 400, Message: "invalid beta flag"}, read)
	s.next()
	if s.next(); len(model.Requests()) != 3 || last(model).Header.Get("Anthropic-Beta") != "" || last(model).Thinking.Type != "" {
		t.Error(last(model).Body)
	}
}

func TestADamagedImageIsLeftOut(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		s, model := play(t, kind, read, read, scripted.Turn{Status: 400, Message: "Could not process image"}, read)
		s.next(image)
		s.next(image)
		s.next()
		s.next()
		if got := model.Results(); !strings.HasSuffix(got[0].Text, "<image>") || !strings.Contains(got[1].Text, "Could not process image") || len(model.Refusals()) > 0 {
			t.Errorf("results %+v, refusals %q", got, model.Refusals())
		}
	})
}

func TestContextFull(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		for _, turn := range []scripted.Turn{
			scripted.TooLong(), scripted.Fail(413), {Calls: read.Calls, Stop: "model_context_window_exceeded"},
			{Status: 400, Code: "document_text_limit_exceeded"}, {Status: 400, Message: "the request exceeds the available context size"},
		} {
			s, model := play(t, kind, turn)
			if _, err := s.try(); !errors.Is(err, engine.ErrContextFull) || len(model.Requests()) != 1 {
				t.Errorf("%+v: %v", turn, err)
			}
		}
		s, model := play(t, kind)
		s.Messages = slices.Repeat([]*convo.Message{{Role: convo.User, Blocks: []convo.Block{{Kind: convo.Media, Data: make([]byte, 5<<20)}}}}, 5)
		if _, err := s.try(); !errors.Is(err, engine.ErrContextFull) || len(model.Requests())+len(model.Refusals()) > 0 {
			t.Errorf("an oversized request: %v", err)
		}
	})
}

func TestFilledIsTheNearestLimit(t *testing.T) {
	counted := &convo.Usage{InputTokens: 12_800}
	large := convo.Block{Kind: convo.Media, MediaType: "image/png", Data: make([]byte, 12_000_000)}
	for name, test := range map[string]struct {
		blocks []convo.Block
		usage  *convo.Usage
		want   float64
	}{
		"tokens":    {[]convo.Block{text("a")}, counted, 0.1},
		"bytes":     {[]convo.Block{large}, counted, 0.5},
		"pictures":  {slices.Repeat([]convo.Block{image}, 90), counted, 0.9},
		"uncounted": {[]convo.Block{text(strings.Repeat("a", 128_000))}, &convo.Usage{}, 0.25},
	} {
		s, _ := play(t, "api", scripted.Turn{Text: "So.", Usage: test.usage})
		s.Model, s.Messages = "qwen3", []*convo.Message{{Role: convo.User, Blocks: test.blocks}}
		if got := s.next().Filled; math.Abs(got-test.want) > 0.001 {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestEachEngineCarriesCallsMediaAndReasoning(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		first := scripted.Together(scripted.Say("Two files."), read, read)
		first.Note, first.Usage = "Some reasoning.", &convo.Usage{InputTokens: 10, OutputTokens: 20, CacheReadTokens: 30, CacheWriteTokens: 40}
		model := scripted.New(first)
		wanted := inMemory(kind, model)
		wanted.Settings.Prices = &engine.Prices{Input: 1e6, Output: 2e6, CacheRead: 3e6, CacheWrite: 4e6}
		s := start(t, wanted)
		reply, want := s.next(text("tides"), image, pdf), *first.Usage
		if want.CostUSD = 300; reply.Usage != want || len(reply.Message.Calls()) != 2 || !strings.HasSuffix(s.shown, "Two files.") {
			t.Errorf("%+v, shown %q", reply, s.shown)
		}
		s.next()
		for _, result := range model.Results() {
			if result.Text != "tides\n<image>\n<document>" {
				t.Errorf("%+v", result)
			}
		}
		if back := last(model).Messages[1].Content[0]; back.Thinking != first.Note || len(model.Results()) != 2 {
			t.Errorf("the reasoning went back as %+v", back)
		}
	})
}

func TestAConversationGoesOnWithAnotherProvider(t *testing.T) {
	odd := scripted.Together(read, read)
	odd.Calls[0].ID, odd.Calls[1].ID = "functions.Read:0", "functions.Read.0"
	long := scripted.Turn{Calls: []scripted.Call{{ID: strings.Repeat("long", 20), Name: "Read"}}}
	onEach(t, func(t *testing.T, to string) {
		for from, turn := range map[string]scripted.Turn{"api": long, "openai": odd, "openai-chat": odd} {
			s, _ := play(t, from, turn)
			s.next(text("tides"))
			other := scripted.New()
			wanted := inMemory(to, other)
			wanted.Server.URL = "http://other.invalid"
			s.moveTo(wanted)
			s.next()
			sent := last(other).Messages
			if len(other.Refusals()) > 0 || sent[1].Content[0].Type != "tool_use" || sent[2].Content[0].Content.Text() != "tides" {
				t.Errorf("from %s: refusals %q of %s", from, other.Refusals(), last(other).Body)
			}
		}
	})
}

func TestAnIDThatAServerUsesAgainIsReplaced(t *testing.T) {
	s := start(t, inMemory("openai-chat", streaming(`{"choices":[{"delta":{"tool_calls":[{"id":"0","function":{"name":"Read"}}]},"finish_reason":"stop"}]}`)))
	if one, two := s.next().Message.Calls(), s.next().Message.Calls(); one[0].ID != "0" || two[0].ID == "0" {
		t.Error(one, two)
	}
}

// However a conversation was edited, a thread must send what a fresh one would.
func TestAnEarlierRequestNeverShows(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		random := rand.New(rand.NewPCG(3, 4))
		var kept, fresh string
		refuse := roundTrip(func(*http.Request) (*http.Response, error) {
			return respond(http.StatusTeapot, "text/plain", http.NoBody), nil
		})
		s := start(t, inMemory(kind, recording(&kept, refuse)))
		for range 200 {
			at := max(1, len(s.Messages)-random.IntN(3))
			role := []convo.Role{convo.User, convo.Assistant, convo.System}[random.IntN(3)]
			s.Messages = slices.Insert(s.Messages, at, convo.Say(role, []string{"More.", "Less.", " "}[random.IntN(3)]))
			s.Messages = s.Messages[:len(s.Messages)-random.IntN(2)]
			_, _ = s.try()
			other := start(t, inMemory(kind, recording(&fresh, refuse)))
			other.Request = s.Request
			if _, _ = other.try(); kept != fresh || !json.Valid([]byte(kept)) {
				t.Fatalf("sent\n%s\nand not\n%s", kept, fresh)
			}
		}
	})
}
