package editor

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"os"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool"
)

// maxLiveOutput is how many bytes of a running command's output are shown. Each update repeats them all.
const maxLiveOutput = 4 << 10

// callKey names a call that has no result yet. A model may use an id twice, so the editor gets another.
type callKey struct{ agent, id string }

type call struct {
	id     acp.ToolCallId
	title  string
	input  json.RawMessage
	output string // the end of what it has printed so far
}

// replay shows what a loaded run has done so far.
func (s *session) replay() error {
	events, err := s.started().History()
	for _, event := range events {
		if event.Type != corral.Warning {
			s.show(event)
		}
	}
	s.endCalls()
	return err
}

// show translates one event.
func (s *session) show(event corral.Event) {
	fromMain := event.Agent == s.agent.Name()
	key := callKey{event.Agent, event.Call}
	switch {
	case event.Type == corral.Prompted && event.Text != "":
		s.update(acp.UpdateUserMessageText(printable.Text(cmp.Or(event.Words, printable.Short(event.Text, maxTitle)))))
	case event.Type == corral.Text && fromMain:
		s.say(event.Text)
	case event.Type == corral.TextVoided && fromMain:
		s.notify("That reply does not count, and the model is asked again.")
	case event.Type == corral.Warning:
		s.notify("warning: " + event.Text)
	case event.Type == corral.ToolDecision:
		if c := s.announce(key, event.Tool, event.Input); event.Decision == corral.Allow {
			s.update(acp.UpdateToolCall(c.id, acp.WithUpdateStatus(acp.ToolCallStatusInProgress)))
		}
	case event.Type == corral.ToolOutput:
		c := s.announce(key, event.Tool, nil)
		c.output += event.Text
		c.output = strings.ToValidUTF8(c.output[max(len(c.output)-maxLiveOutput, 0):], "")
		s.update(acp.UpdateToolCall(c.id, acp.WithUpdateContent(verbatim(c.output))))
	case event.Type == corral.ToolResult:
		c := s.announce(key, event.Tool, nil)
		s.finish(key, c, event)
		if event.Tool == tool.TodoWrite && fromMain && !event.IsError {
			s.update(planOf(c.input))
		}
	}
}

// notify shows Corral's own words in the conversation.
func (s *session) notify(text string) {
	s.update(acp.UpdateAgentMessageText("\n\n" + fenced(text) + "\n\n"))
}

// announce returns a call, and tells the editor of it if it is new. A question can come before the call's first event.
func (s *session) announce(key callKey, name string, input json.RawMessage) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.calls[key]; known != nil {
		return known
	}
	c := &call{id: acp.ToolCallId(rand.Text()), title: tui.CallInWords(name, input), input: input}
	if key.agent != s.agent.Name() {
		c.title = "[" + printable.Line(key.agent) + "] " + c.title
	}
	s.calls[key] = c
	options := []acp.ToolCallStartOpt{acp.WithStartKind(kindOf(name)), acp.WithStartStatus(acp.ToolCallStatusPending), acp.WithStartLocations(s.locationsOf(name, input))}
	if json.Valid(input) {
		options = append(options, acp.WithStartRawInput(input))
	}
	s.update(acp.StartToolCall(c.id, c.title, options...))
	return c
}

func (s *session) finish(key callKey, c *call, event corral.Event) {
	s.mu.Lock()
	delete(s.calls, key)
	s.mu.Unlock()
	status := acp.ToolCallStatusCompleted
	if event.IsError {
		status = acp.ToolCallStatusFailed
	}
	options := []acp.ToolCallUpdateOpt{acp.WithUpdateStatus(status), acp.WithUpdateContent(append(diffContent(s.folder.Project, event.Diff), verbatim(event.Text)...))}
	if len(event.Changed) > 0 {
		var changed []acp.ToolCallLocation
		for _, name := range event.Changed {
			changed = append(changed, acp.ToolCallLocation{Path: absolute(s.folder.Project, name)})
		}
		options = append(options, acp.WithUpdateLocations(changed))
	}
	s.update(acp.UpdateToolCall(c.id, options...))
}

// endCalls marks the calls that an interrupt left with no result, which the editor would show as running for ever.
func (s *session) endCalls() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls {
		s.update(acp.UpdateToolCall(c.id, acp.WithUpdateStatus(acp.ToolCallStatusFailed)))
	}
	clear(s.calls)
}

func kindOf(name string) acp.ToolKind {
	switch name {
	case tool.Read:
		return acp.ToolKindRead
	case tool.Write, tool.Edit:
		return acp.ToolKindEdit
	case tool.Glob, tool.Grep:
		return acp.ToolKindSearch
	case tool.Bash:
		return acp.ToolKindExecute
	case tool.WebFetch, tool.WebSearch:
		return acp.ToolKindFetch
	}
	return acp.ToolKindOther
}

// locationsOf returns the file that a call names, which an editor can follow.
func (s *session) locationsOf(name string, input json.RawMessage) []acp.ToolCallLocation {
	var named struct {
		Path   string `json:"file_path"`
		Offset *int64 `json:"offset"`
	}
	if kind := kindOf(name); kind != acp.ToolKindRead && kind != acp.ToolKindEdit || json.Unmarshal(input, &named) != nil || named.Path == "" {
		return nil
	}
	if named.Offset != nil && *named.Offset < 1 {
		named.Offset = nil
	}
	return []acp.ToolCallLocation{{Path: absolute(s.folder.Project, named.Path), Line: named.Offset}}
}

func absolute(project, name string) string {
	userHome, _ := os.UserHomeDir() // without one, no name starts with ~
	return pathname.Absolute(name, project, userHome)
}

// planOf translates a to-do list, whose statuses are the same as the protocol's.
func planOf(input json.RawMessage) acp.SessionUpdate {
	var list struct {
		Todos []struct{ Content, Status string }
	}
	_ = json.Unmarshal(input, &list) // the tool has accepted it
	entries := []acp.PlanEntry{}
	for _, item := range list.Todos {
		entries = append(entries, acp.PlanEntry{Content: printable.Line(item.Content), Status: acp.PlanEntryStatus(item.Status), Priority: acp.PlanEntryPriorityMedium})
	}
	return acp.UpdatePlan(entries...)
}

// verbatim returns content that the editor shows as it is.
func verbatim(text string) []acp.ToolCallContent {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []acp.ToolCallContent{acp.ToolContent(acp.TextBlock(fenced(text)))}
}

// fenced returns a Markdown code block that the text cannot end, so that nothing in the text is rendered or hidden.
func fenced(text string) string {
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + printable.Text(strings.TrimRight(text, "\n")) + "\n" + fence
}
