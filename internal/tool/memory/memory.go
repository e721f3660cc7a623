// Package memory keeps what an agent knows of the user, one Markdown file an entry.
package memory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/corral/corral/internal/store/statefile"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/text/suggest"
)

const (
	maxEntries    = 2000
	promptEntries = 50
)

// Memory is one agent's entries, which all its projects share. Several processes may use it at once.
type Memory struct{ dir string }

// Open returns the memory in an agent's folder in Corral's home. It creates nothing.
func Open(agentDir string) *Memory { return &Memory{dir: filepath.Join(agentDir, "memory")} }

// files returns the path of each entry, by the key of its name.
func (m *Memory) files() (map[string]string, error) {
	found, err := os.ReadDir(m.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	paths := map[string]string{}
	for _, file := range found {
		if name := file.Name(); strings.EqualFold(filepath.Ext(name), ".md") && name[0] != '.' {
			paths[key(nameOf(name))] = filepath.Join(m.dir, name)
		}
	}
	return paths, nil
}

// find looks a name up among the files that there are, so that it never becomes a path itself.
func (m *Memory) find(name string) (path string, err error) {
	paths, err := m.files()
	if path = paths[key(name)]; err != nil || path != "" {
		return path, err
	}
	if nearest := suggest.Nearest(name, slices.Sorted(maps.Keys(paths))); nearest != "" {
		return "", fmt.Errorf("there is no memory named %q; did you mean %q?", name, nearest)
	}
	return "", fmt.Errorf("there is no memory named %q", name)
}

// List returns the entries that can be read, the newest first. The error names the others.
func (m *Memory) List() ([]Entry, error) {
	paths, err := m.files()
	problems := []error{err}
	var entries []Entry
	for _, path := range slices.Sorted(maps.Values(paths)) {
		if entry, err := readEntry(path); err == nil {
			entries = append(entries, entry)
		} else if !errors.Is(err, fs.ErrNotExist) { // else it was forgotten meanwhile
			problems = append(problems, err)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Updated.Compare(a.Updated) })
	return entries, errors.Join(problems...)
}

// Prompt returns the part of the system prompt that shows the newest entries. The text holds
// even if there is an error, which names the entries that are left out and is worth a warning.
func (m *Memory) Prompt() (string, error) {
	entries, err := m.List()
	if len(entries) == 0 {
		return "", err
	}
	// The description and the body are the model's words, which must not gain the prompt's authority.
	var text strings.Builder
	text.WriteString("What the user said in earlier conversations, the newest first. Call recall with a name for your notes on it.\n")
	for _, entry := range entries[:min(len(entries), promptEntries)] {
		fmt.Fprintf(&text, "- %s: \"%s\"\n", printable.Line(entry.Name), printable.Short(entry.Quote, maxQuote))
	}
	if older := len(entries) - promptEntries; older > 0 {
		fmt.Fprintf(&text, "Call recall without a name to list the older ones too (%d).\n", older)
	}
	return text.String(), err
}

// Delete removes an entry, even a damaged one.
func (m *Memory) Delete(name string) error {
	path, err := m.find(name)
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// save adds or replaces an entry whose name was checked. It replaces none that it cannot read.
func (m *Memory) save(entry Entry) (replaced bool, err error) {
	text, err := entry.render()
	if err != nil {
		return false, err
	}
	err = statefile.Locked(filepath.Join(m.dir, ".entries"), func() error {
		paths, err := m.files()
		if err != nil {
			return err
		}
		old := paths[entry.Name]
		if replaced = old != ""; replaced {
			if _, err := readEntry(old); err != nil {
				return err
			}
		} else if len(paths) >= maxEntries {
			return fmt.Errorf("the memory is full, with %d entries; forget one first", maxEntries)
		}
		return atomic.WriteFile(cmp.Or(old, filepath.Join(m.dir, entry.Name+".md")), strings.NewReader(text))
	})
	return replaced, err
}
