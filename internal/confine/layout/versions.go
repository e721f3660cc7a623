package layout

import (
	"context"
	"slices"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitquery"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// maxComparedBytes bounds a file that is compared with git's versions. A change to a larger one asks.
const maxComparedBytes = 16 << 20

// RememberVersions notes which versions of the files in askPaths, and of the control files, the user has in git, for [Layout.RestoresCommitted].
// Only the first call on a Survey asks git, so nothing that a command commits later counts as the user's.
func (l *Layout) RememberVersions(ctx context.Context) {
	s := l.survey
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.versions == nil {
		s.versions = map[string]*gitquery.Versions{}
		for _, tree := range l.trees {
			if l.RightAt(tree.GitDir) == scope.ReadWrite && tree.IsRepository() {
				// Without an answer nothing counts as the user's, so each change asks.
				s.versions[tree.Top], _ = s.git.Versions(ctx, tree, func(name string) bool {
					path := pathname.Child(tree.Top, name)
					_, asks := s.scope.AskPaths().Match(path)
					return asks || s.scope.RightsAt(path).IsControl()
				})
			}
		}
	}
	l.versions = s.versions
}

// RestoresCommitted reports whether a command's change leaves a file as the user had it in HEAD, in the
// stash or on a local branch before the session's first command. Future is the disk after all the command's changes.
//
// A removal counts only beside a stash or a switch of branch. Otherwise any untracked file could be removed unasked.
// A control file counts only beside a stash. If it is also outside askPaths, as the agent file is, only its
// removal counts, since an older version may grant more.
func (l *Layout) RestoresCommitted(change realpath.Change, executable bool, future realpath.Disk) bool {
	if l == nil {
		return false
	}
	for top := range pathname.Parents(change.Path) {
		versions := l.versions[top]
		if versions == nil {
			continue
		}
		name, _ := pathname.Below(top, change.Path)
		tree, _ := gitcontrol.WorkTreeAt(top)
		_, asks := l.scope.AskPaths().Match(change.Path)
		switch {
		case l.scope.RightsAt(change.Path).IsControl() && !changesAny(future, tree.Common+"/refs/stash"):
			return false
		case change.Is == realpath.Absent:
			return versions.Lacks(name) && changesAny(future, tree.GitDir+"/HEAD", tree.Common+"/refs/stash", tree.Common+"/reftable/tables.list")
		case !asks:
			return false
		case change.Is == realpath.Folder:
			return change.Was == realpath.Absent // each file in it is judged by itself
		case change.Is == realpath.Link:
			return versions.Has(name, "120000", []byte(change.Content))
		}
		mode := "100644"
		if executable {
			mode = "100755"
		}
		content, err := future.Read(change.Path, maxComparedBytes)
		return err == nil && versions.Has(name, mode, content)
	}
	return false
}

func changesAny(future realpath.Disk, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		_, changed := future.Change(path)
		return changed
	})
}
