package loop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/tool"
)

const (
	// maxKeptBytes bounds what is kept word for word, so that a summary still frees most of the context.
	maxKeptBytes = 100_000

	// These start the Name of a kept block, by which the next compaction finds the block again, after a resume too.
	keptSkill = "skill "
	keptTodos = "todos"

	skillLead   = "You loaded the skill %q, which still applies. The Skill tool returned:\n\n"
	skillReload = "You loaded the skill %q, which is too long to repeat here. If it still applies, load it again."
	todosLead   = "Your to-do list, as you last sent it to TodoWrite:\n"
)

// keptBlocks returns what a summary must not paraphrase: the skills in use and the to-do list.
// If they take more than room bytes, the skills that were loaded first are only named.
func keptBlocks(messages []*convo.Message, room int) []convo.Block {
	var kept []convo.Block
	calls := map[string]convo.Block{}
	for _, message := range messages {
		for _, block := range message.Blocks {
			switch {
			case block.Kind == convo.Call:
				calls[block.ID] = block
				continue
			case block.Kind == convo.Result && !block.IsError:
				block = keptOf(calls[block.ID], block)
			case block.Kind != convo.Text || message.Role != convo.User || strings.HasPrefix(block.Name, notesBlock):
				continue
			}
			if block.Name != "" { // the latest takes the place of an earlier one
				kept = append(slices.DeleteFunc(kept, func(old convo.Block) bool { return old.Name == block.Name }), block)
			}
		}
	}
	room = min(cmp.Or(room, maxKeptBytes), maxKeptBytes)
	if i := slices.IndexFunc(kept, func(block convo.Block) bool { return block.Name == keptTodos }); i >= 0 {
		kept[i].Text = clip(kept[i].Text, room)
		room -= len(kept[i].Text)
	}
	for i, block := range slices.Backward(kept) {
		switch {
		case block.Name == keptTodos:
		case len(block.Text) <= room:
			room -= len(block.Text)
		default:
			kept[i].Text = fmt.Sprintf(skillReload, strings.TrimPrefix(block.Name, keptSkill))
		}
	}
	return kept
}

// keptOf returns what to keep of a call that succeeded, or a zero block.
func keptOf(call, result convo.Block) convo.Block {
	var input struct{ Skill string }
	switch {
	case call.Name == tool.TodoWrite:
		return convo.Block{Kind: convo.Text, Name: keptTodos, Text: todosLead + string(call.Input)}
	case call.Name == tool.Skill && json.Unmarshal(call.Input, &input) == nil:
		return convo.Block{Kind: convo.Text, Name: keptSkill + input.Skill, Text: fmt.Sprintf(skillLead, input.Skill) + resultText(result)}
	}
	return convo.Block{}
}

func resultText(result convo.Block) string { return (&convo.Message{Blocks: result.Content}).Text() }
