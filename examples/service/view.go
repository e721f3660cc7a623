package main

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/corral/corral"
)

// The types here are all that a customer's browser gets. Corral's own events and questions also hold
// things for the agent's owner, such as rules, advice on the agent file, warnings, paths and costs.

// runView is a conversation in the list.
type runView struct {
	ID     string        `json:"id"`
	Title  string        `json:"title"`
	Status corral.Status `json:"status"`
}

// conversationView is what is new in a conversation.
type conversationView struct {
	Events []eventView `json:"events"`
	// Next is the value of "after" for the next request.
	Next int64 `json:"next"`
	// Queued are the messages that the agent has not read yet, as while an approval waits.
	Queued []eventView `json:"queued"`
}

type eventView struct {
	Type    corral.EventType `json:"type"`
	Run     string           `json:"run,omitempty"`
	Seq     int64            `json:"seq,omitempty"`
	ID      string           `json:"id,omitempty"`
	Tool    string           `json:"tool,omitempty"`
	Text    string           `json:"text,omitempty"`
	Reply   corral.Reply     `json:"reply,omitempty"`
	By      string           `json:"by,omitempty"`
	IsError bool             `json:"is_error,omitempty"`
	Status  corral.Status    `json:"status,omitempty"`
}

// viewOfEvent keeps only the text that the customer or the model wrote, and the results of calls
// that succeeded. An error's text is for the model, and may explain the agent's configuration.
func viewOfEvent(event corral.Event) eventView {
	view := eventView{
		Type: event.Type, Run: event.Run, Seq: event.Seq, ID: event.ID, Tool: event.Tool,
		Reply: event.Reply, By: event.By, IsError: event.IsError, Status: event.Status,
	}
	switch {
	case event.Type == corral.Prompted:
		view.Text = event.Words
	case event.Type == corral.Text, event.Type == corral.ToolResult && !event.IsError:
		view.Text = event.Text
	}
	return view
}

// questionView is an approval card. It has the question's reason, and not its Advice.
type questionView struct {
	ID    string `json:"id"`
	Run   string `json:"run"`
	Title string `json:"title"` // of the conversation
	Tool  string `json:"tool"`
	Text  string `json:"text"`
	// Input is JSON as text. A browser that parsed it would round large numbers, and so show
	// something other than what is approved.
	Input    string    `json:"input"`
	Options  []string  `json:"options,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
}

func viewOfQuestion(question corral.Question, title string) (questionView, error) {
	var input bytes.Buffer
	err := json.Indent(&input, question.Input, "", "  ")
	return questionView{
		ID: question.ID, Run: question.Run, Title: title, Tool: question.Tool, Text: question.Text,
		Input: input.String(), Options: question.Options, Deadline: question.Deadline,
	}, err
}
