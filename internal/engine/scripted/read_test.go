package scripted

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// However a conversation was edited, going on from an earlier request must give what a fresh reading does.
func TestAKeptReadingNeverShows(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	items := map[string]func(id string) []object{
		messagesProtocol: func(id string) []object {
			return []object{
				{"role": "assistant", "content": []object{{"type": "tool_use", "id": id, "name": "Read", "input": object{}}}},
				{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": "ran"}}},
			}
		},
		chatProtocol: func(id string) []object {
			return []object{
				{"role": "assistant", "tool_calls": []object{{"id": id, "function": object{"name": "Read", "arguments": "{}"}}}},
				{"role": "tool", "tool_call_id": id, "content": "ran"},
				{"role": "user", "content": "More."},
			}
		},
	}
	for protocol, turn := range items {
		kept, reused := Named("m"), 0
		messages := []object{{"role": "user", "content": "Start."}}
		for range 300 {
			messages = append(slices.Clone(messages[:max(1, len(messages)-random.IntN(5))]), turn(fmt.Sprint("call", random.IntN(200)))...)
			if len(messages) > 20 {
				messages = messages[:1]
			}
			body := []byte(encode(object{"max_tokens": 9, "messages": messages, "model": []string{"a", "b"}[random.IntN(10)/9]}))
			got, err := kept.read(protocol, body)
			want, _ := Named("m").read(protocol, body)
			if err != nil {
				t.Fatal(err)
			}
			reused, got.request.shared = reused+got.request.shared, 0
			if !reflect.DeepEqual(got.request, want.request) || fmt.Sprint(got.check(1e6)) != fmt.Sprint(want.check(1e6)) || got.total().binding != want.total().binding {
				t.Fatalf("%s was read as %+v, %v", body, got.request, got.check(1e6))
			}
			kept.keepReading(got)
		}
		if reused == 0 {
			t.Errorf("%s: no reading was used again", protocol)
		}
	}
}
