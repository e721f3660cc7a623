package engines

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

// draining is a server that reads a request and answers with 100 deltas, at next to no cost of its own.
func draining(kind string) roundTrip {
	const words = "a few words "
	var stream strings.Builder
	event := func(name, members string) {
		stream.WriteString("event: " + name + "\ndata: {\"type\":\"" + name + `"` + members + "}\n\n")
	}
	switch kind {
	case "api":
		event("message_start", `,"message":{"content":[]}`)
		event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
		for range 100 {
			event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"`+words+`"}`)
		}
		event("message_stop", "")
	case "openai":
		for range 100 {
			event("response.output_text.delta", `,"output_index":0,"delta":"`+words+`"`)
		}
		event("response.output_item.done", `,"item":{"type":"message","content":[{"text":"`+strings.Repeat(words, 100)+`"}]}`)
		event("response.completed", "")
	default:
		stream.WriteString(strings.Repeat(streamOf(`{"choices":[{"index":0,"delta":{"content":"`+words+`"}}]}`), 100) + streamOf("[DONE]"))
	}
	return func(r *http.Request) (*http.Response, error) {
		_, err := io.Copy(io.Discard, r.Body)
		return respond(http.StatusOK, "text/event-stream", strings.NewReader(stream.String())), err
	}
}

// BenchmarkTurn sends 201 messages of 2 KB and reads 100 deltas, beside Anthropic's SDK doing the same.
func BenchmarkTurn(b *testing.B) {
	var messages []*convo.Message
	params := anthropic.MessageNewParams{Model: opus, MaxTokens: 1000}
	for i := range 201 {
		role, words := []convo.Role{convo.User, convo.Assistant}[i%2], strings.Repeat("some words\n", 186)
		messages = append(messages, convo.Say(role, words))
		message := anthropic.NewUserMessage(anthropic.NewTextBlock(words))
		if role == convo.Assistant {
			message = anthropic.NewAssistantMessage(anthropic.NewTextBlock(words))
		}
		params.Messages = append(params.Messages, message)
	}
	for _, kind := range []string{"api", "openai", "openai-chat"} {
		b.Run(kind, func(b *testing.B) {
			s := start(b, inMemory(kind, draining(kind)))
			s.Messages = messages
			for b.Loop() {
				if _, err := s.thread.Next(context.Background(), s.Request, engine.Silent{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	b.Run("sdk", func(b *testing.B) {
		service := anthropic.NewMessageService(option.WithBaseURL(scripted.URL), option.WithHTTPClient(&http.Client{Transport: draining("api")}))
		for b.Loop() {
			var message anthropic.Message
			events := service.NewStreaming(context.Background(), params)
			for events.Next() {
				if err := message.Accumulate(events.Current()); err != nil {
					b.Fatal(err)
				}
			}
			if len(message.Content) != 1 {
				b.Fatal(events.Err())
			}
		}
	})
}

// BenchmarkScript plays a whole script of calls, as a user's own test does. Each request repeats the conversation.
func BenchmarkScript(b *testing.B) {
	for _, turns := range []int{100, 1000} {
		b.Run(fmt.Sprint(turns), func(b *testing.B) {
			for b.Loop() {
				s, model := play(b, "api", slices.Repeat([]scripted.Turn{read}, turns)...)
				model.Forget = true
				for range turns {
					s.next(text("High water is at noon."))
				}
			}
		})
	}
}
