package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/store/runlog"
)

// maxRecalledRuns is how many of the project's runs Up goes back through.
const maxRecalledRuns = 50

// history holds the messages that Up recalls. It has no file of its own, since a message may hold a
// secret. Earlier chats' messages come from their runs, where they are masked and are deleted with the run.
type history struct {
	sent  []message
	back  int     // how far the user has gone
	draft message // what they had typed by then
	// earlier returns the messages of one more run each time, and nil at the end. It may be nil.
	earlier func() []message
}

func (h *history) add(sent message) {
	h.back = 0
	repeated := len(h.sent) > 0 && slices.Equal(h.sent[len(h.sent)-1], sent)
	if len(sent) > 0 && !repeated {
		h.sent = append(h.sent, sent)
	}
}

// move puts an earlier (-1) or later (1) message in the editor.
func (h *history) move(e *editor, by int) {
	back := h.back - by
	for back > len(h.sent) && h.earlier != nil {
		older := h.earlier()
		if older == nil {
			h.earlier = nil
		}
		h.prepend(older)
	}
	if back < 0 || back > len(h.sent) {
		return
	}
	if h.back == 0 {
		h.draft = e.text
	}
	if h.back = back; back == 0 {
		e.set(h.draft)
	} else {
		e.set(h.sent[len(h.sent)-back])
	}
}

// prepend leaves out what the history has already, such as this chat's own messages.
func (h *history) prepend(older []message) {
	known := map[string]bool{}
	for _, sent := range h.sent {
		known[strings.TrimSpace(sent.String())] = true
	}
	var fresh []message
	for _, sent := range slices.Backward(older) {
		if text := sent.String(); !known[text] {
			known[text], fresh = true, append(fresh, sent)
		}
	}
	slices.Reverse(fresh)
	h.sent = append(fresh, h.sent...)
}

// earlierMessages returns a function for history.earlier. It reads nothing until it is called.
func (c *Chat) earlierMessages() func() []message {
	read := map[string]bool{}
	return func() []message {
		for run, err := range c.runs.List(context.Background()) {
			if err != nil || len(read) == maxRecalledRuns {
				break
			}
			if read[run.ID] || !runlog.SameProject(run.Project, c.Project) {
				continue
			}
			read[run.ID] = true
			if messages := c.messagesOf(run.ID); len(messages) > 0 {
				return messages
			}
		}
		return nil
	}
}

// messagesOf returns the user's words in a run. They count as pasted, since the run does not say which parts were typed.
func (c *Chat) messagesOf(run string) (messages []message) {
	events, _ := c.runs.History(context.Background(), run) // a damaged run has nothing to recall
	for _, event := range events {
		if event.Type != corral.Prompted || event.Words == "" {
			continue
		}
		if strings.HasPrefix(event.Words, "/") {
			event.Words = "/" + event.Words // or else it would be a command
		}
		messages = append(messages, untyped(event.Words))
	}
	return messages
}
