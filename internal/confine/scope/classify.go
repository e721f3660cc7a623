package scope

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/text/pathname"
)

// Kind is what stands at a path.
type Kind int

// The kinds.
const (
	Absent Kind = iota
	File
	Folder
	Link
)

// Change is what a command did to one path. It is not on the disk yet.
type Change struct {
	Path    string // real
	Was, Is Kind
	Content string // where the new file can be read, or the new link's target
}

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
func (s *Scope) Classify(all []Change) []Class {
	var dirs []string
	for _, change := range all {
		dirs = append(dirs, filepath.Dir(change.Path))
	}
	dirs = s.repositoriesFor(dirs...)
	c := classifier{Scope: s, future: diskAfter(all), guardedWay: sync.OnceValue(s.guardedWay)}
	c.before, c.after = s.gitControlsOf(disk{}, dirs), s.gitControlsOf(c.future, dirs)
	s.discovered.knownRepositories(slices.Collect(maps.Keys(c.after.repositories))...)
	c.activating = c.findActivating()
	classes := make([]Class, len(all))
	for i, change := range all {
		switch folded := fold(change.Path); {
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

func (s *Scope) mayChange(change Change, folded string) bool {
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
func (s *Scope) isNewUnderDefaultName(change Change) bool {
	for _, name := range s.spellings(change.Path) {
		if s.hiddenByOwner(fold(name)) != nil {
			return false
		}
	}
	for path := range upwards(change.Path) {
		if !isDeniedByDefault(fold(filepath.Base(path))) {
			continue
		}
		atHome := s.userHome != "" && filepath.Dir(path) == follow(s.userHome) // there, other programs obey it
		if atHome || (disk{}).kind(path) != Absent {
			return false
		}
	}
	return change.Was == Absent
}

// classifier holds what is worked out once for a list of changes.
type classifier struct {
	*Scope
	future        disk
	before, after gitControls
	activating    map[string]bool
	guardedWay    func() places
}

// changesAgent reports whether a change could give a later run other rights or instructions.
func (c *classifier) changesAgent(change Change, folded string) bool {
	if c.control.covering(folded) != "" {
		return true
	}
	if _, mustBeFolder := c.reserved[folded]; mustBeFolder && (change.Is == File || change.Is == Link) {
		return true
	}
	if change.Was != Link && change.Is != Link {
		return false
	}
	_, redirects := c.guardedWay()[folded]
	return redirects
}

// guardedWay returns the paths at which a link decides where a grant, a denial or a control file leads.
func (s *Scope) guardedWay() places {
	named := slices.Collect(maps.Values(s.control))
	for _, f := range slices.Concat(s.readable, s.linked, s.closed(), s.survey.toolchains()) {
		named = append(named, f.named)
	}
	all := places{}
	for _, path := range named {
		_, way := disk{}.trace(path)
		all.add(way...)
	}
	return all
}

// changesGit reports whether a change could make the person's git run something else than before.
func (c *classifier) changesGit(change Change, folded string) bool {
	if c.activating[change.Path] || c.before.unreadable(change.Path) != nil {
		return true
	}
	if change.Was == Link || change.Is == Link {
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
func roleByName(change Change, folded string) role {
	isFolder := change.Was != File && change.Is != File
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

func (c *classifier) isHarmless(change Change, as role) bool {
	onlyFiles := change.Was != Folder && change.Is != Folder && change.Was != Link && change.Is != Link
	switch as {
	case noRole:
		return true
	case hooksRole:
		return change.Was != File && change.Is != File
	case pointerRole:
		return onlyFiles && (change.Is == Absent || c.isUsualPointer(change.Path))
	case rebaseRole:
		return onlyFiles && c.future.runsNothing(control{change.Path, as})
	case configRole:
		old, errOld := disk{}.read(change.Path, maxGitFileBytes)
		now, errNow := c.future.read(change.Path, maxGitFileBytes)
		return onlyFiles && errOld == nil && errNow == nil && gitfile.HarmlessChange(old, now)
	}
	return false
}

// isUsualPointer reports whether a .git or commondir file leads where `git worktree add` or a submodule
// would have it lead. That is inside a .git folder, which no clone can bring along.
func (c *classifier) isUsualPointer(path string) bool {
	dir := filepath.Dir(path)
	if filepath.Base(path) == "commondir" {
		common := c.future.pointedTo(path, "")
		return inGitFolder(common) && filepath.Dir(dir) == join(common, "worktrees")
	}
	gitDir := c.future.pointedTo(path, "gitdir:")
	return inGitFolder(filepath.Dir(gitDir)) && c.future.isGitDir(gitDir)
}

// findActivating returns the paths that make a folder a repository, where that brings hooks or
// settings into use which are already there. An earlier command could have left them as ordinary files.
func (c *classifier) findActivating() map[string]bool {
	paths := map[string]bool{}
	for _, r := range c.after.repositories {
		if !slices.ContainsFunc(r.controls, func(found control) bool { return c.comesIntoUse(r, found) }) {
			continue
		}
		paths[join(r.tree, ".git")] = true
		for _, dir := range r.gitDirs {
			for _, name := range []string{"HEAD", "commondir", "objects", "refs"} {
				paths[join(dir, name)] = true
			}
		}
	}
	return paths
}

func (c *classifier) comesIntoUse(r *repository, found control) bool {
	folded := fold(found.path)
	if c.zone(found.path, folded) != writableZone || c.control.covering(folded) != "" {
		return false // it is the person's own
	}
	inNewGitDir := slices.ContainsFunc(r.gitDirs, func(dir string) bool {
		return pathname.Within(found.path, dir) && c.future.isGitDir(dir) && !disk{}.isGitDir(dir)
	})
	isNew := inNewGitDir || c.before.roleOf(folded) == noRole
	return isNew && !c.future.runsNothing(found)
}

// runsNothing reports whether a control is missing or harmless. A pointer or a folder of hooks is, since what it leads to counts by itself.
func (d disk) runsNothing(found control) bool {
	if found.role == pointerRole || found.role == hooksRole || d.kind(found.path) == Absent {
		return true
	}
	if found.role == programRole {
		return false
	}
	data, err := d.read(found.path, maxGitFileBytes)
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
