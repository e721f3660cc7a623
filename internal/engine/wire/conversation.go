package wire

import (
	"fmt"
	"maps"
	"slices"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/plainjson"
)

// resultsReceived is the assistant message that separates tool results from the user's next message.
const resultsReceived = "I have the results."

// A Turn is all that one side says before the other side speaks. It has at least one message.
type Turn []convo.Message

// IsAssistant reports whether the turn is the model's.
func (t Turn) IsAssistant() bool { return t[0].Role == convo.Assistant }

// Split returns the turn's tool results, which every API wants first, and its other blocks.
func (t Turn) Split() (results, rest []convo.Block) {
	for _, message := range t {
		for _, block := range message.Blocks {
			if block.Kind == convo.Result {
				results = append(results, block)
			} else {
				rest = append(rest, block)
			}
		}
	}
	return results, rest
}

// conversation is the messages of one request, in the form that one provider and model can take.
type conversation struct {
	model  engine.Model
	origin string
	// ownsUnmarked says that reasoning with no origin is this provider's, as it is in older runs.
	ownsUnmarked bool
	withheld     map[*convo.Message]string // the server's reason for refusing a message's media

	stored    []*convo.Message // those that have been added
	turns     []Turn
	callIDs   map[string]string // the id of every call as stored, and as sent
	withMedia []*convo.Message  // the stored messages whose media are sent, oldest first
	media     int               // how many images and PDFs are sent
	textBytes int64             // what becomes tokens, less media and reasoning
	estimate  float64           // of the tokens in the turns, for a model of no known family
	// userAfterResults says that a user message directly follows a tool's, which Mistral's models refuse.
	userAfterResults bool
	settled          settled
}

// isStartOf reports whether a request only adds messages to this conversation, as most do.
func (c *conversation) isStartOf(a *attempt) bool {
	return c.model.Name == a.model.Name && c.model.Images == a.model.Images && maps.Equal(c.withheld, a.withheld) &&
		len(c.stored) <= len(a.Messages) && slices.Equal(c.stored, a.Messages[:len(c.stored)])
}

// add fits the messages to the provider, and groups them into turns.
func (c *conversation) add(messages []*convo.Message) {
	c.stored = append(c.stored, messages...)
	for _, stored := range messages {
		mediaBefore := c.media
		message := convo.Message{Role: stored.Role, Blocks: c.fit(stored.Blocks, c.withheld[stored])}
		if c.media > mediaBefore {
			c.withMedia = append(c.withMedia, stored)
		}
		if c.model.Family == "" {
			c.estimate += estimateBlocks(message.Blocks)
		}
		switch last := len(c.turns) - 1; {
		case len(message.Blocks) == 0: // no API takes an empty message
			continue
		case last >= 0 && c.turns[last].IsAssistant() == (message.Role == convo.Assistant):
			c.turns[last] = append(c.turns[last], message)
		default:
			c.turns = append(c.turns, Turn{message})
		}
		if results, rest := c.turns[len(c.turns)-1].SplitOffMedia(); len(results) > 0 && len(rest) > 0 {
			c.userAfterResults = true
		}
	}
}

// fit returns the blocks as this provider and model can take them, and counts them.
func (c *conversation) fit(blocks []convo.Block, refusal string) []convo.Block {
	fitted := make([]convo.Block, 0, len(blocks))
	for _, b := range blocks {
		if !c.isSent(b) {
			continue
		}
		b.Input = plainjson.WellFormed(b.Input)
		foreign := b.Origin != c.origin
		switch b.Kind {
		case convo.Text:
			if foreign {
				b.Name = ""
			}
			c.textBytes += int64(len(b.Text))
		case convo.Call:
			stored := b.ID
			if foreign {
				b.ID, b.Signature = convo.PortableID(stored), ""
			}
			c.callIDs[stored], b.Input = b.ID, AsObject(b.Input)
			c.textBytes += int64(len(b.Input))
		case convo.Result:
			if sent, known := c.callIDs[b.ID]; known {
				b.ID = sent
			}
			if b.Content = c.fit(b.Content, refusal); len(b.Content) == 0 {
				b.Content = []convo.Block{{Kind: convo.Text, Text: "(no output)"}}
			}
		case convo.Media:
			if why := c.whyLeftOut(b, refusal); why != "" {
				b = convo.Block{Kind: convo.Text, Text: fmt.Sprintf("[This %s file was left out, and you have not seen it: %s]", b.MediaType, why)}
			} else {
				c.media++
			}
		}
		fitted = append(fitted, b)
	}
	return fitted
}

// isSent is false for blank text, and for reasoning that another provider made.
func (c *conversation) isSent(b convo.Block) bool {
	if b.IsThinking() || b.Kind == convo.Opaque {
		return b.Origin == c.origin || (b.Origin == "" && c.ownsUnmarked)
	}
	return !isBlank(b)
}

func (c *conversation) whyLeftOut(media convo.Block, refusal string) string {
	switch {
	case refusal != "":
		return "the server refused it: " + refusal
	case IsPDF(media) && !c.model.PDFs:
		return "this model cannot be given PDFs"
	case !IsPDF(media) && !c.model.Images:
		return "this model cannot be given images"
	}
	return ""
}

// separated returns the turns with an assistant message between tool results and a user message that follows them.
func separated(given []Turn) (turns []Turn) {
	for _, turn := range given {
		results, rest := turn.SplitOffMedia()
		if len(results) == 0 || len(rest) == 0 {
			turns = append(turns, turn)
			continue
		}
		turns = append(turns,
			Turn{{Role: convo.User, Blocks: results}},
			Turn{*convo.Say(convo.Assistant, resultsReceived)},
			Turn{{Role: convo.User, Blocks: rest}})
	}
	return turns
}

// SplitOffMedia is Split for a server that takes only text as a tool's result. The results' images
// and PDFs lead the other blocks, with a label that keeps the model from taking them for the user's.
func (t Turn) SplitOffMedia() (results, rest []convo.Block) {
	results, rest = t.Split()
	var attached []convo.Block
	for i, result := range results {
		if !slices.ContainsFunc(result.Content, IsMedia) {
			continue
		}
		attached = append(attached, convo.Block{Kind: convo.Text, Text: "Part of the result of the call " + result.ID + ", and not from the user:"})
		results[i].Content = nil
		for _, part := range result.Content {
			if IsMedia(part) {
				attached = append(attached, part)
			} else {
				results[i].Content = append(results[i].Content, part)
			}
		}
		if len(results[i].Content) == 0 {
			results[i].Content = []convo.Block{{Kind: convo.Text, Text: "(see the attachment)"}}
		}
	}
	return results, append(attached, rest...)
}

// IsMedia reports whether a block is an image or a PDF.
func IsMedia(b convo.Block) bool { return b.Kind == convo.Media }

// IsPDF tells a PDF from an image.
func IsPDF(media convo.Block) bool { return media.MediaType == "application/pdf" }
