package api

import (
	"fmt"

	"github.com/corral/corral/internal/engine/convo"
)

const (
	// cacheMark takes the place of a block's closing brace.
	cacheMark = `,"cache_control":{"type":"ephemeral"}}`
	notesBeta = "thinking-display-updates-2026-08-18"
)

// body is a request, as pieces that are shared with earlier ones and never copied or changed.
type body struct {
	model  string
	notes  bool // thinking blocks with text are notes for the person
	pieces [][]byte
	size   int64
	media  int
}

// newBody starts a request. The caller adds members, each followed by a comma, and then the messages.
func newBody(model string, maxTokens int) *body {
	b := &body{model: model}
	b.add(fmt.Appendf(nil, `{"model":%s,"max_tokens":%d,"stream":true,`, marshal(model), maxTokens))
	return b
}

func (b *body) add(pieces ...[]byte) {
	b.pieces = append(b.pieces, pieces...)
	for _, piece := range pieces {
		b.size += int64(len(piece))
	}
}

// turn is a run of messages that go out as one.
type turn struct {
	role     convo.Role
	messages []encoded
}

// turnsOf merges neighbours of one role. A System message keeps its role only at the
// end of a user's turn, the one place where it is legal; elsewhere it is the user's text.
func turnsOf(messages []encoded, systemRole bool) []turn {
	var turns []turn
	for len(messages) > 0 {
		assistant, end := messages[0].message.Role == convo.Assistant, 1
		for end < len(messages) && (messages[end].message.Role == convo.Assistant) == assistant {
			end++
		}
		split := end
		for systemRole && split > 0 && messages[split-1].message.Role == convo.System {
			split--
		}
		switch {
		case assistant:
			turns = append(turns, turn{convo.Assistant, messages[:end]})
		case split == 0 || split == end:
			turns = append(turns, turn{convo.User, messages[:end]})
		default:
			turns = append(turns, turn{convo.User, messages[:split]}, turn{convo.System, messages[split:end]})
		}
		messages = messages[end:]
	}
	return turns
}

// finish adds the messages. The last user turn is marked for the cache, and so is the one
// before it: the server looks back only 20 blocks for what the last request stored.
func (b *body) finish(turns []turn) {
	firstMarked := len(turns)
	for marks := 0; firstMarked > 0 && marks < 2; {
		if firstMarked--; turns[firstMarked].role == convo.User {
			marks++
		}
	}
	comma, end := []byte(","), []byte("]}")
	starts := map[convo.Role][]byte{}
	for _, role := range []convo.Role{convo.User, convo.Assistant, convo.System} {
		starts[role] = []byte(`{"role":"` + role + `","content":[`)
	}
	b.add([]byte(`"messages":[`))
	for i, t := range turns {
		if i > 0 {
			b.add(comma)
		}
		b.add(starts[t.role])
		b.addBlocks(t.messages, comma)
		if i >= firstMarked && t.role == convo.User {
			b.mark()
		}
		b.add(end)
	}
	b.add(end)
}

func (b *body) addBlocks(messages []encoded, comma []byte) {
	first := len(b.pieces)
	add := func(list []byte) {
		if len(list) == 0 {
			return
		}
		if len(b.pieces) > first {
			b.add(comma)
		}
		b.add(list)
	}
	for _, message := range messages {
		add(message.results)
	}
	for _, message := range messages {
		add(message.rest)
		b.media += message.media
	}
}

// mark makes the block just added a cache breakpoint.
func (b *body) mark() {
	last := &b.pieces[len(b.pieces)-1]
	*last = (*last)[:len(*last)-1]
	b.size--
	b.add([]byte(cacheMark))
}
