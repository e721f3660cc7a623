package tui

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/text/printable"
)

// maxEntries bounds the names that are read from one folder, at each key.
const maxEntries = 5000

// completion is one way to finish the word at the cursor.
type completion struct{ text, label string }

// complete goes as far as all the completions agree, or else takes the first.
func (s *Screen) complete() {
	from, matches := s.completions()
	if len(matches) == 0 {
		return
	}
	first := charsOf(matches[0].text, false)
	shared := first
	for _, match := range matches[1:] {
		for !strings.HasPrefix(match.text, shared.String()) {
			shared = shared[:len(shared)-1]
		}
	}
	if len(shared) <= s.draft.cursor-from {
		shared = first
	}
	s.draft.deleteTo(from)
	s.draft.add(shared)
}

// completions returns the commands or files that fit the word at the cursor, and where that word starts.
func (s *Screen) completions() (from int, matches []completion) {
	typed := s.draft.text[:s.draft.cursor]
	if len(typed) > 0 && typed[0].text == "/" && len(typed) <= maxName {
		matches = s.commandsLike(typed[1:].String())
	}
	// Only the last line can hold the word, however long the draft is.
	line := s.draft.lineStart(s.draft.cursor)
	if named := typed[line:].mentions(); len(named) > 0 && line+named[len(named)-1].end == len(typed) {
		last := named[len(named)-1]
		return line + last.at, filesLike(last.name, s.chat.Folder)
	}
	return 0, matches
}

func (s *Screen) commandsLike(start string) (matches []completion) {
	for _, command := range s.chat.commands() {
		if hasPrefixFold(command.Name, start) {
			matches = append(matches, completion{"/" + command.Name + " ", commandInWords(command)})
		}
	}
	return matches
}

func filesLike(name, base string) (matches []completion) {
	dir, start := filepath.Split(name)
	// The dot at the end keeps a pipe of that name from being opened, which would wait for ever.
	folder, err := os.Open(absolute(dir, base) + string(filepath.Separator) + ".")
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(maxEntries) // what could be read will do
	for _, entry := range entries {
		hidden := strings.HasPrefix(entry.Name(), ".") && start == ""
		if hidden || !hasPrefixFold(entry.Name(), start) {
			continue
		}
		path, end := dir+entry.Name(), " "
		if entry.IsDir() {
			path, end = path+"/", ""
		}
		matches = append(matches, completion{"@" + strings.ReplaceAll(path, " ", `\ `) + end, printable.Line("@" + path)})
	}
	slices.SortFunc(matches, func(a, b completion) int { return strings.Compare(a.text, b.text) })
	return matches
}

func absolute(name, base string) string {
	userHome, _ := os.UserHomeDir() // without one, ~ names no file
	return pathname.Absolute(name, base, userHome)
}

func hasPrefixFold(text, prefix string) bool {
	return strings.HasPrefix(strings.ToLower(text), strings.ToLower(prefix))
}
