package scope

import (
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Class is what the guard needs to know of a change.
type Class int

// The classes, the mildest first.
const (
	Ordinary     Class = iota
	Asked              // it is in askPaths
	AgentControl       // the file itself sets an agent's permissions or instructions
	Control            // git would run or obey it, or it changes where a guarded path leads
	Forbidden          // the path is denied, read-only or outside
)

// Additions is what the sandbox of one command had besides the scope's own rights. The zero value is right for a file tool.
type Additions struct {
	// Git holds the rights that exist for git's sake, each for a real path and all below it.
	// They show a linked work tree's repository, or withhold one whose history holds a denied file.
	Git map[string]Right
	// Toolchains are the folders of programs that the command could read, as they were written.
	Toolchains []string
}

// GitRight returns the right that a real path has for git's sake, if it has one.
func (a Additions) GitRight(actual string) (Right, bool) {
	for path := range pathname.Upwards(actual) {
		if right, ok := a.Git[path]; ok {
			return right, true
		}
	}
	return NoRight, false
}

// Classify returns the class of each change. The list must have every entry of a new or removed
// folder. The answer holds only until something else changes the disk.
func (s *Scope) Classify(all []realpath.Change, added Additions) []Class {
	var dirs []string
	for _, change := range all {
		dirs = append(dirs, filepath.Dir(change.Path))
	}
	git := gitcontrol.Compare(realpath.After(all), s.userHome, s.discovery.repositoriesFor(dirs), func(actual string) bool {
		return s.RightsAt(actual).zone == writableZone && s.control.Covering(pathname.Fold(actual)) == ""
	})
	s.discovery.NoteRepositories(git.After.Repositories()...)
	c := &classifier{Scope: s, added: added}
	classes := make([]Class, len(all))
	for i, change := range all {
		switch {
		case !c.mayChange(change):
			classes[i] = Forbidden
		case c.redirects(change) || git.IsControl(change):
			classes[i] = Control
		default:
			classes[i] = s.ClassByName(change)
		}
	}
	return classes
}

// ClassByName returns Ordinary, Asked or AgentControl. It does no I/O, so it also suits a file that is only in a commit.
func (s *Scope) ClassByName(change realpath.Change) Class {
	switch {
	case s.isAgentControl(pathname.Fold(change.Path)):
		return AgentControl
	case s.ask.matchChange(change):
		return Asked
	}
	return Ordinary
}

// classifier judges one list of changes.
type classifier struct {
	*Scope
	added Additions
	way   pathname.Set // made when the first symlink needs it
}

func (c *classifier) mayChange(change realpath.Change) bool {
	rights := c.RightsAt(change.Path)
	writable := rights.zone == writableZone
	if right, ok := c.added.GitRight(change.Path); ok {
		writable = right == ReadWrite && (writable || rights.zone == outside)
	}
	return writable && (rights.hidden == nil || c.isNewUnderDefaultName(change))
}

// isNewUnderDefaultName reports whether a hidden path is only denied by default, and is new along
// with the name that denies it. A package may bring a .env, but nothing is added to an existing .ssh.
func (c *classifier) isNewUnderDefaultName(change realpath.Change) bool {
	for _, name := range c.spellings(change.Path) {
		if c.hiddenByOwner(pathname.Fold(name)) != nil {
			return false
		}
	}
	for path := range pathname.Upwards(change.Path) {
		if !isDeniedByDefault(pathname.Fold(filepath.Base(path))) {
			continue
		}
		atHome := c.userHome != "" && filepath.Dir(path) == realpath.Follow(c.userHome) // there, other programs obey it
		if atHome || (realpath.Disk{}).Kind(path) != realpath.Absent {
			return false
		}
	}
	return change.Was == realpath.Absent
}

// redirects reports whether a change could make a grant, a denial or a control file lead somewhere else.
func (c *classifier) redirects(change realpath.Change) bool {
	folded := pathname.Fold(change.Path)
	if c.reserved.Has(folded) && (change.Is == realpath.File || change.Is == realpath.Link) {
		return true
	}
	return (change.Was == realpath.Link || change.Is == realpath.Link) && c.guardedWay().Has(folded)
}

// guardedWay returns the paths at which a symlink decides where a grant, a denial or a control file leads.
func (c *classifier) guardedWay() pathname.Set {
	if c.way != nil { // no effect: it saves tracing the same paths again
		return c.way
	}
	c.way = pathname.Set{}
	for _, path := range slices.Concat(c.AgentControls(), c.Named(), c.Closed(), c.added.Toolchains) {
		_, way := realpath.Disk{}.Trace(path)
		c.way.Add(way...)
	}
	return c.way
}
