package loop

import (
	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/types"
)

// beginUndoStep starts what one undo takes back. It returns a note for the model if there has been an undo since the last.
func (s *Session) beginUndoStep() ([]convo.Block, error) {
	paths, err := s.Dispatcher.Record.Undo.BeginPrompt()
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	note := "[The user has used undo or redo since your last turn, so these files are no longer as you left them: " +
		changes.List(paths) + ". Read them before you rely on them, and do not repeat a change that was undone unless you are asked to.]"
	return Prompt{Prompt: types.Prompt{Words: note}}.blocks(s.Setup.Mask), nil
}
