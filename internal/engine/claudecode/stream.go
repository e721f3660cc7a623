package claudecode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/plainjson"
)

// event is an event of the Messages API's stream, which the CLI passes on.
type event struct {
	Type    string
	Index   int
	Message struct{ Usage usage }
	Usage   usage
	Block   block `json:"content_block"`
	Delta   struct {
		Text, Thinking string
		JSON           string                       `json:"partial_json"`
		Stop           string                       `json:"stop_reason"`
		Details        struct{ Explanation string } `json:"stop_details"`
	}
}

type usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

// stream puts a message together from its events.
type stream struct {
	notes         bool // thinking blocks hold remarks for the user, not reasoning
	begun, spoken bool
	parts         []*part
	usage         convo.Usage
	stop, detail  string
}

type part struct {
	block
	index int
	body  strings.Builder // the text, the thinking or the input
}

func (s *stream) add(e event, progress engine.Progress) error {
	switch {
	case e.Type == "message_start" && !s.begun:
		s.begun = true
		s.count(e.Message.Usage)
	case !s.begun: // the end of the last message
	case e.Type == "message_start", e.Type == "message_stop":
		return brokenError{errors.New("the model's reply broke off")}
	case e.Type == "content_block_start":
		s.parts = append(s.parts, &part{block: e.Block, index: e.Index})
		s.write(e.Index, e.Block.Text+e.Block.Thinking, progress)
	case e.Type == "content_block_delta":
		s.write(e.Index, e.Delta.Text+e.Delta.Thinking+e.Delta.JSON, progress)
	case e.Type == "message_delta":
		s.count(e.Usage)
		s.stop, s.detail = e.Delta.Stop, e.Delta.Details.Explanation
	}
	return nil
}

func (s *stream) write(index int, text string, progress engine.Progress) {
	for _, p := range slices.Backward(s.parts) {
		if p.index != index {
			continue
		}
		if text != "" && (p.Type == "text" || p.Type == "thinking" && s.notes) {
			if s.spoken && p.body.Len() == 0 {
				progress.Text("\n\n")
			}
			s.spoken = true
			progress.Text(text)
		}
		p.body.WriteString(text)
		return
	}
}

// count takes the latest figures, each of which is a total.
func (s *stream) count(u usage) {
	s.usage = convo.Usage{
		InputTokens:      cmp.Or(u.Input, s.usage.InputTokens),
		OutputTokens:     cmp.Or(u.Output, s.usage.OutputTokens),
		CacheReadTokens:  cmp.Or(u.CacheRead, s.usage.CacheReadTokens),
		CacheWriteTokens: cmp.Or(u.CacheWrite, s.usage.CacheWriteTokens),
	}
}

// reply returns the finished message, and whether the CLI will wait for Corral after it.
func (s *stream) reply() (reply engine.Reply, waits bool) {
	message := &convo.Message{Role: convo.Assistant}
	reply = engine.Reply{Message: message, Usage: s.usage}
	if s.stop == "refusal" {
		reply.Stop, reply.Detail = engine.Refused, s.detail
		return reply, false
	}
	switch s.stop {
	case "pause_turn":
		reply.Stop = engine.Paused
	case "max_tokens", "model_context_window_exceeded":
		reply.Stop = engine.CutOff
	case "schema_enforcement_failed":
		reply.Stop, reply.Detail = engine.BadCall, "its arguments do not fit the tool's schema"
		return reply, false
	case "end_turn", "tool_use", "stop_sequence":
	default: // the reply may be incomplete, so its calls are dropped and the model is asked to go on
		reply.Stop = engine.CutOff
	}
	for _, p := range s.parts {
		// Thinking is not kept. It is valid only after the very words that came before it,
		// some of which are this CLI's own, so no other request could use it.
		switch body := p.body.String(); {
		case p.Type == "text" && strings.TrimSpace(body) != "":
			message.Blocks = append(message.Blocks, convo.Block{Kind: convo.Text, Text: body})
		case p.Type == "tool_use" && reply.Stop == engine.Done: // gateways end a whole call with end_turn
			message.Blocks = append(message.Blocks, p.call())
		}
	}
	if len(message.Calls()) > 0 {
		reply.Stop = engine.Calling
	}
	switch {
	case slices.ContainsFunc(s.parts, (*part).mayHoldHalfAPair): // the CLI would send it back as it came
		return reply, false
	case reply.Stop == engine.Calling:
		return reply, s.stop == "tool_use"
	}
	return reply, s.stop == "end_turn" && message.Text() != ""
}

// mayHoldHalfAPair looks for half a surrogate pair, which decoding has made U+FFFD unless it is in a call's JSON.
func (p *part) mayHoldHalfAPair() bool {
	body := append([]byte(p.body.String()), p.Input...)
	return bytes.ContainsRune(body, utf8.RuneError) || !bytes.Equal(plainjson.WellFormed(body), body)
}

func (p *part) call() convo.Block {
	input := json.RawMessage(cmp.Or(p.body.String(), string(p.Input), "{}"))
	if !json.Valid(input) {
		input, _ = json.Marshal(string(input)) // as a string it can be recorded, and fits no tool
	}
	return convo.Block{Kind: convo.Call, ID: p.ID, Name: p.Name, Input: input}
}
