package wire

import (
	"bytes"

	"github.com/corral/corral/internal/text/plainjson"
)

// recentTurns is how many of the last turns may still change, or get a cache mark. The last two user turns
// are marked, because Anthropic's server looks back only 20 blocks for what the last request cached.
const recentTurns = 4

// settled is the JSON of the turns that are no longer recent. Every request repeats them, so they are encoded once.
type settled struct {
	separateResults bool
	turns           int
	items           []byte // each followed by a comma
}

// body returns the JSON of a request, whose last member lists the conversation.
func (c *conversation) body(format Format, request Request, separateResults bool) ([]byte, error) {
	if c.settled.separateResults != separateResults {
		c.settled = settled{separateResults: separateResults}
	}
	for ; c.settled.turns < len(c.turns)-recentTurns; c.settled.turns++ {
		items, err := c.encodeTurns(format, c.turns[c.settled.turns:][:1], 0)
		if err != nil {
			return nil, err
		}
		c.settled.items = append(c.settled.items, items...)
	}
	recent, err := c.encodeTurns(format, c.turns[c.settled.turns:], recentTurns)
	if err != nil {
		return nil, err
	}
	opening, err := appendItems(nil, request.Opening)
	if err != nil {
		return nil, err
	}
	members, err := plainjson.Marshal(request.Members)
	if err != nil {
		return nil, err
	}
	return bytes.Join([][]byte{
		bytes.TrimSuffix(members, []byte("}")), []byte(`,"` + request.List + `":[`),
		opening, c.settled.items, bytes.TrimSuffix(recent, []byte(",")), []byte("]}"),
	}, nil), nil
}

// encodeTurns returns the items for some turns, of which the given number at the end are recent.
func (c *conversation) encodeTurns(format Format, turns []Turn, recent int) (items []byte, err error) {
	if c.settled.separateResults {
		turns = separated(turns)
	}
	for i, turn := range turns {
		if items, err = appendItems(items, format.EncodeTurn(turn, c.model, i >= len(turns)-recent)); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func appendItems(list []byte, items []any) ([]byte, error) {
	for _, item := range items {
		encoded, err := plainjson.Marshal(item)
		if err != nil {
			return nil, err
		}
		list = append(append(list, encoded...), ',')
	}
	return list, nil
}
