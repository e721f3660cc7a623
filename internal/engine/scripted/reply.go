package scripted

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/corral/corral/internal/engine/convo"
)

type object = map[string]any

// response is an answer, ready for either transport.
type response struct {
	status int
	header http.Header
	body   []byte
	stall  bool // keep the connection open after the body
}

func failure(turn Turn) response {
	kind := cmp.Or(map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}[turn.Status], "api_error")
	header := turn.Header.Clone()
	if header == nil {
		header = http.Header{"Retry-After": {"0"}}
	}
	header.Set("Content-Type", "application/json")
	return response{status: turn.Status, header: header, body: []byte(encode(turn.problem(kind)))}
}

func (t Turn) problem(kind string) object {
	problem := object{"type": kind, "message": cmp.Or(t.Message, "scripted failure")}
	if t.Code != "" {
		problem["details"] = object{"error_code": t.Code}
	}
	return object{"type": "error", "error": problem}
}

// part is one block of a reply: how it starts, and the text or input that follows.
type part struct {
	start object
	rest  string
}

// reply is a turn as a message.
type reply struct {
	Turn
	id, model string
	parts     []part
	usage     convo.Usage
}

func (t Turn) parts(signature string) []part {
	var parts []part
	if t.Text != "" || t.Note != "" || len(t.Calls) > 0 {
		parts = append(parts, part{object{"type": "thinking", "thinking": "", "signature": signature}, t.Note})
	}
	if t.Text != "" {
		parts = append(parts, part{object{"type": "text", "text": ""}, t.Text})
	}
	for i, call := range t.Calls {
		input := cmp.Or(call.Input, "{}")
		if i == len(t.Calls)-1 && (t.Stop == "max_tokens" || t.Stop == "model_context_window_exceeded") {
			input = input[:len(input)/2]
		}
		parts = append(parts, part{object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, input})
	}
	if t.Stop == "pause_turn" {
		parts = append(parts, searchCall())
	}
	return parts
}

func searchCall() part {
	return part{object{"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": object{}}, `{"query":"scripted"}`}
}

func searchParts(hits []Hit, summary string) []part {
	results := []object{}
	for _, hit := range hits {
		results = append(results, object{"type": "web_search_result", "title": hit.Title, "url": hit.URL, "encrypted_content": "sealed"})
	}
	return []part{
		searchCall(),
		{start: object{"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": results}},
		{object{"type": "text", "text": ""}, summary},
	}
}

func (r reply) message(content []object, output int64) object {
	return object{"id": r.id, "type": "message", "role": "assistant", "model": r.model, "content": content, "usage": object{
		"input_tokens": r.usage.InputTokens, "output_tokens": output,
		"cache_read_input_tokens": r.usage.CacheReadTokens, "cache_creation_input_tokens": r.usage.CacheWriteTokens,
	}}
}

// ending adds the stop reason to fields.
func (r reply) ending(fields object) object {
	fields["stop_reason"] = cmp.Or(r.Stop, "end_turn")
	if r.Stop == "" && len(r.Calls) > 0 {
		fields["stop_reason"] = "tool_use"
	}
	if r.Stop == "refusal" {
		fields["stop_details"] = object{"type": "refusal", "explanation": r.Message}
	}
	return fields
}

// whole answers a request that did not ask for a stream.
func (r reply) whole() response {
	if r.broken() {
		return failure(Fail(http.StatusInternalServerError))
	}
	content := []object{}
	for _, p := range r.parts {
		if kind := p.start["type"].(string); kind == "text" || kind == "thinking" {
			p.start[kind] = p.rest
		} else if json.Valid([]byte(p.rest)) {
			p.start["input"] = json.RawMessage(p.rest)
		}
		content = append(content, p.start)
	}
	body := encode(r.ending(r.message(content, r.usage.OutputTokens)))
	return response{status: http.StatusOK, header: http.Header{"Content-Type": {"application/json"}}, body: []byte(body)}
}

func (r reply) stream() response {
	var body bytes.Buffer
	send := func(kind string, fields object) {
		fields["type"] = kind
		fmt.Fprintf(&body, "event: %s\ndata: %s\n\n", kind, encode(fields))
	}
	send("message_start", object{"message": r.message([]object{}, 0)})
	for index, p := range r.parts {
		deltas := p.deltas()
		send("content_block_start", object{"index": index, "content_block": p.start})
		for _, delta := range deltas {
			send("content_block_delta", object{"index": index, "delta": delta})
		}
		send("content_block_stop", object{"index": index})
	}
	if r.StreamError != "" {
		send("error", r.problem(r.StreamError))
	} else if !r.broken() {
		send("message_delta", object{"delta": r.ending(object{}), "usage": object{"output_tokens": r.usage.OutputTokens}})
		send("message_stop", object{})
	}
	return response{http.StatusOK, http.Header{"Content-Type": {"text/event-stream"}}, body.Bytes(), r.Stall}
}

// deltas splits the block into pieces as the real API does, moving its signature to the last.
func (p part) deltas() []object {
	const minPiece, maxPieces = 12, 64
	kind, field := "input_json_delta", "partial_json"
	if name := p.start["type"].(string); name == "text" || name == "thinking" {
		kind, field = name+"_delta", name
	}
	var deltas []object
	for piece := range slices.Chunk([]rune(p.rest), max(minPiece, len(p.rest)/maxPieces)) {
		deltas = append(deltas, object{"type": kind, field: string(piece)})
	}
	if signature, signed := p.start["signature"]; signed {
		p.start["signature"] = ""
		deltas = append(deltas, object{"type": "signature_delta", "signature": signature})
	}
	return deltas
}
