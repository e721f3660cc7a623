package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
)

const searchFee = 0.01 // dollars

// event is any event of a stream.
type event struct {
	Type    string
	Index   int
	Message struct{ Usage tokens }
	Usage   tokens
	Block   json.RawMessage `json:"content_block"`
	Delta   struct {
		Text, Thinking, Signature string
		PartialJSON               string                                 `json:"partial_json"`
		StopReason                string                                 `json:"stop_reason"`
		StopDetails               struct{ Category, Explanation string } `json:"stop_details"`
	}
}

type tokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Server     struct {
		Searches int `json:"web_search_requests"`
	} `json:"server_tool_use"`
}

// reader gathers the events of one attempt.
type reader struct {
	*wire.Answer
	remarks bool // thinking blocks with text are for the user
	parts   []*part
	byIndex map[int]*part
	stop    string
}

// part is a block being written.
type part struct {
	start struct {
		Type, Text, Thinking, Signature, Data, ID, Name string
		Input                                           json.RawMessage
	}
	raw                    json.RawMessage
	text, signature, input strings.Builder
	closed                 bool
}

func (f *format) Read(events *wire.Events, answer *wire.Answer) error {
	r := reader{Answer: answer, remarks: f.remarks, byIndex: map[int]*part{}}
	for events.Next() {
		var e event
		err := json.Unmarshal(events.Data, &e)
		if e.Type == "" {
			e.Type = string(events.Name)
		}
		isKnown := e.Type == "" || strings.HasPrefix(e.Type, "message_") || strings.HasPrefix(e.Type, "content_block_")
		switch {
		case e.Type == "message_stop":
			return r.finish()
		case e.Type == "error":
			return wire.ParseFault(0, events.Data)
		case !isKnown:
			continue // the API may add events
		case err == nil:
			err = r.apply(&e)
		}
		if err != nil {
			return fmt.Errorf("a malformed event: %w", err)
		}
	}
	return events.Unfinished()
}

func (r *reader) apply(e *event) error {
	p := r.byIndex[e.Index]
	switch e.Type {
	case "message_start":
		r.count(e.Message.Usage)
	case "message_delta":
		r.count(e.Usage)
		r.stop = cmp.Or(e.Delta.StopReason, r.stop)
		r.Detail = cmp.Or(e.Delta.StopDetails.Explanation, e.Delta.StopDetails.Category, r.Detail)
	case "content_block_start":
		p = &part{raw: e.Block}
		if err := json.Unmarshal(e.Block, &p.start); err != nil || p.start.Type == "" {
			return cmp.Or(err, errors.New("a block has no type"))
		}
		r.parts, r.byIndex[e.Index] = append(r.parts, p), p
		p.signature.WriteString(p.start.Signature)
		r.write(p, e.Index, p.start.Text+p.start.Thinking)
	case "content_block_delta", "content_block_stop":
		if p == nil {
			return fmt.Errorf("block %d was never started", e.Index)
		}
		p.closed = e.Type == "content_block_stop"
		p.input.WriteString(e.Delta.PartialJSON)
		r.Streamed += len(e.Delta.PartialJSON)
		p.signature.WriteString(e.Delta.Signature)
		r.write(p, e.Index, e.Delta.Text+e.Delta.Thinking)
	}
	return nil
}

// count takes the figures that are given. They are running totals.
func (r *reader) count(given tokens) {
	usage := &r.Usage
	usage.InputTokens = max(usage.InputTokens, given.Input)
	usage.OutputTokens = max(usage.OutputTokens, given.Output)
	usage.CacheReadTokens = max(usage.CacheReadTokens, given.CacheRead)
	usage.CacheWriteTokens = max(usage.CacheWriteTokens, given.CacheWrite)
	r.Fees = max(r.Fees, float64(given.Server.Searches)*searchFee)
}

func (r *reader) write(p *part, index int, text string) {
	p.text.WriteString(text)
	r.Streamed += len(text)
	if p.start.Type == "text" || (p.start.Type == "thinking" && r.remarks) {
		r.Show(index, text)
	}
}

func (r *reader) finish() error {
	switch r.stop {
	case "model_context_window_exceeded":
		return engine.ErrContextFull
	case "refusal":
		r.Stop = engine.Refused
		return nil
	case "max_tokens":
		r.Stop = engine.CutOff
	case "pause_turn", "compaction":
		r.Stop = engine.Paused
	case "schema_enforcement_failed":
		r.Stop, r.Detail = engine.BadCall, "its arguments do not fit the tool's schema"
	case "tool_use":
		if !slices.ContainsFunc(r.parts, func(p *part) bool { return strings.Contains(p.start.Type, "tool") }) {
			r.Stop, r.Detail = engine.BadCall, wire.MissingCall
		}
	case "end_turn", "stop_sequence", "": // some local servers name no reason
	default:
		return wire.UnknownEnd(r.stop)
	}
	for _, p := range r.parts {
		// The input of an unfinished call cannot tell: it may parse, or be empty.
		if p.start.Type == "tool_use" && !p.closed {
			r.Stop = engine.CutOff
		}
		r.Blocks = append(r.Blocks, p.block())
	}
	return nil
}

func (p *part) block() convo.Block {
	switch p.start.Type {
	case "text":
		return convo.Block{Kind: convo.Text, Text: p.text.String()}
	case "thinking":
		return convo.Block{Kind: convo.Thinking, Text: p.text.String(), Signature: p.signature.String()}
	case "redacted_thinking":
		return convo.Block{Kind: convo.RedactedThinking, Signature: p.start.Data}
	case "tool_use":
		return convo.Block{Kind: convo.Call, ID: p.start.ID, Name: p.start.Name, Input: p.wholeInput()}
	}
	var members map[string]json.RawMessage
	if p.input.Len() == 0 || json.Unmarshal(p.raw, &members) != nil {
		return convo.Block{Kind: convo.Opaque, Input: p.raw}
	}
	members["input"] = wire.AsObject(p.wholeInput())
	return convo.Block{Kind: convo.Opaque, Input: wire.Marshal(members)}
}

func (p *part) wholeInput() json.RawMessage {
	return wire.CallInput(cmp.Or(strings.TrimSpace(p.input.String()), string(p.start.Input)))
}
