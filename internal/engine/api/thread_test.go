package api

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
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
)

func text(s string) convo.Block { return convo.Block{Kind: convo.Text, Text: s} }

func TestConversation(t *testing.T) {
	first := scripted.Together(scripted.Say("Two files, then."), read, read)
	first.Note = "Reading the notes first."
	first.Usage = &convo.Usage{InputTokens: 1000, OutputTokens: 2000, CacheReadTokens: 90_000, CacheWriteTokens: 7000}
	s, model := play(t, first, read)

	reply := s.next(text("tides"), image, convo.Block{Kind: convo.Media, MediaType: "application/pdf", Data: []byte("pdf")})
	calls := reply.Message.Calls()
	if reply.Stop != engine.Calling || len(calls) != 2 || string(calls[1].Input) != read.Calls[0].Input {
		t.Errorf("reply: %+v", reply.Message)
	}
	if reply.Usage != *first.Usage || reply.Filled != 0.1 || s.shown != "Reading the notes first.\n\nTwo files, then." {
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
	for model, want := range map[string]string{opus: "user system updates " + notesBeta, "claude-haiku-5-5": "user system", "qwen3": "user"} {
		s, server := play(t, scripted.Turn{Text: "Hello.", Note: "A note."})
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
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		s, model := play(t, read, scripted.Say("One."), scripted.Together(read, read), read)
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
}

func TestStopReasons(t *testing.T) {
	for stop, want := range map[string]struct {
		stop engine.Stop
		text string
	}{
		"end_turn": {engine.Done, "So."}, "stop_sequence": {engine.Done, "So."}, "newer": {engine.Done, "So."},
		"pause_turn": {engine.Paused, "So."}, "max_tokens": {engine.CutOff, "So."}, "refusal": {engine.Refused, ""},
	} {
		turn := scripted.Turn{Text: "So.", Calls: read.Calls, Stop: stop, Message: "It is harmful."}
		s, model := play(t, turn, turn)
		reply := s.next()
		if reply.Stop != want.stop || reply.Message.Text() != want.text || len(reply.Message.Calls()) > 0 || (reply.Detail == turn.Message) != (stop == "refusal") {
			t.Errorf("%s: %+v with %+v", stop, reply, reply.Message)
		}
		if reply.Stop != engine.Paused {
			s.say(convo.User, "Go on.")
		}
		if s.next(); len(model.Refusals()) > 0 {
			t.Errorf("after %s: %q", stop, model.Refusals())
		}
	}
}

func TestACutOffCallIsTriedWithMoreRoom(t *testing.T) {
	cut := scripted.Turn{Calls: read.Calls, Stop: "max_tokens"}
	s, model := play(t, cut, read, cut, scripted.Turn{Status: 400, Message: "max_tokens is too high"})
	reply := s.next()
	if requests := model.Requests(); reply.Stop != engine.Calling || requests[1].MaxTokens <= requests[0].MaxTokens || reply.Usage.OutputTokens != 20 {
		t.Errorf("got %+v", reply)
	}
	if reply = s.next(); reply.Stop != engine.CutOff || len(reply.Message.Blocks) > 0 {
		t.Errorf("with no more room: %+v", reply.Message)
	}
}

func TestBadInputDoesNotBreakTheNextRequest(t *testing.T) {
	for _, input := range []string{`{"a":`, `[1]`, `null`, `"x"`, `{}{}`} {
		s, model := play(t, scripted.Use("Read", input))
		if got := s.next().Message.Calls()[0].Input; !json.Valid(got) || got[0] == '{' {
			t.Errorf("%s came as %s", input, got)
		}
		if s.next(); len(model.Refusals()) > 0 {
			t.Error(model.Refusals())
		}
	}
}

func TestASchemaIsMadeAcceptable(t *testing.T) {
	s, model := play(t)
	s.Prefix.Tools[0].Schema = json.RawMessage(`{"properties":{"a":{"anyOf":[]}},"oneOf":[]}`)
	s.next()
	if got := string(last(model).Tools[0].Schema); got != `{"properties":{"a":{"anyOf":[]}},"type":"object"}` {
		t.Error(got)
	}
}

func TestStaleThinkingIsDropped(t *testing.T) {
	s, model := play(t, read, read, read)
	s.next()
	s.Prefix = &convo.Prefix{System: "Changed.", Tools: s.Prefix.Tools}
	if !s.next().StaleThinking || strings.Contains(last(model).Body, "signature") {
		t.Error("the thinking was kept")
	}
	if s.next().StaleThinking || len(model.Refusals()) != 1 {
		t.Errorf("refusals: %q", model.Refusals())
	}
}

func TestTextOnly(t *testing.T) {
	s, model := play(t, read)
	s.TextOnly = true
	if s.next(); last(model).ToolChoice.Type != "none" || len(last(model).Tools) != 1 {
		t.Error(last(model).Body)
	}
}

func TestAServerThatRefusesBetas(t *testing.T) {
	s, model := play(t, scripted.Turn{Status: 400, Message: "invalid beta flag"}, read)
	s.next()
	if s.next(); len(model.Requests()) != 3 || last(model).Header.Get("Anthropic-Beta") != "" || last(model).Thinking.Type != "" {
		t.Error(last(model).Body)
	}
}

func TestADamagedImageIsLeftOut(t *testing.T) {
	s, model := play(t, read, read, scripted.Turn{Status: 400, Message: "Could not process image"}, read)
	s.next(image)
	s.next(image)
	s.next()
	s.next()
	if got := model.Results(); got[0].Text != "<image>" || !strings.Contains(got[1].Text, "Could not process image") || len(model.Refusals()) > 0 {
		t.Errorf("results %+v, refusals %q", got, model.Refusals())
	}
}

func TestContextFull(t *testing.T) {
	for _, turn := range []scripted.Turn{
		scripted.TooLong(), scripted.Fail(413), {Calls: read.Calls, Stop: "model_context_window_exceeded"},
		{Status: 400, Message: "the request exceeds the available context size"},
	} {
		s, model := play(t, turn)
		if _, err := s.try(); !errors.Is(err, engine.ErrContextFull) || len(model.Requests()) != 1 {
			t.Errorf("%+v: %v", turn, err)
		}
	}
	s, model := play(t)
	s.Messages = slices.Repeat([]*convo.Message{{Role: convo.User, Blocks: []convo.Block{{Kind: convo.Media, Data: make([]byte, 5<<20)}}}}, 5)
	if _, err := s.try(); !errors.Is(err, engine.ErrContextFull) || len(model.Requests())+len(model.Refusals()) > 0 {
		t.Errorf("an oversized request: %v", err)
	}
}

func TestFilledIsTheNearestLimit(t *testing.T) {
	counted := &answer{usage: tokens{Input: 12_800}}
	for name, test := range map[string]struct {
		body   body
		answer *answer
		want   float64
	}{
		"tokens":    {body{size: 100}, counted, 0.1},
		"bytes":     {body{size: 16_000_000}, counted, 0.5},
		"images":    {body{media: 90}, counted, 0.9},
		"uncounted": {body{size: 128_000}, &answer{}, 0.25},
	} {
		if got := filled(&test.body, test.answer, traitsOf("qwen3")); got != test.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
