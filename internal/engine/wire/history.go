package wire

import (
	"fmt"
	"slices"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/plainjson"
)

// history keeps the encoding of one conversation, so that a request encodes only what is new.
type history struct {
	origin string
	// unmarked says that reasoning with no origin is this provider's, as it is in older runs.
	unmarked bool
	model    engine.Model

	messages []*convo.Message
	turns    []turn                    // only ever appended to, since a request may still be reading it
	ids      map[string]string         // of every call: as stored, and as sent
	withheld map[*convo.Message]string // messages whose media the server refused, and why
}

// turn is a Turn with the totals of the conversation up to its end.
type turn struct {
	Turn
	assistant bool
	totals
}

type totals struct {
	messages int
	bytes    int64 // as sent
	text     int64 // the bytes that become tokens: no media, reasoning or framing
	media    int
}

func (h *history) totals() totals {
	if len(h.turns) == 0 {
		return totals{}
	}
	return h.turns[len(h.turns)-1].totals
}

// update brings the encoding in line with the messages.
func (h *history) update(messages []*convo.Message, format Format) {
	same := 0
	for same < min(len(messages), len(h.messages)) && messages[same] == h.messages[same] {
		same++
	}
	h.forget(same)
	next := slices.IndexFunc(messages[len(h.messages):], h.hasContent)
	if next >= 0 && len(h.turns) > 0 && h.turns[len(h.turns)-1].assistant == isAssistant(messages[len(h.messages)+next]) {
		h.forget(len(h.messages) - 1) // the last turn goes on
	}

	var side []*convo.Message
	sum := h.totals()
	finish := func() {
		if len(side) == 0 {
			return
		}
		spelt := format.Turn(side, h.model)
		sum.bytes += int64(len(spelt.JSON))
		h.turns = append(h.turns, turn{spelt, isAssistant(side[0]), sum})
		h.messages = append(h.messages, messages[len(h.messages):sum.messages]...)
		side = nil
	}
	for i := len(h.messages); i < len(messages); i++ {
		message := messages[i]
		if !h.hasContent(message) { // no API takes an empty message
			continue
		}
		if len(side) > 0 && isAssistant(side[0]) != isAssistant(message) {
			finish()
		}
		sum.messages = i + 1
		side = append(side, &convo.Message{Role: message.Role, Blocks: h.fit(message.Blocks, h.withheld[message], &sum)})
	}
	finish()
}

// forget drops every turn that has more than the first count messages in it.
func (h *history) forget(count int) {
	kept := len(h.turns)
	for kept > 0 && h.turns[kept-1].messages > count {
		kept--
	}
	if kept == len(h.turns) {
		return
	}
	h.turns = slices.Clone(h.turns[:kept])
	end := h.totals().messages
	for _, message := range h.messages[end:] {
		for _, call := range message.Calls() {
			delete(h.ids, call.ID)
		}
	}
	h.messages = slices.Delete(h.messages, end, len(h.messages))
}

func isAssistant(message *convo.Message) bool { return message.Role == convo.Assistant }

func (h *history) hasContent(message *convo.Message) bool {
	return slices.ContainsFunc(message.Blocks, h.isSent)
}

// isSent is false for blank text, and for reasoning that another provider made.
func (h *history) isSent(b convo.Block) bool {
	if b.IsThinking() || b.Kind == convo.Opaque {
		return b.Origin == h.origin || (b.Origin == "" && h.unmarked)
	}
	return !isBlank(b)
}

// fit returns the blocks as this provider and model can take them, and counts them.
func (h *history) fit(blocks []convo.Block, refusal string, sum *totals) []convo.Block {
	fitted := make([]convo.Block, 0, len(blocks))
	for _, b := range blocks {
		if !h.isSent(b) {
			continue
		}
		b.Input = plainjson.WellFormed(b.Input)
		foreign := b.Origin != h.origin
		switch b.Kind {
		case convo.Text:
			if foreign {
				b.Name = ""
			}
			sum.text += int64(len(b.Text))
		case convo.Call:
			stored := b.ID
			if foreign {
				b.ID, b.Signature = convo.PortableID(stored), ""
			}
			h.ids[stored], b.Input = b.ID, AsObject(b.Input)
			sum.text += int64(len(b.Input))
		case convo.Result:
			if sent, known := h.ids[b.ID]; known {
				b.ID = sent
			}
			if b.Content = h.fit(b.Content, refusal, sum); len(b.Content) == 0 {
				b.Content = []convo.Block{{Kind: convo.Text, Text: "(no output)"}}
			}
		case convo.Media:
			if why := h.whyLeftOut(b, refusal); why != "" {
				b = convo.Block{Kind: convo.Text, Text: fmt.Sprintf("[This %s file was left out, and you have not seen it: %s]", b.MediaType, why)}
			} else {
				sum.media++
			}
		}
		fitted = append(fitted, b)
	}
	return fitted
}

func (h *history) whyLeftOut(media convo.Block, refusal string) string {
	switch {
	case refusal != "":
		return "the server refused it: " + refusal
	case IsPDF(media) && !h.model.PDFs:
		return "this model cannot be given PDFs"
	case !IsPDF(media) && !h.model.Pictures:
		return "this model cannot be given pictures"
	}
	return ""
}

// withhold leaves out the newest media, or all, and reports whether there were any. Otherwise one
// damaged picture would fail every request from then on.
func (h *history) withhold(reason string, all bool) bool {
	if h.totals().media == 0 {
		return false
	}
	if h.withheld == nil {
		h.withheld = map[*convo.Message]string{}
	}
	first := 0
	for i, message := range slices.Backward(h.messages) {
		if h.withheld[message] != "" || !slices.ContainsFunc(message.Blocks, hasMedia) {
			continue
		}
		h.withheld[message], first = reason, i
		if !all {
			break
		}
	}
	h.forget(first)
	return true
}

func hasMedia(b convo.Block) bool {
	return b.Kind == convo.Media || slices.ContainsFunc(b.Content, hasMedia)
}
