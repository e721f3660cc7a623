package api

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// reply turns a whole answer into a message that the API will take back.
func (a *answer) reply(textOnly bool) engine.Reply {
	reply := engine.Reply{Message: &convo.Message{Role: convo.Assistant}}
	switch {
	case a.stop == "refusal":
		reply.Stop, reply.Detail = engine.Refused, cmp.Or(a.detail, "no reason was given")
		return reply
	case a.stop == "max_tokens" || a.cutInCall():
		reply.Stop = engine.CutOff
	case a.stop == "pause_turn" || a.stop == "compaction":
		reply.Stop = engine.Paused
	case a.stop == "tool_use" && !textOnly && slices.ContainsFunc(a.parts, (*part).isCall): // some servers ignore tool_choice
		reply.Stop = engine.Calling
	}
	var blocks []convo.Block
	ids := map[string]bool{"": true}
	for _, p := range a.parts {
		block := p.block()
		if p.isCall() {
			if ids[block.ID] { // each result must find its own call
				block.ID = "toolu_" + rand.Text()
			}
			ids[block.ID] = true
		}
		if !isBlank(block) && (!p.isCall() || reply.Stop == engine.Calling) {
			blocks = append(blocks, block)
		}
	}
	// Thinking that led to nothing may be unsigned, and cannot end a message.
	for reply.Stop != engine.Calling && len(blocks) > 0 && blocks[len(blocks)-1].IsThinking() {
		blocks = blocks[:len(blocks)-1]
	}
	reply.Message.Blocks = blocks
	return reply
}

// cutInCall reports whether a call may be unfinished. Its input cannot tell: it may parse, or be empty.
func (a *answer) cutInCall() bool {
	return a.stop != "refusal" && slices.ContainsFunc(a.parts, func(p *part) bool {
		return p.isCall() && (a.stop == "max_tokens" || !p.closed)
	})
}

func (p *part) isCall() bool { return p.start.Type == "tool_use" }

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
	members["input"] = asObject(p.wholeInput())
	return convo.Block{Kind: convo.Opaque, Input: marshal(members)}
}

// wholeInput is always valid JSON. What is not becomes a string, which fails every tool's schema.
func (p *part) wholeInput() json.RawMessage {
	input := cmp.Or(strings.TrimSpace(p.input.String()), string(p.start.Input), "{}")
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(input)) != nil {
		return marshal(input)
	}
	return compact.Bytes()
}
