// Package gitignore tells which of an agent's files git ignores. That decides what a search skips and a diff
// shows, and grants no access. It reads only the ignore files that the agent's scope does not hide.
package gitignore

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/text/textfile"
)

// RulesIn returns git's ignore rules for a real folder whose parent has those above. None of them
// reaches into another repository. They are for Corral to go by, and never to show.
func RulesIn(s *scope.Scope, above gitfile.Ignore, dir string) gitfile.Ignore {
	if tree, isTop := gitcontrol.WorkTreeAt(dir); isTop {
		above = readIgnore(s, dir, filepath.Join(tree.Common, "info", "exclude"))
	}
	if own := readIgnore(s, dir, pathname.Child(dir, ".gitignore")); own != nil {
		return slices.Concat(above, own)
	}
	return above
}

func readIgnore(s *scope.Scope, dir, actual string) gitfile.Ignore {
	inReach := pathname.Within(actual, s.Project()) || !s.RightsAt(actual).Unmentioned()
	if !inReach || s.Hidden(actual) {
		return nil
	}
	file, err := realpath.OpenRegular(actual)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := textfile.Decode(file, gitfile.MaxIgnoreBytes) // without its rules, less is ignored
	return gitfile.ParseIgnore(dir, text)
}

// Ignored returns, for each change, the length of the start of its path that git ignores, or 0. A .git
// folder counts as ignored. The rules are those from before the changes, and those of a folder that
// they make. A change to the rules is not ignored, so none can hide others unnoticed.
func Ignored(s *scope.Scope, all []realpath.Change) []int {
	i := ignorer{scope: s, writable: s.Writable(), future: realpath.After(all), folders: map[string]ignoringFolder{}}
	lengths := make([]int, len(all))
	existing := map[string]map[string]int{} // by work tree and name
	for n, change := range all {
		above := i.folder(filepath.Dir(change.Path))
		lengths[n] = i.ignored(change, above)
		name, _ := pathname.Below(above.tree, change.Path)
		if lengths[n] == 0 || change.Was == realpath.Absent || above.tree == "" || gitcontrol.InDotGit(change.Path) {
			continue
		}
		if existing[above.tree] == nil {
			existing[above.tree] = map[string]int{}
		}
		existing[above.tree][filepath.ToSlash(name)] = n
	}
	for top, names := range existing {
		tree, _ := gitcontrol.WorkTreeAt(top)
		index := tree.ReadIndex(pathname.Child(tree.GitDir, "index"))
		for entry := range index.Entries() {
			if n, tracked := names[entry.Name]; tracked {
				lengths[n] = 0
			}
		}
	}
	return lengths
}

// InIgnoredFolder reports whether a real file is untracked, in a folder that git ignores.
func InIgnoredFolder(s *scope.Scope, actual string) bool {
	ignored := Ignored(s, []realpath.Change{{Path: actual, Was: realpath.File, Is: realpath.File}})[0]
	return ignored > 0 && ignored < len(actual)
}

type ignorer struct {
	scope    *scope.Scope
	writable []string
	future   realpath.Disk
	folders  map[string]ignoringFolder
}

type ignoringFolder struct {
	rules   gitfile.Ignore
	ignored int    // as Ignored returns it
	tree    string // the top of the work tree around it, or ""
}

func (i ignorer) ignored(change realpath.Change, above ignoringFolder) int {
	if above.ignored > 0 {
		isExclude := gitcontrol.InDotGit(change.Path) && strings.HasSuffix(filepath.ToSlash(change.Path), "/info/exclude")
		if isExclude && len(i.newRules(change.Path)) > 0 {
			return 0
		}
		return above.ignored
	}
	name := filepath.Base(change.Path)
	isFolder := change.Is == realpath.Folder || (change.Is == realpath.Absent && change.Was == realpath.Folder)
	_, matches := above.rules.Match(change.Path, isFolder)
	if (matches && name != ".gitignore") || (isFolder && name == ".git") {
		return len(change.Path)
	}
	return 0
}

func (i ignorer) folder(dir string) ignoringFolder {
	f, known := i.folders[dir]
	if known || dir == filepath.Dir(dir) {
		return f
	}
	f = i.folder(filepath.Dir(dir))
	if slices.Contains(i.writable, dir) { // it was granted in order to be worked in
		f.rules, f.ignored = f.rules.UnlessHiding(dir), 0
	} else {
		f.ignored = i.ignored(realpath.Change{Path: dir, Is: realpath.Folder}, f)
	}
	switch made, listed := i.future.Change(dir); {
	case listed && made.Was != realpath.Folder:
		f.rules = slices.Concat(f.rules, i.newRules(pathname.Child(dir, ".gitignore")))
	case f.ignored == 0:
		f.rules = RulesIn(i.scope, f.rules, dir)
		if _, isTop := gitcontrol.WorkTreeAt(dir); isTop {
			f.tree = dir
		}
	}
	i.folders[dir] = f
	return f
}

// newRules returns the rules in a file that the changes write.
func (i ignorer) newRules(path string) gitfile.Ignore {
	if change, _ := i.future.Change(path); change.Is != realpath.File {
		return nil
	}
	text, _ := i.future.Read(path, gitfile.MaxIgnoreBytes)
	return gitfile.ParseIgnore(filepath.Dir(path), string(text))
}
