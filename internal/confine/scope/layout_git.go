package scope

import (
	"path/filepath"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/corral/corral/internal/text/textfile"
)

// protectRepositories covers those that were found, and those around the project and the writable folders.
func (l *Layout) protectRepositories(found []string) {
	s := l.scope
	dirs := slices.Clone(found)
	for _, f := range append([]folder{s.project}, s.writable...) {
		dirs = slices.AppendSeq(dirs, upwards(f.real))
	}
	for _, dir := range found {
		gitDir := filepath.Join(dir, ".git")
		if linked := pointedTo(gitDir, "gitdir:"); linked != "" {
			gitDir = linked
			if common := l.showWorktree(dir, gitDir); common != "" {
				dirs = append(dirs, common, filepath.Dir(common))
			}
			l.showSubmodule(dir, gitDir)
		}
		l.keepWorktrees(gitDir)
		l.GitDirs[dir] = gitDir
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		for _, control := range s.gitControls(dir) {
			l.protect(control)
		}
	}
}

// showWorktree brings in the repository of a linked work tree, and returns it. The
// repository must name the work tree in turn, which nothing inside the scope can forge.
func (l *Layout) showWorktree(dir, gitDir string) (common string) {
	common = pointedTo(filepath.Join(gitDir, "commondir"), "")
	if filepath.Dir(gitDir) != filepath.Join(common, "worktrees") ||
		pointedTo(filepath.Join(gitDir, "gitdir"), "") != filepath.Join(dir, ".git") || !l.scope.mayShow(gitDir) {
		return ""
	}
	right := l.RightAt(dir)
	_ = l.set(common, max(right, l.RightAt(common)))
	_ = l.set(gitDir, right)
	// What belongs to the other work trees stays as it is.
	for _, name := range []string{"HEAD", "index", "config.worktree", "modules", "worktrees"} {
		_ = l.set(filepath.Join(common, name), ReadOnly)
	}
	_ = l.set(filepath.Join(gitDir, "gitdir"), ReadOnly)
	return common
}

// showSubmodule brings in the git folder of a submodule, which must name the work tree in turn.
func (l *Layout) showSubmodule(dir, gitDir string) {
	if named := gitSetting(gitDir, "core", "worktree"); named != "" && followFrom(gitDir, named) == dir && l.scope.mayShow(gitDir) {
		_ = l.set(gitDir, l.RightAt(dir))
		_ = l.set(filepath.Join(gitDir, "modules"), ReadOnly)
	}
}

// mayShow reports whether the scope is silent on a git folder: it neither grants nor hides it.
func (s *Scope) mayShow(gitDir string) bool {
	return s.zone(gitDir, fold(gitDir)) == outside && !s.Hidden(gitDir)
}

// keepWorktrees protects the records of the linked work trees that a command cannot
// work in. Git takes those that are out of sight for deleted, and would prune them.
func (l *Layout) keepWorktrees(gitDir string) {
	records, _ := readFolder(filepath.Join(gitDir, "worktrees"))
	for _, entry := range records {
		record := filepath.Join(gitDir, "worktrees", entry.Name())
		if link := pointedTo(filepath.Join(record, "gitdir"), ""); link != "" && l.RightAt(filepath.Dir(link)) != ReadWrite {
			// The folder stays writable, since git gc takes a lock in it.
			for _, name := range []string{"HEAD", "index", "gitdir"} {
				if path := filepath.Join(record, name); l.RightAt(path) == ReadWrite {
					_ = l.set(path, ReadOnly)
				}
			}
		}
	}
}

// gitSetting returns a value from the config file of a git folder, or "".
func gitSetting(gitDir, section, key string) string {
	text, _ := textfile.Read(filepath.Join(gitDir, "config"), maxGitFileBytes)
	config := gitconfig.New()
	_ = gitconfig.NewDecoder(strings.NewReader(text)).Decode(config) // what came before a bad line still counts
	return config.Section(section).Option(key)
}
