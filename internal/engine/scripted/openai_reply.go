package scripted

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
)

// openAIStream is the body of a reply in either of OpenAI's protocols.
type openAIStream struct{ bytes.Buffer }

func (s *openAIStream) send(event object) { fmt.Fprintf(s, "data: %s\n\n", encode(event)) }

// end finishes the reply, or breaks it off if the turn has a fault.
func (s *openAIStream) end(r reply, finish func()) response {
	switch {
	case r.Stop == "model_context_window_exceeded":
		s.send(object{"error": object{"code": "context_length_exceeded", "message": tooLong}})
	case r.StreamError != "":
		s.send(r.problem(r.StreamError))
	case !r.broken():
		finish()
	}
	return response{http.StatusOK, http.Header{"Content-Type": {"text/event-stream"}}, s.Bytes(), r.Stall}
}

func (r reply) openAIUsage(input, output string) object {
	return object{
		input:              r.usage.PromptTokens(),
		output:             r.usage.OutputTokens,
		input + "_details": object{"cached_tokens": r.usage.CacheReadTokens, "cache_write_tokens": r.usage.CacheWriteTokens},
	}
}

func (r reply) chatStream() response {
	var s openAIStream
	send := func(delta object) { s.send(object{"choices": []object{{"delta": delta}}}) }
	for index, p := range r.parts {
		kind := p.start["type"]
		if kind == "tool_use" {
			send(object{"tool_calls": []object{{"index": index, "id": p.start["id"], "function": object{"name": p.start["name"]}}}})
		}
		for _, piece := range p.deltas() {
			switch kind {
			case "text":
				send(object{"content": piece["text"]})
			case "thinking":
				send(object{"reasoning_details": []object{{"type": "reasoning.text", "text": piece["thinking"], "signature": piece["signature"]}}})
			case "tool_use":
				send(object{"tool_calls": []object{{"index": index, "function": object{"arguments": piece["partial_json"]}}}})
			}
		}
	}
	return s.end(r, func() {
		if r.Stop == "refusal" {
			send(object{"refusal": cmp.Or(r.Message, "No.")})
		}
		reasons := map[any]string{"tool_use": "tool_calls", "max_tokens": "length"}
		s.send(object{"choices": []object{{"finish_reason": cmp.Or(reasons[r.ending(object{})["stop_reason"]], "stop")}}})
		s.send(object{"usage": r.openAIUsage("prompt_tokens", "completion_tokens")})
		s.WriteString("data: [DONE]\n\n")
	})
}

func (r reply) responsesStream() response {
	var s openAIStream
	done := func(item object) {
		s.send(object{"type": "response.output_item.added"})
		s.send(object{"type": "response.output_item.done", "item": item})
	}
	for index, p := range r.parts {
		switch p.start["type"] {
		case "text":
			for _, piece := range p.deltas() {
				s.send(object{"type": "response.output_text.delta", "output_index": index, "delta": piece["text"]})
			}
			done(object{"type": "message", "content": []object{{"type": "output_text", "text": p.rest}}})
		case "thinking":
			done(object{"type": "reasoning", "summary": p.rest, "encrypted_content": p.start["signature"]})
		case "tool_use":
			done(object{"type": "function_call", "call_id": p.start["id"], "name": p.start["name"], "arguments": p.rest})
		}
	}
	return s.end(r, func() {
		if r.Stop == "refusal" {
			done(object{"type": "message", "content": []object{{"type": "refusal", "refusal": cmp.Or(r.Message, "No.")}}})
		}
		kind := "response.completed"
		if r.Stop == "max_tokens" {
			kind = "response.incomplete"
		}
		s.send(object{"type": kind, "response": object{"usage": r.openAIUsage("input_tokens", "output_tokens")}})
	})
}
