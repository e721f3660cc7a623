package scripted

import (
	"fmt"
	"slices"
	"strings"
)

const agentTool = "Agent"

// script is the turns of one conversation. A conversation's place in it is read from
// the request alone, so any number of sessions can play it at once.
type script struct {
	number  int
	task    string // the prompt of the Agent call that starts it
	startID string // that call's id
	turns   []Turn
	spent   map[int]bool // the turns that happen once, and have
}

// add registers a script and those of its subagents, giving every call an id.
func (m *Model) add(turns []Turn, task, startID string) {
	s := &script{number: len(m.scripts), task: task, startID: startID, turns: slices.Clone(turns), spent: map[int]bool{}}
	m.scripts = append(m.scripts, s)
	for i := range s.turns {
		calls := slices.Clone(s.turns[i].Calls)
		s.turns[i].Calls = calls
		for j, call := range calls {
			if call.ID == "" {
				calls[j].ID = fmt.Sprintf("toolu_%s_%d", m.name, len(m.calls)+1)
			}
			m.calls = append(m.calls, calls[j].ID)
			if task := strings.TrimSpace(call.task()); task != "" {
				m.add(call.Turns, task, calls[j].ID)
			}
		}
	}
}

// bookmark goes into a summary, so that a compacted conversation keeps its place.
func (m *Model) bookmark(s *script, place int) string {
	return fmt.Sprintf("(script %s %d %d)", m.name, s.number, place)
}

// position is a script, and the index of its first turn that a conversation does not have yet.
type position struct {
	script *script
	place  int
}

// advance returns the position after a message.
func (m *Model) advance(from position, message Message) position {
	if message.Role == "assistant" {
		return position{from.script, m.pastTurn(from.script, from.place, message)}
	}
	var number, at int
	if _, mark, found := strings.Cut(message.Content.Text(), "(script "+m.name); found {
		if _, err := fmt.Sscanf(mark, " %d %d)", &number, &at); err == nil && number >= 0 && number < len(m.scripts) && at >= 0 {
			return position{m.scripts[number], at}
		}
	}
	return from
}

// scriptFor tells a subagent by its task. A subagent has no Agent tool, and does not
// see the call that started it.
func (m *Model) scriptFor(request *Request) *script {
	best := m.scripts[0]
	if len(request.Messages) == 0 || slices.Contains(request.ToolNames(), agentTool) {
		return best
	}
	opening := request.Messages[0].Content.Text()
	for _, s := range m.scripts[1:] {
		if len(s.task) > len(best.task) && strings.Contains(opening, s.task) && !request.hasCall(s.startID) {
			best = s
		}
	}
	return best
}

// pastTurn moves past the turn that the message is, if it is the next. Any other message,
// such as one from before a run was resumed with a new script, changes nothing.
func (m *Model) pastTurn(s *script, place int, message Message) int {
	for _, block := range message.Content {
		if block.Type == "thinking" && !strings.HasPrefix(block.Signature, m.name) {
			return place
		}
	}
	next := place
	for next < len(s.turns) && s.turns[next].once() {
		next++
	}
	if next >= len(s.turns) {
		return place
	}
	turn := s.turns[next]
	if len(turn.Calls) > 0 && message.Content.hasCall(turn.Calls[0].ID) ||
		len(turn.Calls) == 0 && strings.HasSuffix(strings.TrimSpace(message.Content.Text()), strings.TrimSpace(turn.Text)) {
		return next + 1
	}
	return place
}

// next returns the turn that answers the request.
func (m *Model) next(request *Request, at position) Turn {
	s, place := at.script, at.place
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for s.spent[place] {
		place++
	}
	turn := Say(Final)
	if place < len(s.turns) {
		turn = s.turns[place]
	}
	if request.ToolChoice.Type == "none" && !turn.broken() && turn.Stop != "max_tokens" {
		return Say("A summary of the work so far " + m.bookmark(s, place) + ".")
	}
	if turn.once() {
		s.spent[place] = true
	}
	return turn
}
