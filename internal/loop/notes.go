package loop

import (
	"strings"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/wiring"
)

const (
	// notesBlock starts the Name of a block with the notes for a part of the project.
	notesBlock = "notes "
	// replacedBlock is the Name of a block that replaces the notes for the whole project.
	replacedBlock = notesBlock + "."

	notesChanged = "The project's notes have changed. What follows replaces the earlier notes.\n\n"
	notesGone    = "The project's notes have been removed, and no longer apply."
)

// addNotes gives the model the instructions for the places where it has just worked. The conversation itself
// says which notes the model has, so those that a summary dropped come again when it next works there.
func (l *Loop) addNotes() error {
	var blocks []convo.Block
	if !l.notesCurrent { // the files may have changed since an earlier session
		l.notesCurrent = true
		blocks = l.changedProjectNotes()
		for block := range l.userTexts {
			if name, isNote := strings.CutPrefix(block.Name, notesBlock); isNote && block.Name != replacedBlock {
				l.Notes.Refresh(name)
			}
		}
	}
	due, err := l.Notes.Take(func(name, text string) bool {
		return l.latestText(notesBlock+name) == text
	})
	for _, note := range due {
		blocks = append(blocks, convo.Block{Kind: convo.Text, Name: notesBlock + note.Name, Text: note.Text})
	}
	if err != nil || len(blocks) == 0 {
		return err
	}
	return l.add(&convo.Message{Role: convo.User, Blocks: blocks})
}

// changedProjectNotes returns a block with today's notes for the whole project, unless the model has them.
func (l *Loop) changedProjectNotes() []convo.Block {
	told := l.latestText(replacedBlock)
	if told == "" && strings.Contains(l.messages[0].Blocks[0].Text, wiring.NotesLead) {
		told = l.messages[0].Blocks[0].Text // the preamble
	}
	today, text := l.mask().String(l.ProjectNotes), notesGone
	switch {
	case today == "" && (told == "" || told == notesGone), today != "" && strings.HasSuffix(told, today):
		return nil
	case today != "":
		text = notesChanged + today
	}
	return []convo.Block{{Kind: convo.Text, Name: replacedBlock, Text: text}}
}

// userTexts yields the blocks of text that the model was given outside the results of calls.
func (l *Loop) userTexts(yield func(*convo.Block) bool) {
	for _, message := range l.messages {
		for i := range message.Blocks {
			if block := &message.Blocks[i]; message.Role == convo.User && block.Kind == convo.Text && !yield(block) {
				return
			}
		}
	}
}

// latestText returns the text of the last of those blocks that has this name.
func (l *Loop) latestText(name string) (text string) {
	for block := range l.userTexts {
		if block.Name == name {
			text = block.Text
		}
	}
	return text
}
