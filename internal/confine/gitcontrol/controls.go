// Package gitcontrol knows git's control files: the files that make the user's own git run a
// program, or send their work somewhere else. The user runs git outside the sandbox, so an agent
// that changed one of these unasked would have left the sandbox.
//
// There are two kinds. Inside a git directory, every file is a control file unless an allowlist
// names it. Outside, a file is one if a config, a hook or a symlink leads git to it, as
// core.hooksPath does. While a config cannot be read, any file of its repository may be one.
//
// [Find] lists the control files, [Controls.CheckWrite] answers for a file tool, and a [Comparison]
// answers for the changes of a command. Package gitfile parses the files.
package gitcontrol

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// The errors of CheckWrite that need no detail. Each reads as the end of a sentence that starts with the path.
var (
	ErrControl = errors.New("is never writable, since it sets an agent's permissions or would run later outside the guard")
	errData    = errors.New("is git's own data, which only git commands may change")
	errUnknown = errors.New("is inside a git directory, where git may take a program or a setting from it; use a path outside")
)

// Controls are the control files of several repositories, on one state of the disk.
type Controls struct {
	repositories map[string]*repository       // by the folder where each was found
	roles        map[string]role              // by folded path
	settings     map[string][]gitfile.Setting // by a config's folded path: all the settings of the repositories that read it
	gitDirs      pathname.Set
	workTrees    pathname.Set
	way          pathname.Set // the paths that git looks up on its way to a control file
}

// Find looks for a repository at each of the real folders. The user's home folder locates their global config.
func Find(disk realpath.Disk, userHome string, dirs []string) *Controls {
	all := &Controls{
		repositories: map[string]*repository{}, roles: map[string]role{}, settings: map[string][]gitfile.Setting{},
		gitDirs: pathname.Set{}, workTrees: pathname.Set{}, way: pathname.Set{},
	}
	for _, dir := range dirs {
		if r := repositoryAt(disk, userHome, dir); r != nil {
			all.add(r)
		}
	}
	return all
}

func (c *Controls) add(r *repository) {
	c.repositories[r.tree] = r
	c.way.Add(r.way...)
	c.gitDirs.Add(r.gitDirs...)
	if !slices.Contains(r.gitDirs, r.tree) {
		c.workTrees.Add(r.tree)
	}
	for _, found := range r.controls {
		folded := pathname.Fold(found.path)
		if found.role == configRole {
			c.settings[folded] = append(c.settings[folded], r.settings...)
		}
		if known := c.roles[folded]; known != noRole && known != found.role {
			found.role = programRole // what is harmless in one role may not be in the other
		}
		c.roles[folded] = found.role
	}
}

// Repositories returns the folders at which a repository was found.
func (c *Controls) Repositories() []string { return slices.Collect(maps.Keys(c.repositories)) }

// Fixed returns the real paths of the hooks, configs and scripts, which git's everyday work never changes. Some may not exist.
func (c *Controls) Fixed() (paths []string) {
	for _, r := range c.repositories {
		for _, found := range r.controls {
			if found.role != stateRole {
				paths = append(paths, found.path)
			}
		}
	}
	return paths
}

// CheckWrite returns an error if a file tool may not write a real path. That holds for a control
// file, for a file that would turn a folder into a repository, and for git's own data. The refs and
// the index tell which denied files the history holds, so an agent must not be able to erase them.
func (c *Controls) CheckWrite(actual string) error {
	folded := pathname.Fold(actual)
	blocksTheWay := c.way.Has(folded) && realpath.Disk{}.Kind(actual) != realpath.Folder
	if blocksTheWay || c.roleByUse(folded) != noRole || completesGitDir(actual) {
		return ErrControl
	}
	switch c.roleByPlace(folded) {
	case noRole:
	case dataRole:
		return errData
	case unknownRole:
		return errUnknown
	default:
		return ErrControl
	}
	if err := c.unreadable(actual); err != nil {
		return fmt.Errorf("may be a file that git runs, since git's config cannot be read (%w). The user must repair that file", err)
	}
	return nil
}

// roleByUse returns the role that some repository gives a folded path. Everything in a folder of hooks is a program, except git's samples.
func (c *Controls) roleByUse(folded string) role {
	for dir := range pathname.Parents(folded) {
		isSample := c.roles[dir] == hooksRole && isSampleHook(folded) && dir == filepath.Dir(folded)
		if c.roles[dir] != noRole && !isSample {
			return programRole
		}
	}
	return c.roles[folded]
}

// roleByPlace looks a folded file up in the allowlist, if the file is in a git directory. A folder
// named .git counts even if git does not use it yet.
func (c *Controls) roleByPlace(folded string) role {
	if filepath.Base(folded) == ".git" {
		return pointerRole
	}
	for dir := range pathname.Parents(folded) {
		if c.gitDirs.Has(dir) || filepath.Base(dir) == ".git" {
			name, _ := pathname.Below(dir, folded)
			return roleInGitDir(name)
		}
		if c.workTrees.Has(dir) {
			break // some users keep their work trees inside a bare repository
		}
	}
	return noRole
}

// unreadable says why the config of a repository around a real path cannot be read, if so.
func (c *Controls) unreadable(actual string) error {
	for dir := range pathname.Parents(actual) {
		if r := c.repositories[dir]; r != nil && r.unreadable != nil {
			return r.unreadable
		}
	}
	return nil
}

// gitDirMarks are the entries by which git recognises a git directory.
var gitDirMarks = []string{"HEAD", "commondir", "objects", "refs"}

// completesGitDir reports whether writing a file would give a folder the last entry that it needs to be a git directory.
func completesGitDir(actual string) bool {
	child := actual
	for dir := range pathname.Parents(actual) {
		for _, name := range gitDirMarks {
			if pathname.Fold(filepath.Base(child)) != pathname.Fold(name) {
				continue
			}
			after := realpath.After([]realpath.Change{{Path: pathname.Child(dir, name), Is: realpath.File}})
			if isGitDir(after, dir) && !isGitDir(realpath.Disk{}, dir) {
				return true
			}
		}
		child = dir
	}
	return false
}
