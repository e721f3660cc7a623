package loop

import (
	"context"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/engine/convo"
)

// openRecord opens the run's record of changes, and settles a landing that a crash cut short.
func (s *Session) openRecord(ctx context.Context) error {
	s.Dispatcher.Record = s.Setup.NewRecord(s.Run.ID, s.Dispatcher.Journal.Warn)
	return s.Dispatcher.Record.Undo.Recover(ctx)
}

// beginUndoStep starts what one undo takes back. It returns a note for the model if there has been an undo since the last.
func (s *Session) beginUndoStep() ([]convo.Block, error) {
	paths, err := s.Dispatcher.Record.Undo.BeginPrompt()
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	note := "[The person has used undo or redo since your last turn, so these files are no longer as you left them: " +
		changes.List(paths) + ". Read them before you rely on them, and do not repeat a change that was undone unless you are asked to.]"
	return Prompt{Words: note}.blocks(s.Setup.Mask), nil
}

// changedFiles returns the files that the latest prompt has changed.
func (s *Session) changedFiles() []string {
	paths, err := s.Dispatcher.Record.Undo.PromptPaths()
	if err != nil {
		s.Dispatcher.Journal.Warn("The changed files cannot be listed: " + err.Error())
	}
	return paths
}
