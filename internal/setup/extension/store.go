// Package extension installs Claude Code plugins and prepares them to run in the sandbox. A plugin and a project's
// lock file are both untrusted input, so this package never runs their code.
package extension

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/store/statefile"
	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/text/suggest"
)

// Scope says which lock lists an extension.
type Scope string

// The scopes.
const (
	ForAgent   Scope = "agent"   // the user's own, in all of the agent's projects
	ForProject Scope = "project" // shared with whoever clones the project and trusts it
)

// Store is the extensions of one agent in one project.
type Store struct {
	Home     string // Corral's
	Agent    string
	Project  trust.Project
	UserHome string
	Programs program.Finder // finds git and npm
}

// Extension is an entry of a lock. Its code need not be there.
type Extension struct {
	Name  string
	Scope Scope
	Entry
	store Store
}

// AgentDir returns the agent's folder in Corral's home.
func (s Store) AgentDir() string { return home.Agent(s.Home, s.Agent) }

func (s Store) folder() string { return filepath.Join(s.AgentDir(), "extensions") }

// Trust returns the record of what the user accepted in the project.
func (s Store) Trust() trust.Store { return trust.Store{AgentDir: s.AgentDir(), Project: s.Project} }

// path returns the absolute form of a granted folder.
func (s Store) path(name string) string { return pathname.Absolute(name, s.Project.Dir, s.UserHome) }

// List returns the extensions of one scope, in order of name.
func (s Store) List(scope Scope) ([]Extension, error) {
	entries, err := s.readLock(scope)
	var list []Extension
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		list = append(list, Extension{Name: name, Scope: scope, Entry: entries[name], store: s})
	}
	return list, err
}

// Find returns the extension of that name in the first of the scopes to have one.
func (s Store) Find(name string, scopes ...Scope) (Extension, error) {
	var names []string
	for _, scope := range scopes {
		list, err := s.List(scope)
		if err != nil {
			return Extension{}, err
		}
		for _, extension := range list {
			if strings.EqualFold(extension.Name, name) {
				return extension, nil
			}
			names = append(names, extension.Name)
		}
	}
	return Extension{}, fmt.Errorf("the agent %s has no extension %q; %s", s.Agent, name, suggest.Hint(name, names))
}

// dir holds the code, data, options and pins. The project and the source are part of its
// name, so that no lock gets at what was kept for another extension by taking its name.
func (e Extension) dir() string {
	owner := ""
	if e.Scope == ForProject {
		owner = e.store.Project.Real
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q", []string{e.Name, owner, e.Source.Folder, e.Source.Git, e.Source.Path}))
	return filepath.Join(e.store.folder(), fmt.Sprintf("%s-%x", e.Name, key[:12]))
}

const codePrefix = "code-"

// CodeDir is where the extension's files are, once fetched.
func (e Extension) CodeDir() string { return filepath.Join(e.dir(), codePrefix+e.SHA256[:16]) }

// DataDir is the folder that its servers may write.
func (e Extension) DataDir() string { return filepath.Join(e.dir(), "data") }

// locked runs change under the one lock of the home, since agents share a project's lock file.
func (s Store) locked(change func() error) error {
	return statefile.Locked(filepath.Join(s.Home, "extensions"), change)
}

// editLock changes a lock file. The caller holds the lock.
func (s Store) editLock(scope Scope, edit func(map[string]Entry) error) error {
	entries, err := s.readLock(scope)
	if err != nil {
		return err
	}
	if entries == nil {
		entries = map[string]Entry{}
	}
	if err := edit(entries); err != nil {
		return err
	}
	return s.writeLock(scope, entries)
}

// change replaces the extension's entry, or with nil removes it, unless someone else changed it first.
func (e Extension) change(entry *Entry) error {
	return e.store.editLock(e.Scope, func(entries map[string]Entry) error {
		if entries[e.Name].facts() != e.facts() {
			return fmt.Errorf("the extension %s was changed meanwhile: try again", e.Name)
		}
		delete(entries, e.Name)
		if entry != nil {
			entries[e.Name] = *entry
		}
		return nil
	})
}

// SetEnabled switches the extension on or off. It accepts nothing.
func (e Extension) SetEnabled(enabled bool) error {
	entry := e.Entry
	entry.Disabled = !enabled
	return e.store.locked(func() error { return e.change(&entry) })
}

// Amend adds to what the extension may reach and renames its servers, and returns it as it then is.
func (e Extension) Amend(more Reach, names map[string]string) (Extension, error) {
	amended, more := e, e.store.portableReach(e.Scope, more)
	amended.Extra = e.Extra.with(more)
	if err := errors.Join(amended.Extra.check(), amended.Rename(names), e.CheckTrust()); err != nil {
		return e, err
	}
	return amended, e.store.locked(func() error {
		if err := e.change(&amended.Entry); err != nil {
			return err
		}
		return amended.acceptEntry(more)
	})
}

// HasState reports whether the extension has data or options, which no source can give back.
func (e Extension) HasState() bool {
	data, _ := os.ReadDir(e.DataDir()) // the first launch makes it
	values, err := e.Values()
	return len(data)+len(values) > 0 || err != nil
}

// Remove takes the extension out of its lock, and deletes its code, data and options.
func (e Extension) Remove() error {
	return e.store.locked(func() error {
		if err := e.change(nil); err != nil {
			return err
		}
		return os.RemoveAll(e.dir())
	})
}
