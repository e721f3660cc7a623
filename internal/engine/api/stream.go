package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// event is any event of a stream. It is much lighter to decode than the SDK's union.
type event struct {
	Type    string
	Index   int
	Message struct{ Usage *tokens }
	Usage   *tokens
	Block   json.RawMessage `json:"content_block"`
	Delta   struct {
		Text, Thinking, Signature string
		PartialJSON               string                                 `json:"partial_json"`
		StopReason                string                                 `json:"stop_reason"`
		StopDetails               struct{ Category, Explanation string } `json:"stop_details"`
	}
	Error struct {
		Type, Message string
		Details       struct {
			Code string `json:"error_code"`
		}
	}
}

type tokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

// update takes the counts that are given. They are running totals.
func (t *tokens) update(given *tokens) {
	if given != nil {
		t.Input, t.Output = max(t.Input, given.Input), max(t.Output, given.Output)
		t.CacheRead, t.CacheWrite = max(t.CacheRead, given.CacheRead), max(t.CacheWrite, given.CacheWrite)
	}
}

func (t tokens) total() convo.Usage {
	return convo.Usage{InputTokens: t.Input, OutputTokens: t.Output, CacheReadTokens: t.CacheRead, CacheWriteTokens: t.CacheWrite}
}

// answer gathers the events of one attempt.
type answer struct {
	progress engine.Progress
	notes    bool

	parts        []*part
	byIndex      map[int]*part
	shown        *part // the last one with text for the person
	stop, detail string
	usage        tokens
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

// read returns nil only for a whole message: a stream can end early with no error.
func (a *answer) read(decoder ssestream.Decoder) error {
	a.byIndex = map[int]*part{}
	for decoder.Next() {
		raw := decoder.Event()
		if raw.Type == "ping" || len(bytes.TrimSpace(raw.Data)) == 0 {
			continue
		}
		var e event
		err := json.Unmarshal(raw.Data, &e)
		e.Type = cmp.Or(e.Type, raw.Type)
		switch {
		case e.Type == "message_stop":
			return nil
		case e.Type == "error":
			message := cmp.Or(e.Error.Message, string(raw.Data))
			return &apiError{status: statusOf(e.Error.Type), code: e.Error.Details.Code, message: message}
		case !strings.HasPrefix(e.Type, "message_") && !strings.HasPrefix(e.Type, "content_block_") && e.Type != "":
			continue // the API may add events
		case err == nil:
			err = a.apply(&e)
		}
		if err != nil {
			return fmt.Errorf("a malformed event: %w", err)
		}
	}
	return cmp.Or(decoder.Err(), errors.New("the stream ended early"))
}

func (a *answer) apply(e *event) error {
	p := a.byIndex[e.Index]
	switch e.Type {
	case "message_start":
		a.usage.update(e.Message.Usage)
	case "message_delta":
		a.usage.update(e.Usage)
		a.stop = cmp.Or(e.Delta.StopReason, a.stop)
		a.detail = cmp.Or(e.Delta.StopDetails.Explanation, e.Delta.StopDetails.Category, a.detail)
	case "content_block_start":
		p = &part{raw: e.Block}
		if err := json.Unmarshal(e.Block, &p.start); err != nil || p.start.Type == "" {
			return cmp.Or(err, errors.New("a block has no type"))
		}
		a.parts, a.byIndex[e.Index] = append(a.parts, p), p
		p.signature.WriteString(p.start.Signature)
		a.write(p, p.start.Text+p.start.Thinking)
	case "content_block_delta", "content_block_stop":
		if p == nil {
			return fmt.Errorf("block %d was never started", e.Index)
		}
		p.closed = e.Type == "content_block_stop"
		p.input.WriteString(e.Delta.PartialJSON)
		p.signature.WriteString(e.Delta.Signature)
		a.write(p, e.Delta.Text+e.Delta.Thinking)
	}
	return nil
}

// write adds text to a block and shows it, a paragraph for each block that is not blank.
func (a *answer) write(p *part, text string) {
	p.text.WriteString(text)
	if text == "" || p.start.Type != "text" && (p.start.Type != "thinking" || !a.notes) {
		return
	}
	if a.shown != p {
		if strings.TrimSpace(text) == "" {
			return
		}
		if text = p.text.String(); a.shown != nil {
			text = "\n\n" + text
		}
		a.shown = p
	}
	a.progress.Text(text)
}
