package scope

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// addRepositories gives the work trees that were found what git needs in them, and no more.
func (l *Layout) addRepositories(found []string) (trees []workTree) {
	for _, dir := range found {
		if tree, isTop := workTreeAt(dir); isTop {
			l.showLinkedWorktree(tree)
			l.showSubmodule(tree)
			l.keepWorktrees(tree.gitDir)
			trees = append(trees, tree)
		}
	}
	return trees
}

// workTree is a work tree and its git folders. The common one differs only for a linked work tree.
type workTree struct{ top, gitDir, common string }

// setForGit is set for a right that the scope alone would not give. It holds even if the path does not exist yet.
func (l *Layout) setForGit(resolved string, right Right) {
	l.gitRights[resolved] = right
	_ = l.set(resolved, right)
}

// showLinkedWorktree brings in the repository of a linked work tree. The repository must
// name the work tree in turn, which nothing inside the scope can forge.
func (l *Layout) showLinkedWorktree(tree workTree) {
	isLinked := filepath.Dir(tree.gitDir) == pathname.Child(tree.common, "worktrees")
	if !isLinked || !l.scope.mayShow(tree.gitDir) || pointedTo(realpath.Disk{}, pathname.Child(tree.gitDir, "gitdir"), "") != pathname.Child(tree.top, ".git") {
		return
	}
	right := l.RightAt(tree.top)
	l.setForGit(tree.common, max(right, l.RightAt(tree.common)))
	l.setForGit(tree.gitDir, right)
	// What belongs to the other work trees stays as it is.
	for _, name := range []string{"HEAD", "index", "config.worktree", "modules", "worktrees"} {
		l.setForGit(pathname.Child(tree.common, name), ReadOnly)
	}
	l.setForGit(pathname.Child(tree.gitDir, "gitdir"), ReadOnly)
}

// showSubmodule brings in the git folder of a submodule, which must name the work tree in turn.
func (l *Layout) showSubmodule(tree workTree) {
	if !l.scope.mayShow(tree.gitDir) {
		return
	}
	if named := gitSetting(tree.gitDir, "core.worktree"); named != "" && realpath.Follow(pathname.From(tree.gitDir, named)) == tree.top {
		l.setForGit(tree.gitDir, l.RightAt(tree.top))
		l.setForGit(pathname.Child(tree.gitDir, "modules"), ReadOnly)
	}
}

// mayShow reports whether the scope is silent on a git folder: it neither grants nor hides it.
func (s *Scope) mayShow(gitDir string) bool {
	return s.zone(gitDir, pathname.Fold(gitDir)) == outside && !s.Hidden(gitDir)
}

// keepWorktrees protects the records of the linked work trees that a command cannot
// work in. Git takes those that are out of sight for deleted, and would prune them.
func (l *Layout) keepWorktrees(gitDir string) {
	for _, record := range (realpath.Disk{}).List(pathname.Child(gitDir, "worktrees")) {
		link := pointedTo(realpath.Disk{}, pathname.Child(record, "gitdir"), "")
		if link == "" || (realpath.Disk{}).Kind(link) == realpath.Absent || l.RightAt(filepath.Dir(link)) == ReadWrite {
			continue
		}
		// The folder stays writable, since git gc takes a lock in it.
		for _, name := range []string{"HEAD", "index", "gitdir"} {
			if path := pathname.Child(record, name); l.RightAt(path) == ReadWrite {
				l.setForGit(path, ReadOnly)
			}
		}
	}
}

// ProtectControls makes the control files that exist read-only. It is for a program
// that writes straight to the disk, so that nobody judges its changes.
func (l *Layout) ProtectControls() {
	s := l.scope
	for _, r := range s.gitControlsOf(realpath.Disk{}, s.repositoriesFor()).repositories {
		for _, found := range r.controls {
			if found.role != rebaseRole {
				l.protect(found.path)
			}
		}
	}
	for _, path := range slices.Sorted(maps.Values(s.control)) {
		l.Guarded = append(l.Guarded, path)
		if realpath.Follow(path) == path {
			l.protect(path)
		}
	}
}

func (l *Layout) protect(resolved string) {
	for _, f := range l.scope.writable {
		if pathname.Within(f.real, resolved) && l.RightAt(f.real) == ReadWrite {
			_ = l.set(f.real, ReadOnly)
		}
	}
	if l.RightAt(resolved) == ReadWrite {
		_ = l.set(resolved, ReadOnly) // no mount can guard a name that does not exist
	}
}

// pointedTo returns the real path that a one-line file names after prefix, or "".
func pointedTo(d realpath.Disk, file, prefix string) string {
	data, _ := d.Read(file, maxGitFileBytes)
	target := pointerTarget(data, prefix)
	if target == "" {
		return ""
	}
	actual, _ := d.Trace(pathname.From(filepath.Dir(file), target))
	return actual
}

// gitSetting returns a value from the config file of a git folder, or "".
func gitSetting(gitDir, key string) string {
	data, _ := realpath.Disk{}.Read(pathname.Child(gitDir, "config"), maxGitFileBytes)
	settings, _ := gitfile.ParseConfig(data)
	return gitfile.Last(settings, key)
}
