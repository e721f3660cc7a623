package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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
		Status     string
		EndTurn    *bool `json:"end_turn"`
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
	var failed error
	open := 0 // items that have begun and are not done
	for events.Next() {
		var e responseEvent
		err := json.Unmarshal(events.Data, &e)
		if e.Type == "" {
			e.Type = string(events.Name)
		}
		answer.Streamed += len(e.Delta)
		switch e.Type {
		case "response.output_text.delta":
			answer.Show(e.Index, e.Delta)
		case "response.output_item.added":
			open++
		case "response.output_item.done":
			items, open = append(items, e.Item), open-1
		case "response.failed":
			e.Response.Usage.addTo(answer)
			if isSet(e.Response.Error) {
				return wire.ParseFault(0, e.Response.Error)
			}
			failed = errors.New("the response failed, and no reason was given") // Azure gives it in the next event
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
	return cmp.Or(failed, events.Unfinished())
}

func finishResponse(last *responseEvent, items []json.RawMessage, unfinished bool, answer *wire.Answer) error {
	last.Response.Usage.addTo(answer)
	switch response := last.Response; {
	case last.Type == "response.incomplete", response.Status == "incomplete", unfinished:
		answer.Stop = engine.CutOff
	case response.Status != "" && response.Status != "completed":
		return wire.UnknownEnd(response.Status)
	case response.EndTurn != nil && !*response.EndTurn && !slices.ContainsFunc(items, isCall): // so far there is only commentary
		answer.Stop = engine.Paused
	}
	var badCall string
	for _, raw := range items {
		unusable, err := addItem(raw, answer)
		if err != nil {
			return fmt.Errorf("a malformed item: %w", err)
		}
		badCall = cmp.Or(badCall, unusable)
	}
	if last.Response.Incomplete.Reason == "content_filter" {
		answer.Detail = cmp.Or(answer.Detail, filtered)
	}
	if answer.Detail != "" {
		answer.Stop = engine.Refused
	} else if badCall != "" {
		answer.Stop, answer.Detail = engine.BadCall, badCall
	}
	return nil
}

func isCall(raw json.RawMessage) bool {
	var item outputItem
	return json.Unmarshal(raw, &item) == nil && item.Type == "function_call"
}

// addItem adds an item to the answer. For a call that cannot be run, it returns the reason.
func addItem(raw json.RawMessage, answer *wire.Answer) (unusable string, err error) {
	var item outputItem
	if err := json.Unmarshal(raw, &item); err != nil {
		return "", err
	}
	if item.Status == "incomplete" {
		answer.Stop = engine.CutOff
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
		answer.Blocks = append(answer.Blocks, convo.Block{Kind: convo.Call, ID: item.CallID, Name: item.Name, Input: wire.CallInput(item.Arguments)})
	case "custom_tool_call", "local_shell_call", "shell_call", "apply_patch_call", "computer_call": // each waits for a result
		unusable = fmt.Sprintf("it came as a %s, and only function calls can be run", item.Type)
	case "reasoning":
		// An item that holds no reasoning only refers to some, and the server has stored none.
		if item.Encrypted != "" || len(item.Content) > 0 {
			answer.Blocks = append(answer.Blocks, convo.Block{Kind: convo.Thinking, Input: wire.CallInput(string(raw))})
		}
	}
	return unusable, nil
}
