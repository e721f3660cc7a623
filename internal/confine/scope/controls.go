package scope

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// gitControls are the controls of several repositories, by folded path.
type gitControls struct {
	repositories map[string]*repository // by tree
	roles        map[string]role
	way          pathname.Set
}

// gitControlsOf looks for a repository at each of the folders.
func (s *Scope) gitControlsOf(d realpath.Disk, dirs []string) gitControls {
	all := gitControls{repositories: map[string]*repository{}, roles: map[string]role{}, way: pathname.Set{}}
	for _, dir := range dirs {
		r := s.repositoryAt(d, dir)
		if r == nil {
			continue
		}
		all.repositories[dir] = r
		all.way.Add(r.way...)
		for _, c := range r.controls {
			folded := pathname.Fold(c.path)
			if known := all.roles[folded]; known != noRole && known != c.role {
				c.role = programRole // what is harmless in one role may not be in the other
			}
			all.roles[folded] = c.role
		}
	}
	return all
}

// roleOf returns the role of a folded path. All that lies in a folder of hooks counts as a program, but for git's samples.
func (c gitControls) roleOf(folded string) role {
	for dir := range pathname.Parents(folded) {
		isSample := c.roles[dir] == hooksRole && isSampleHook(folded) && dir == filepath.Dir(folded)
		if c.roles[dir] != noRole && !isSample {
			return programRole
		}
	}
	return c.roles[folded]
}

// unreadable says why the config of a repository around a real path cannot be read, if so.
func (c gitControls) unreadable(actual string) error {
	for dir := range pathname.Parents(actual) {
		if r := c.repositories[dir]; r != nil && r.unreadable != nil {
			return r.unreadable
		}
	}
	return nil
}

// repositoriesFor returns the folders that may hold a repository which uses one of the real paths:
// those that were discovered, and those above the project, the writable folders and the paths.
func (s *Scope) repositoriesFor(paths ...string) []string {
	dirs := map[string]bool{}
	for _, path := range slices.Concat([]string{s.project.real}, reals(s.writable), paths) {
		for dir := range pathname.Upwards(path) {
			if dirs[dir] {
				break
			}
			dirs[dir] = true
		}
	}
	for _, dir := range s.discovered.knownRepositories() {
		dirs[dir] = true
	}
	return slices.Collect(maps.Keys(dirs))
}

// gitDenial is for the file tools. It denies a file that git would run or take settings from, and one
// that would turn a folder into a repository.
func (s *Scope) gitDenial(actual string) *Denial {
	controls := s.gitControlsOf(realpath.Disk{}, s.repositoriesFor(filepath.Dir(actual)))
	folded := pathname.Fold(actual)
	_, isOnTheWay := controls.way[folded]
	blocksTheWay := isOnTheWay && realpath.Disk{}.Kind(actual) != realpath.Folder
	if blocksTheWay || controls.roleOf(folded) != noRole || completesGitDir(actual) {
		return controlDenial()
	}
	// The index tells which denied files the history holds.
	if dir := filepath.Dir(actual); filepath.Base(folded) == "index" && isGitDir(realpath.Disk{}, dir) {
		return controlDenial()
	}
	if err := controls.unreadable(actual); err != nil {
		return &Denial{Reason: "may be a file that git runs, since git's config cannot be read (" + err.Error() + "). The person must repair that file"}
	}
	return nil
}

// completesGitDir reports whether writing a file would give a folder the last entry that it needs to be a repository.
func completesGitDir(actual string) bool {
	child := actual
	for dir := range pathname.Parents(actual) {
		for _, name := range []string{"HEAD", "commondir", "objects", "refs"} {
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

func inGitFolder(folded string) bool {
	return strings.Contains(folded+separator, separator+".git"+separator)
}

// inGitDir reports whether a real path lies in the git folder of one of the repositories.
func (c gitControls) inGitDir(actual string) bool {
	for _, r := range c.repositories {
		if slices.ContainsFunc(r.gitDirs, func(dir string) bool { return pathname.Within(actual, dir) }) {
			return true
		}
	}
	return false
}
