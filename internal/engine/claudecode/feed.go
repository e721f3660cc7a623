package claudecode

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine/convo"
)

// maxNote is the most bytes that a hook can add to the conversation. The CLI puts more in a file.
const maxNote = 8000

// sendPrompt waits for the CLI to end its turn and begins the next. It reports whether it could.
func (t *thread) sendPrompt(news []*convo.Message) bool {
	history, prompt := split(news)
	for len(history) == 0 {
		next, ok := t.idle()
		if !ok {
			break
		}
		if next.Type == "result" {
			t.cli.prompt(prompt)
			return true
		}
		t.cli.decline(next)
	}
	return false
}

// sendResults answers the CLI's calls, and lets it go on only if it has recorded every result as
// given. It has not if it refused a call by itself, grew tired of waiting, or cut a long error.
func (t *thread) sendResults(news []*convo.Message) bool {
	results, note, ok := sortNews(news)
	for ok {
		var next *line
		if next, ok = t.idle(); !ok {
			break
		}
		switch call := next.Request.Message; {
		case call.Method == "tools/call":
			result := toolResult(results[call.Params.Meta.Call])
			t.cli.answer(next, object{"mcp_response": object{"jsonrpc": "2.0", "id": call.ID, "result": result}})
		case next.Type == "user":
			for _, recorded := range next.Message.Content {
				if matches(recorded, results[recorded.Call]) {
					delete(results, recorded.Call)
				}
			}
		case next.Request.Callback == resultsHook && len(results) == 0:
			t.window = cmp.Or(next.Request.Input.Window.Size, t.window)
			t.cli.answer(next, withNote(note))
			return true
		case next.Request.Callback == resultsHook, next.Type == "result":
			return false
		default:
			t.cli.decline(next)
		}
	}
	return false
}

// idle returns the next line of a CLI that should be waiting. It fails if that has died or run ahead.
func (t *thread) idle() (*line, bool) {
	if len(t.asked) > 0 {
		next := t.asked[0]
		t.asked = t.asked[1:]
		return next, true
	}
	next, err := t.cli.receive()
	return next, err == nil && next.Status != "requesting" && next.Event.Type != "message_start"
}

// sortNews takes apart what follows a reply with calls. A running CLI can be given only
// results without PDFs, and a short note.
func sortNews(news []*convo.Message) (results map[string]convo.Block, note string, ok bool) {
	results = map[string]convo.Block{}
	for _, message := range news {
		if message.Role == convo.System {
			note = strings.TrimSpace(note + "\n\n" + message.Text())
			continue
		}
		for _, b := range message.Blocks {
			if b.Kind != convo.Result || slices.ContainsFunc(b.Content, func(b convo.Block) bool { return b.MediaType == pdf }) {
				return nil, "", false
			}
			results[b.ID] = b
		}
	}
	return results, note, len(note) <= maxNote
}

func toolResult(result convo.Block) object {
	parts := []object{}
	for _, part := range encode(result.Content) {
		if part.Source != nil {
			parts = append(parts, object{"type": "image", "mimeType": part.Source.MediaType, "data": part.Source.Data})
		} else {
			parts = append(parts, object{"type": "text", "text": part.Text})
		}
	}
	return object{"content": parts, "isError": result.IsError}
}

// matches reports whether all of the result is in what the CLI recorded. It may trim text and shrink images.
func matches(recorded block, result convo.Block) bool {
	var text strings.Builder
	images := 0
	for _, part := range recorded.Content {
		text.WriteString(part.Text)
		if part.Type == "image" {
			images++
		}
	}
	for _, part := range result.Content {
		if part.Kind == convo.Media {
			images--
		} else if !strings.Contains(text.String(), strings.TrimSpace(part.Text)) {
			return false
		}
	}
	return images == 0 && recorded.IsError == result.IsError
}

func withNote(note string) object {
	if note == "" {
		return object{}
	}
	return object{"hookSpecificOutput": object{"hookEventName": resultsHook, "additionalContext": note}}
}
