package claudecode

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

type unheard struct{}

func (unheard) Text(string)  {}
func (unheard) Retry(string) {}

// Whatever the CLI writes, a reply keeps the engine's contract and can be stored and resumed from.
func FuzzOutput(f *testing.F) {
	f.Add(`{"type":"stream_event","event":{"type":"message_start","message":{"usage":{"input_tokens":1}}}}
{"type":"stream_event","event":{"type":"content_block_start","content_block":{"type":"text","text":" "}}}
{"type":"stream_event","event":{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","input":{}}}}
{"type":"stream_event","event":{"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"a\":"}}}
{"type":"user","message":{"content":[{"type":"tool_result","content":"x"}]}}
{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"tool_use"}}}`)
	f.Fuzz(func(t *testing.T, output string) {
		var s stream
		_ = readLines(strings.NewReader(output), func(l *line) { _ = s.add(l.Event, unheard{}) })
		reply, _ := s.reply()
		if (len(reply.Message.Calls()) > 0) != (reply.Stop == engine.Calling) {
			t.Errorf("stop %v with %+v", reply.Stop, reply.Message)
		}
		for _, b := range reply.Message.Blocks {
			if b.Kind == convo.Text && strings.TrimSpace(b.Text) == "" {
				t.Error("a blank text block")
			}
		}
		history, _ := split([]*convo.Message{reply.Message})
		if _, err := json.Marshal(object{"stored": reply.Message, "resumed": history}); err != nil {
			t.Error(err)
		}
	})
}
