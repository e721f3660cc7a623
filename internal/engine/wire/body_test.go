package wire

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// countingFormat encodes a turn as it is, and counts how often it is asked to.
type countingFormat struct {
	Format
	encoded int
}

func (f *countingFormat) EncodeTurn(turn Turn, _ engine.Model, recent bool) []any {
	f.encoded++
	return []any{turn, recent}
}

func TestARequestEncodesOnlyItsLastTurnsAndIsTheSameAsAFreshOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []*convo.Message{
		convo.Say(convo.User, "Go on."), convo.Say(convo.Assistant, "Yes."), convo.Say(convo.System, "A note."),
		{Role: convo.User, Blocks: []convo.Block{convo.TextResult("call", "ran", false)}},
	}
	request := Request{Members: struct{ Model string }{"m"}, List: "messages", Opening: []any{"system"}}
	var kept conversation
	for step := range 120 {
		kept.add([]*convo.Message{kinds[random.IntN(len(kinds))]})
		const switchAt = 60 // the server has refused a user message after results
		separate, format := step >= switchAt, &countingFormat{}
		got, err := kept.body(format, request, separate)
		if err != nil || !json.Valid(got) {
			t.Fatalf("step %d: %s, %v", step, got, err)
		}
		if step != switchAt && format.encoded > 3*recentTurns {
			t.Errorf("step %d encoded %d turns", step, format.encoded)
		}
		var fresh conversation
		fresh.add(kept.stored)
		if want, _ := fresh.body(format, request, separate); string(got) != string(want) {
			t.Fatalf("step %d: got %s, want %s", step, got, want)
		}
		if marked := strings.Count(string(got), "],true"); marked > recentTurns {
			t.Errorf("step %d has %d recent turns", step, marked)
		}
	}
}
