package api

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

// BenchmarkTurn sends 201 messages of 2 KB and reads 100 deltas, beside the SDK's own way of doing so.
func BenchmarkTurn(b *testing.B) {
	var stream strings.Builder
	event := func(kind, members string) {
		stream.WriteString("event: " + kind + "\ndata: {\"type\":\"" + kind + `"` + members + "}\n\n")
	}
	event("message_start", `,"message":{"content":[]}`)
	event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	for range 100 {
		event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"a few words "}`)
	}
	event("message_stop", "")
	endpoint := inMemory(roundTrip(func(r *http.Request) (*http.Response, error) {
		_, err := io.Copy(io.Discard, r.Body)
		return respond(http.StatusOK, "text/event-stream", strings.NewReader(stream.String())), err
	}))
	s := start(b, endpoint)
	s.Messages = nil
	params := anthropic.MessageNewParams{Model: opus, MaxTokens: 1000}
	for i := range 201 {
		role, words := []convo.Role{convo.User, convo.Assistant}[i%2], strings.Repeat("some words\n", 186)
		s.say(role, words)
		message := anthropic.NewUserMessage(anthropic.NewTextBlock(words))
		if role == convo.Assistant {
			message = anthropic.NewAssistantMessage(anthropic.NewTextBlock(words))
		}
		params.Messages = append(params.Messages, message)
	}
	b.Run("corral", func(b *testing.B) {
		for b.Loop() {
			if _, err := s.thread.Next(context.Background(), s.Request, unheard{}); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("sdk", func(b *testing.B) {
		service := anthropic.NewMessageService(option.WithBaseURL(scripted.URL), option.WithHTTPClient(endpoint.Client))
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
