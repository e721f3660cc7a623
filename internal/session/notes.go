package session

import (
	"fmt"
	"slices"
	"sync"

	"github.com/corral/corral/internal/setup/project"
)

// maxNoteBytes is the size past which a step takes no more notes, as after a command that changed every package.
// The others come when the model next works in their folders.
const maxNoteBytes = 50_000

// Notes follows where one model works, to give it the instructions for those parts of the project.
// It is safe for concurrent use.
type Notes struct {
	session *Session

	mu      sync.Mutex
	pending []project.Note
}

// NewNotes returns notes for a new conversation. Those of the folder in which the user started are pending.
func (s *Session) NewNotes() *Notes {
	notes := &Notes{session: s}
	if dir := s.Setup.WorkingDir(); dir != "" {
		notes.Visit(dir)
	}
	return notes
}

// Visit makes the notes that apply to a real path pending.
func (n *Notes) Visit(path string) { n.add(n.session.Setup.Texts.NotesFor(path)) }

// Refresh makes today's form of a note pending. Its Text is empty if the note no longer exists.
func (n *Notes) Refresh(name string) {
	note, warnings := n.session.Setup.Texts.Note(name)
	n.add([]project.Note{note}, warnings)
}

func (n *Notes) add(notes []project.Note, warnings []string) {
	for _, warning := range warnings {
		n.session.Dispatcher.Journal.Warn(warning)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, note := range notes {
		if !slices.ContainsFunc(n.pending, func(other project.Note) bool { return other.Name == note.Name }) {
			n.pending = append(n.pending, note)
		}
	}
}

// Take returns the pending notes that the model does not have, each with its Text masked and worded for the model.
// The function has reports whether the model already has that text under that name.
func (n *Notes) Take(has func(name, text string) bool) (due []project.Note, err error) {
	n.mu.Lock()
	pending := n.pending
	n.pending = nil
	n.mu.Unlock()
	mask, size := n.session.Setup.Mask, 0
	for _, note := range pending {
		if size > maxNoteBytes {
			break
		}
		text := fmt.Sprintf("The project has notes for agents in %q. Follow them where they fit your work, in place of any earlier ones from there.\n\n%s", note.Name, note.Text)
		if note.Text == "" {
			text = fmt.Sprintf("The project's notes in %q no longer apply.", note.Name)
		}
		if note.Name, note.Text = mask.String(note.Name), mask.String(text); has(note.Name, note.Text) {
			continue
		}
		// Like imported files, these are untrusted content if the agent can write them.
		if err := n.session.Dispatcher.Imported(note.Files); err != nil {
			return nil, err
		}
		due, size = append(due, note), size+len(note.Text)
	}
	return due, nil
}

// notesInWords returns the pending notes that the host's model has not had, to go at the end of a result.
func (d *Direct) notesInWords() (text string) {
	due, err := d.notes.Take(func(name, _ string) bool {
		_, given := d.givenNotes.LoadOrStore(name, true)
		return given
	})
	if err != nil {
		d.session.Dispatcher.Journal.Warn("The instructions of a subfolder are left out: " + err.Error())
	}
	for _, note := range due {
		text += "\n\n" + note.Text
	}
	return text
}
