package layout

import (
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// addRepositories gives the work trees that were found what git needs in them, and no more.
func (l *Layout) addRepositories(found []string) {
	for _, dir := range found {
		if tree, isTop := gitcontrol.WorkTreeAt(dir); isTop {
			l.showLinkedWorktree(tree)
			l.showSubmodule(tree)
			l.keepWorktrees(tree.GitDir)
			l.trees = append(l.trees, tree)
		}
	}
	for _, dir := range found {
		l.addAbsentSubmodule(dir)
	}
}

func (l *Layout) hasGitDir(dir string) bool {
	return slices.ContainsFunc(l.trees, func(tree gitcontrol.WorkTree) bool { return tree.GitDir == dir })
}

// addAbsentSubmodule adds a folder if it is the git directory of a submodule that is not checked out, since a command can
// still read its history. The work tree is taken to be where the submodule's name says, which is git's default.
func (l *Layout) addAbsentSubmodule(dir string) {
	for _, parent := range slices.Backward(l.trees) { // the innermost first
		name, below := pathname.Below(pathname.Child(parent.GitDir, "modules"), dir)
		submodule := gitcontrol.WorkTree{Top: filepath.Join(parent.Top, name), GitDir: dir, Common: dir}
		isLinked := filepath.Base(filepath.Dir(dir)) == "worktrees"
		if below && !isLinked && !l.hasGitDir(dir) && submodule.IsRepository() {
			l.trees = append(l.trees, submodule)
		}
	}
}

// setForGit is set for a right that the scope alone would not give. It holds even if the path does not exist yet.
func (l *Layout) setForGit(resolved string, right scope.Right) {
	l.added.Git[resolved] = right
	_ = l.set(resolved, right)
}

// showLinkedWorktree brings in the repository of a linked work tree. The repository must
// name the work tree in turn, which nothing inside the scope can forge.
func (l *Layout) showLinkedWorktree(tree gitcontrol.WorkTree) {
	isLinked := filepath.Dir(tree.GitDir) == pathname.Child(tree.Common, "worktrees")
	if !isLinked || !l.scope.RightsAt(tree.GitDir).Unmentioned() || gitcontrol.LinkedFrom(tree.GitDir) != pathname.Child(tree.Top, ".git") {
		return
	}
	right := l.RightAt(tree.Top)
	l.setForGit(tree.Common, max(right, l.RightAt(tree.Common)))
	l.setForGit(tree.GitDir, right)
	// What belongs to the other work trees stays as it is.
	for _, name := range []string{"HEAD", "index", "config.worktree", "modules", "worktrees"} {
		l.setForGit(pathname.Child(tree.Common, name), scope.ReadOnly)
	}
	l.setForGit(pathname.Child(tree.GitDir, "gitdir"), scope.ReadOnly)
}

// showSubmodule brings in the git directory of a submodule, which must name the work tree in turn.
func (l *Layout) showSubmodule(tree gitcontrol.WorkTree) {
	if tree.GitDir != tree.Common || !l.scope.RightsAt(tree.GitDir).Unmentioned() {
		return
	}
	if named := tree.Setting("core.worktree"); named != "" && realpath.Follow(pathname.From(tree.GitDir, named)) == tree.Top {
		l.setForGit(tree.GitDir, l.RightAt(tree.Top))
		l.setForGit(pathname.Child(tree.GitDir, "modules"), scope.ReadOnly)
	}
}

// keepWorktrees protects the records of the linked work trees that a command cannot
// work in. Git takes those that are out of sight for deleted, and would prune them.
func (l *Layout) keepWorktrees(gitDir string) {
	for _, record := range (realpath.Disk{}).List(pathname.Child(gitDir, "worktrees")) {
		link := gitcontrol.LinkedFrom(record)
		if link == "" || (realpath.Disk{}).Kind(link) == realpath.Absent || l.RightAt(filepath.Dir(link)) == scope.ReadWrite {
			continue
		}
		// The folder stays writable, since git gc takes a lock in it.
		for _, name := range []string{"HEAD", "index", "gitdir"} {
			if path := pathname.Child(record, name); l.RightAt(path) == scope.ReadWrite {
				l.setForGit(path, scope.ReadOnly)
			}
		}
	}
}

// ProtectControls makes the control files that exist read-only. It is for a program
// that writes straight to the disk, so that nobody judges its changes.
func (l *Layout) ProtectControls() {
	for _, path := range l.scope.Discovery().GitControls().Fixed() {
		l.protect(path)
	}
	for _, path := range l.scope.AgentControls() {
		l.Guarded = append(l.Guarded, path)
		if realpath.Follow(path) == path {
			l.protect(path)
		}
	}
}

func (l *Layout) protect(resolved string) {
	for _, dir := range l.scope.Writable() {
		if pathname.Within(dir, resolved) && l.RightAt(dir) == scope.ReadWrite {
			_ = l.set(dir, scope.ReadOnly)
		}
	}
	if l.RightAt(resolved) == scope.ReadWrite {
		_ = l.set(resolved, scope.ReadOnly) // no mount can guard a name that does not exist
	}
}
