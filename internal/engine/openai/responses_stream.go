package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/wire"
)

// responseEvent is any event of a stream. Deltas are only shown: each item comes again whole when it is done.
type responseEvent struct {
	Type     string
	Delta    string
	Index    int `json:"output_index"`
	Item     json.RawMessage
	Error    json.RawMessage
	Response struct {
		Usage      tokens
		Error      json.RawMessage
		Output     []json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
	}
}

type outputItem struct {
	Type, Status, Phase, Name, Arguments string
	CallID                               string `json:"call_id"`
	Encrypted                            string `json:"encrypted_content"`
	Content                              []struct{ Text, Refusal string }
}

func (*responses) Read(events *wire.Events, answer *wire.Answer) error {
	var items []json.RawMessage
	open := 0 // items that have begun and are not done
	for events.Next() {
		var e responseEvent
		err := json.Unmarshal(events.Data, &e)
		if e.Type == "" {
			e.Type = string(events.Name)
		}
		switch e.Type {
		case "response.output_text.delta":
			answer.Show(e.Index, e.Delta)
		case "response.output_item.added":
			open++
		case "response.output_item.done":
			items, open = append(items, e.Item), open-1
		case "response.failed":
			answer.Usage = e.Response.Usage.usage()
			return wire.ParseFault(0, e.Response.Error)
		case "response.completed", "response.incomplete":
			if len(items) == 0 || (open > 0 && len(e.Response.Output) > len(items)) { // the server sent some only here
				items, open = e.Response.Output, open-(len(e.Response.Output)-len(items))
			}
			return finishResponse(&e, items, open > 0, answer)
		default:
			if e.Type == "error" || isSet(e.Error) {
				return wire.ParseFault(0, events.Data)
			}
			continue // the API has many more events
		}
		if err != nil {
			return fmt.Errorf("a malformed event: %w", err)
		}
	}
	return events.Unfinished()
}

func finishResponse(last *responseEvent, items []json.RawMessage, unfinished bool, answer *wire.Answer) error {
	answer.Usage = last.Response.Usage.usage()
	if last.Type == "response.incomplete" || unfinished {
		answer.Stop = engine.CutOff
	}
	for _, raw := range items {
		if err := addItem(raw, answer); err != nil {
			return fmt.Errorf("a malformed item: %w", err)
		}
	}
	if last.Response.Incomplete.Reason == "content_filter" {
		answer.Detail = cmp.Or(answer.Detail, filtered)
	}
	if answer.Detail != "" {
		answer.Stop = engine.Refused
	}
	return nil
}

func addItem(raw json.RawMessage, answer *wire.Answer) error {
	var item outputItem
	if err := json.Unmarshal(raw, &item); err != nil {
		return err
	}
	switch item.Type {
	case "message":
		var text strings.Builder
		for _, part := range item.Content {
			text.WriteString(part.Text)
			answer.Detail += part.Refusal
		}
		answer.Blocks = append(answer.Blocks, convo.Block{Kind: convo.Text, Text: text.String(), Name: item.Phase})
	case "function_call":
		if item.Status == "incomplete" {
			answer.Stop = engine.CutOff
		}
		answer.Blocks = append(answer.Blocks, convo.Block{Kind: convo.Call, ID: item.CallID, Name: item.Name, Input: wire.CallInput(item.Arguments)})
	case "reasoning":
		// An item that holds no reasoning only refers to some, and the server has stored none.
		if item.Encrypted != "" || len(item.Content) > 0 {
			answer.Blocks = append(answer.Blocks, convo.Block{Kind: convo.Thinking, Input: wire.CallInput(string(raw))})
		}
	}
	return nil
}
