package gitcontrol

import (
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Comparison compares the control files before and after a list of changes.
type Comparison struct {
	Before, After *Controls

	future     realpath.Disk
	activating map[string]bool
}

// Compare looks for repositories at the real folders, on the disk as it is and as it would be.
// The agentWrites function tells a file that an agent could have left from one that is surely the user's.
func Compare(future realpath.Disk, userHome string, dirs []string, agentWrites func(actual string) bool) *Comparison {
	c := &Comparison{
		Before: Find(realpath.Disk{}, userHome, dirs), After: Find(future, userHome, dirs),
		future: future, activating: map[string]bool{},
	}
	// An earlier command could have left hooks or settings as ordinary files, in a folder that only now becomes a repository.
	for _, r := range c.After.repositories {
		if !c.bringsIntoUse(r, agentWrites) {
			continue
		}
		c.activating[pathname.Child(r.tree, ".git")] = true
		for _, dir := range r.gitDirs {
			for _, name := range gitDirMarks {
				c.activating[pathname.Child(dir, name)] = true
			}
		}
	}
	return c
}

// IsControl reports whether one of the changes could make the user's git run or reach something else than before.
func (c *Comparison) IsControl(change realpath.Change) bool {
	if c.activating[change.Path] || c.Before.unreadable(change.Path) != nil {
		return true
	}
	folded := pathname.Fold(change.Path)
	roles := []role{c.Before.roleByUse(folded), c.After.roleByUse(folded)}
	if involves(change, realpath.Link) {
		inGitDir := InDotGit(folded) || c.After.roleByPlace(folded) != noRole
		if inGitDir || c.Before.way.Has(folded) || c.After.way.Has(folded) {
			return true
		}
	}
	if involves(change, realpath.File) {
		roles = append(roles, c.Before.roleByPlace(folded), c.After.roleByPlace(folded))
	}
	slices.Sort(roles)
	return slices.ContainsFunc(slices.Compact(roles), func(as role) bool { return !c.isHarmless(change, as) })
}

func involves(change realpath.Change, kind realpath.Kind) bool {
	return change.Was == kind || change.Is == kind
}

func (c *Comparison) isHarmless(change realpath.Change, as role) bool {
	onlyFiles := !involves(change, realpath.Folder) && !involves(change, realpath.Link)
	switch as {
	case noRole, dataRole:
		return true
	case unknownRole:
		return change.Is == realpath.Absent
	case hooksRole:
		return !involves(change, realpath.File)
	case pointerRole:
		return onlyFiles && (change.Is == realpath.Absent || c.isUsualPointer(change.Path))
	case stateRole:
		return onlyFiles && c.runsNothing(control{change.Path, as})
	case configRole:
		return onlyFiles && c.isHarmlessConfig(change.Path)
	}
	return false
}

func (c *Comparison) isHarmlessConfig(actual string) bool {
	old, errOld := realpath.Disk{}.Read(actual, maxGitFileBytes)
	now, errNow := c.future.Read(actual, maxGitFileBytes)
	if errOld != nil || errNow != nil || !gitfile.HarmlessChange(old, now) {
		return false
	}
	// A repository that is removed whole has no next push. One that only loses its .git could be given another.
	top := filepath.Dir(actual)
	if filepath.Base(top) == ".git" {
		top = filepath.Dir(top)
	}
	return c.future.Kind(top) == realpath.Absent || gitfile.KeepsRemotes(old, now, c.Before.settings[pathname.Fold(actual)])
}

// isUsualPointer reports whether a .git or commondir file leads where `git worktree add` or a submodule
// would have it lead. That is inside a .git directory, which no clone can bring along.
func (c *Comparison) isUsualPointer(path string) bool {
	dir := filepath.Dir(path)
	if filepath.Base(path) == "commondir" {
		common := pointedTo(c.future, path, "")
		return InDotGit(common) && filepath.Dir(dir) == pathname.Child(common, "worktrees")
	}
	gitDir := pointedTo(c.future, path, "gitdir:")
	return InDotGit(filepath.Dir(gitDir)) && isGitDir(c.future, gitDir)
}

// bringsIntoUse reports whether the changes make git use a file that an agent could have written, and that is not harmless.
func (c *Comparison) bringsIntoUse(r *repository, agentWrites func(string) bool) bool {
	newGitDirs := slices.DeleteFunc(slices.Clone(r.gitDirs), func(dir string) bool {
		return !isGitDir(c.future, dir) || isGitDir(realpath.Disk{}, dir)
	})
	for _, found := range r.controls {
		inNewGitDir := slices.ContainsFunc(newGitDirs, func(dir string) bool { return pathname.Within(found.path, dir) })
		isNew := inNewGitDir || c.Before.roleByUse(pathname.Fold(found.path)) == noRole
		if isNew && agentWrites(found.path) && !c.runsNothing(found) {
			return true
		}
	}
	return slices.ContainsFunc(newGitDirs, func(dir string) bool { return agentWrites(dir) && c.holdsUnknownFile(dir) })
}

func (c *Comparison) holdsUnknownFile(dir string) bool {
	return slices.ContainsFunc(c.future.List(dir), func(path string) bool {
		if c.future.Kind(path) == realpath.Folder {
			return c.holdsUnknownFile(path)
		}
		return c.After.roleByPlace(pathname.Fold(path)) == unknownRole
	})
}

// runsNothing reports whether a control file will be missing or harmless. A pointer or a folder
// of hooks is harmless, since what it leads to is a control file of its own.
func (c *Comparison) runsNothing(found control) bool {
	if found.role == pointerRole || found.role == hooksRole || c.future.Kind(found.path) == realpath.Absent {
		return true
	}
	if found.role == programRole {
		return false
	}
	content, err := c.future.Read(found.path, maxGitFileBytes)
	if found.role == configRole {
		return err == nil && gitfile.HarmlessChange(nil, content)
	}
	return err == nil && isHarmlessState(found.path, content)
}
