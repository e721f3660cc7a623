package wire

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// MissingCall is the Detail of a reply that ended for the sake of a tool call, and holds none.
const MissingCall = "the server reported a call, and sent none"

// Answer is what a Format reads from one stream.
type Answer struct {
	Blocks []convo.Block
	// Stop is never Calling. Whole calls are made whatever the server names as its reason,
	// since gateways and local servers often name the end of the turn.
	Stop   engine.Stop
	Detail string
	Usage  convo.Usage // with the cost, if the server tells it
	Fees   float64     // dollars that are charged on top of tokens
	// Streamed is the bytes of text, reasoning and arguments so far. It stands in for a missing count of output tokens.
	Streamed int

	progress engine.Progress
	spoken   bool
	part     int    // the last one that was shown
	blank    string // the start of the next part, which waits for a word
	think    thinkFilter
	latest   int // the part that the latest piece belonged to
}

// Show passes on a piece of text for the user. Each part that is not blank is a paragraph.
func (a *Answer) Show(part int, text string) {
	a.latest = part
	a.show(part, a.think.add(text))
}

// finish completes an answer whose stream has ended: reasoning that came as text is no part of it.
func (a *Answer) finish(model engine.Model) {
	a.show(a.latest, a.think.flush())
	if i := slices.IndexFunc(a.Blocks, func(b convo.Block) bool { return b.Kind == convo.Text && !isBlank(b) }); i >= 0 {
		text := withoutThinkTags(a.Blocks[i].Text)
		if model.Family == "" && text == a.Blocks[i].Text {
			text = afterLoneClosingTag(text)
		}
		a.Blocks[i].Text = text
	}
}

func (a *Answer) show(part int, text string) {
	if !a.spoken || part != a.part {
		if strings.TrimSpace(text) == "" {
			a.blank += text
			return
		}
		text = a.blank + text
		if a.spoken {
			text = "\n\n" + text
		}
		a.spoken, a.part, a.blank = true, part, ""
	}
	if text != "" {
		a.progress.Text(text)
	}
}

func (a *Answer) has(kind convo.Kind) bool {
	return slices.ContainsFunc(a.Blocks, func(b convo.Block) bool { return b.Kind == kind && !isBlank(b) })
}

// needsRoom reports whether a higher limit is the only way on: the reply was cut off in a call, or before any word.
func (a *Answer) needsRoom() bool {
	return a.Stop == engine.CutOff && (a.has(convo.Call) || !a.has(convo.Text))
}

// reply turns a whole answer into a message that the server will take back.
func (a *Answer) reply(sent *conversation) engine.Reply {
	reply := engine.Reply{Message: &convo.Message{Role: convo.Assistant}, Stop: a.Stop}
	if a.Stop == engine.Refused || a.Stop == engine.BadCall {
		reply.Detail = cmp.Or(a.Detail, "no reason was given")
		return reply
	}
	if a.Stop == engine.Done && a.has(convo.Call) {
		reply.Stop = engine.Calling
	}
	var blocks []convo.Block
	for _, block := range a.Blocks {
		isCall := block.Kind == convo.Call
		if isBlank(block) || (isCall && reply.Stop != engine.Calling) {
			continue
		}
		if isCall && !isNewID(block.ID, blocks, sent) { // each result must find its own call
			block.ID = "call_" + rand.Text()
		}
		if isProvidersOwn(block) {
			block.Origin = sent.origin
		}
		blocks = append(blocks, block)
	}
	// Thinking that led to nothing may be unsigned, and cannot end a message.
	for reply.Stop != engine.Calling && len(blocks) > 0 && blocks[len(blocks)-1].IsThinking() {
		blocks = blocks[:len(blocks)-1]
	}
	reply.Message.Blocks = blocks
	return reply
}

func isNewID(id string, earlier []convo.Block, sent *conversation) bool {
	_, used := sent.callIDs[id]
	return id != "" && !used && !slices.ContainsFunc(earlier, func(b convo.Block) bool { return b.ID == id })
}

// isProvidersOwn reports whether a block holds anything that another provider could not take.
func isProvidersOwn(b convo.Block) bool {
	switch b.Kind {
	case convo.Text:
		return b.Name != ""
	case convo.Call:
		return b.Signature != "" || b.ID != convo.PortableID(b.ID)
	}
	return true
}

func isBlank(b convo.Block) bool { return b.Kind == convo.Text && strings.TrimSpace(b.Text) == "" }
