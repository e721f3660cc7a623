package claudecode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/corral/corral/internal/engine/convo"
)

// turn is all that one side says before the other speaks.
type turn struct {
	Role    convo.Role `json:"role"`
	Content content    `json:"content"`
}

// split returns the history to resume from, and the prompt that makes the CLI go on from there.
func split(messages []*convo.Message) (history []turn, prompt content) {
	for _, message := range messages {
		role, blocks := convo.User, encodeMessage(message)
		if message.Role == convo.Assistant {
			role = convo.Assistant
		}
		if last := len(history) - 1; last >= 0 && history[last].Role == role {
			history[last].Content = append(history[last].Content, blocks...)
		} else if len(blocks) > 0 {
			history = append(history, turn{role, blocks})
		}
	}
	if last := len(history) - 1; last >= 0 && history[last].Role == convo.User {
		var results content
		for _, b := range history[last].Content {
			if b.Call != "" {
				results = append(results, b)
			} else {
				prompt = append(prompt, b)
			}
		}
		if history[last].Content = results; len(results) == 0 {
			history = history[:last]
		}
	}
	if len(prompt) == 0 {
		prompt = encodeMessage(convo.Say(convo.System, "Go on."))
	}
	return history, prompt
}

// writeTranscript writes the history as the CLI keeps its own sessions.
func writeTranscript(path string, history []turn) error {
	id := func(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }
	now := time.Now().UTC().Format(time.RFC3339)
	// Like the first CLI, this one begins with the handshake's empty message. It derives a line
	// of its system prompt from that, which must not change in mid-conversation.
	entries := []object{{"type": convo.User, "message": turn{convo.User, content{}}}}
	for _, said := range history {
		entries = append(entries, object{"type": said.Role, "message": said})
	}
	if history[len(history)-1].Role == convo.User {
		// The CLI would make up a reply to close the turn. An error of its own closes it too, and is never sent.
		entries = append(entries, object{"type": convo.Assistant, "isApiErrorMessage": true,
			"message": object{"role": convo.Assistant, "model": "<synthetic>", "content": content{{Type: "text", Text: "Interrupted."}}}})
	}
	var text bytes.Buffer
	var parent *string
	for i, entry := range entries {
		entry["uuid"], entry["parentUuid"], entry["sessionId"], entry["timestamp"] = id(i+1), parent, id(0), now
		parent = new(id(i + 1))
		if err := json.NewEncoder(&text).Encode(entry); err != nil {
			return err
		}
	}
	return os.WriteFile(path, text.Bytes(), 0o600)
}
