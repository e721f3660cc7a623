package scope

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Class is what the guard needs to know of a change.
type Class int

// The classes, the mildest first.
const (
	Ordinary  Class = iota
	Control         // it sets an agent's rights, or would run later outside the sandbox
	Forbidden       // the path is denied, read-only or outside
)

// Classify returns the class of each change. The list must have every entry of a new or removed
// folder. The answer holds only until something else changes the disk.
func (s *Scope) Classify(all []realpath.Change) []Class {
	var dirs []string
	for _, change := range all {
		dirs = append(dirs, filepath.Dir(change.Path))
	}
	dirs = s.repositoriesFor(dirs...)
	c := classifier{Scope: s, future: realpath.After(all), guardedWay: sync.OnceValue(s.guardedWay)}
	c.before, c.after = s.gitControlsOf(realpath.Disk{}, dirs), s.gitControlsOf(c.future, dirs)
	s.discovered.knownRepositories(slices.Collect(maps.Keys(c.after.repositories))...)
	c.activating = c.findActivating()
	classes := make([]Class, len(all))
	for i, change := range all {
		switch folded := pathname.Fold(change.Path); {
		case !s.mayChange(change, folded):
			classes[i] = Forbidden
		case c.changesAgent(change, folded) || c.changesGit(change, folded):
			classes[i] = Control
		}
	}
	return classes
}

// Unseen reports whether commands find nothing at a real path, whatever the disk has there.
func (s *Scope) Unseen(actual string) bool {
	if right, ok := s.survey.gitRight(actual); ok {
		return right == NoRight || s.Hidden(actual)
	}
	return s.Right(actual) == NoRight
}

func (s *Scope) mayChange(change realpath.Change, folded string) bool {
	right, isGits := s.survey.gitRight(change.Path)
	if isGits && right != ReadWrite {
		return false
	}
	if in := s.zone(change.Path, folded); in != writableZone && (in != outside || !isGits) {
		return false
	}
	return !s.Hidden(change.Path) || s.isNewUnderDefaultName(change)
}

// isNewUnderDefaultName reports whether a hidden path is only denied by default, and is new along
// with the name that denies it. A package may bring a .env, but nothing is added to an existing .ssh.
func (s *Scope) isNewUnderDefaultName(change realpath.Change) bool {
	for _, name := range s.spellings(change.Path) {
		if s.hiddenByOwner(pathname.Fold(name)) != nil {
			return false
		}
	}
	for path := range pathname.Upwards(change.Path) {
		if !isDeniedByDefault(pathname.Fold(filepath.Base(path))) {
			continue
		}
		atHome := s.userHome != "" && filepath.Dir(path) == realpath.Follow(s.userHome) // there, other programs obey it
		if atHome || (realpath.Disk{}).Kind(path) != realpath.Absent {
			return false
		}
	}
	return change.Was == realpath.Absent
}

// classifier holds what is worked out once for a list of changes.
type classifier struct {
	*Scope
	future        realpath.Disk
	before, after gitControls
	activating    map[string]bool
	guardedWay    func() pathname.Set
}

// changesAgent reports whether a change could give a later run other rights or instructions.
func (c *classifier) changesAgent(change realpath.Change, folded string) bool {
	if c.control.Covering(folded) != "" {
		return true
	}
	if _, mustBeFolder := c.reserved[folded]; mustBeFolder && (change.Is == realpath.File || change.Is == realpath.Link) {
		return true
	}
	if change.Was != realpath.Link && change.Is != realpath.Link {
		return false
	}
	_, redirects := c.guardedWay()[folded]
	return redirects
}

// guardedWay returns the paths at which a link decides where a grant, a denial or a control file leads.
func (s *Scope) guardedWay() pathname.Set {
	named := slices.Collect(maps.Values(s.control))
	for _, f := range slices.Concat(s.readable, s.linked, s.closed(), s.survey.toolchains()) {
		named = append(named, f.named)
	}
	all := pathname.Set{}
	for _, path := range named {
		_, way := realpath.Disk{}.Trace(path)
		all.Add(way...)
	}
	return all
}

// changesGit reports whether a change could make the person's git run something else than before.
func (c *classifier) changesGit(change realpath.Change, folded string) bool {
	if c.activating[change.Path] || c.before.unreadable(change.Path) != nil {
		return true
	}
	if change.Was == realpath.Link || change.Is == realpath.Link {
		_, wasOnTheWay := c.before.way[folded]
		_, isOnTheWay := c.after.way[folded]
		if wasOnTheWay || isOnTheWay || inGitFolder(folded) || c.after.inGitDir(change.Path) {
			return true
		}
	}
	roles := []role{c.before.roleOf(folded), c.after.roleOf(folded), roleByName(change, folded)}
	return slices.ContainsFunc(roles, func(as role) bool { return !c.isHarmless(change, as) })
}

// roleByName covers what lies in a .git folder, even one that git does not use yet.
func roleByName(change realpath.Change, folded string) role {
	isFolder := change.Was != realpath.File && change.Is != realpath.File
	if isFolder || !inGitControl(folded) {
		return noRole
	}
	switch name := filepath.Base(folded); {
	case name == "config" || name == "config.worktree":
		return configRole
	case name == "commondir" || name == ".git":
		return pointerRole
	case isSampleHook(name):
		return noRole
	}
	return programRole
}

func (c *classifier) isHarmless(change realpath.Change, as role) bool {
	onlyFiles := change.Was != realpath.Folder && change.Is != realpath.Folder && change.Was != realpath.Link && change.Is != realpath.Link
	switch as {
	case noRole:
		return true
	case hooksRole:
		return change.Was != realpath.File && change.Is != realpath.File
	case pointerRole:
		return onlyFiles && (change.Is == realpath.Absent || c.isUsualPointer(change.Path))
	case rebaseRole:
		return onlyFiles && runsNothing(c.future, control{change.Path, as})
	case configRole:
		old, errOld := realpath.Disk{}.Read(change.Path, maxGitFileBytes)
		now, errNow := c.future.Read(change.Path, maxGitFileBytes)
		return onlyFiles && errOld == nil && errNow == nil && gitfile.HarmlessChange(old, now)
	}
	return false
}

// isUsualPointer reports whether a .git or commondir file leads where `git worktree add` or a submodule
// would have it lead. That is inside a .git folder, which no clone can bring along.
func (c *classifier) isUsualPointer(path string) bool {
	dir := filepath.Dir(path)
	if filepath.Base(path) == "commondir" {
		common := pointedTo(c.future, path, "")
		return inGitFolder(common) && filepath.Dir(dir) == pathname.Child(common, "worktrees")
	}
	gitDir := pointedTo(c.future, path, "gitdir:")
	return inGitFolder(filepath.Dir(gitDir)) && isGitDir(c.future, gitDir)
}

// findActivating returns the paths that make a folder a repository, where that brings hooks or
// settings into use which are already there. An earlier command could have left them as ordinary files.
func (c *classifier) findActivating() map[string]bool {
	paths := map[string]bool{}
	for _, r := range c.after.repositories {
		if !slices.ContainsFunc(r.controls, func(found control) bool { return c.comesIntoUse(r, found) }) {
			continue
		}
		paths[pathname.Child(r.tree, ".git")] = true
		for _, dir := range r.gitDirs {
			for _, name := range []string{"HEAD", "commondir", "objects", "refs"} {
				paths[pathname.Child(dir, name)] = true
			}
		}
	}
	return paths
}

func (c *classifier) comesIntoUse(r *repository, found control) bool {
	folded := pathname.Fold(found.path)
	if c.zone(found.path, folded) != writableZone || c.control.Covering(folded) != "" {
		return false // it is the person's own
	}
	inNewGitDir := slices.ContainsFunc(r.gitDirs, func(dir string) bool {
		return pathname.Within(found.path, dir) && isGitDir(c.future, dir) && !isGitDir(realpath.Disk{}, dir)
	})
	isNew := inNewGitDir || c.before.roleOf(folded) == noRole
	return isNew && !runsNothing(c.future, found)
}

// runsNothing reports whether a control is missing or harmless. A pointer or a folder of hooks is, since what it leads to counts by itself.
func runsNothing(d realpath.Disk, found control) bool {
	if found.role == pointerRole || found.role == hooksRole || d.Kind(found.path) == realpath.Absent {
		return true
	}
	if found.role == programRole {
		return false
	}
	data, err := d.Read(found.path, maxGitFileBytes)
	switch {
	case err != nil:
		return false
	case found.role == configRole:
		return gitfile.HarmlessChange(nil, data)
	case filepath.Base(found.path) == "strategy":
		return gitfile.HarmlessStrategy(data)
	}
	return gitfile.HarmlessTodo(data)
}
