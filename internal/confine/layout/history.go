package layout

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitquery"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// history is what a Survey remembers of one repository's history.
type history struct {
	gitquery.History
	refs   string              // the digest of the refs when it was searched
	err    error               // why the search failed
	denied map[string][]string // by the top of each work tree that was compared with it
	// expected is the history after a landing that has been judged. It may be nil.
	expected *history
}

// withholdHistories puts a repository out of sight if its objects may hold a denied file, unless the user accepted that.
func (s *Survey) withholdHistories(ctx context.Context, l *Layout) {
	var withheld []string
	note := func(tree gitcontrol.WorkTree, denied []string) {
		for _, path := range denied {
			l.InHistory = append(l.InHistory, path)
			if !s.scope.HistoryAccepted(path) {
				l.Unaccepted, withheld = append(l.Unaccepted, path), append(withheld, tree.Common, tree.GitDir)
			}
		}
	}
	for _, tree := range l.trees {
		if l.RightAt(tree.GitDir) == scope.NoRight {
			continue
		}
		index := s.readIndex(ctx, tree)
		l.indexes[index.Path] = index
		if len(index.Unseen) > 0 {
			l.Indexes = append(l.Indexes, index)
		}
		note(tree, slices.Concat(s.deniedInHistory(ctx, tree, index), s.stagedElsewhere(ctx, l, tree)))
	}
	for _, tree := range l.trees { // once every index has been read
		if l.RightAt(tree.GitDir) != scope.NoRight {
			note(tree, s.findLeftovers(ctx, l, tree))
		}
	}
	for _, file := range l.leftovers {
		l.withhold(file)
	}
	s.indexes = l.indexes
	l.InHistory, l.Unaccepted = slices.Compact(slices.Sorted(slices.Values(l.InHistory))), slices.Compact(slices.Sorted(slices.Values(l.Unaccepted)))
	for _, tree := range l.trees {
		if slices.ContainsFunc(withheld, func(dir string) bool { return pathname.Within(tree.GitDir, dir) || dir == tree.Common }) {
			// With no .git at all, a build that would stamp its version goes on without.
			l.withhold(tree.Common)
			l.withhold(tree.GitDir)
			l.withhold(pathname.Child(tree.Top, ".git"))
		}
	}
}

// stagedElsewhere returns the denied paths that are staged in the repository's work trees which the survey has not found.
// A command can read their indexes too, and so the staged content.
func (s *Survey) stagedElsewhere(ctx context.Context, l *Layout, tree gitcontrol.WorkTree) (denied []string) {
	for _, gitDir := range gitDirsOf(tree.Common) {
		if l.hasGitDir(gitDir) || l.RightAt(gitDir) == scope.NoRight || l.indexes[pathname.Child(gitDir, "index")] != nil {
			continue
		}
		index := s.readIndex(ctx, gitcontrol.WorkTree{Top: tree.Top, GitDir: gitDir, Common: tree.Common})
		l.indexes[index.Path], denied = index, append(denied, index.denied...)
	}
	return denied
}

// gitDirsOf returns the git directories of all of a repository's work trees.
func gitDirsOf(common string) []string {
	return append(realpath.Disk{}.List(pathname.Child(common, "worktrees")), common)
}

// withhold puts a path out of sight, with all that is below it.
func (l *Layout) withhold(resolved string) {
	maps.DeleteFunc(l.Places, func(path string, _ Place) bool { return pathname.Within(path, resolved) })
	maps.DeleteFunc(l.added.Git, func(path string, _ scope.Right) bool { return pathname.Within(path, resolved) })
	if l.added.Git[resolved] = scope.NoRight; l.RightAt(resolved) != scope.NoRight {
		_ = l.set(resolved, scope.NoRight)
	}
}

// IsUnsearched reports whether an entry of [Layout.InHistory] stands for a whole repository that could not be searched.
func IsUnsearched(path string) bool { return filepath.Base(path) == ".git" }

// deniedInHistory returns the entries of [Layout.InHistory] for one work tree.
func (s *Survey) deniedInHistory(ctx context.Context, tree gitcontrol.WorkTree, index *Index) []string {
	if !tree.IsRepository() {
		return index.denied
	}
	unsearched := pathname.Child(tree.Top, ".git")
	denied := []string{unsearched}
	// Once the user has accepted whatever the history holds, no command waits for another search.
	if !index.incomplete && !s.scope.HistoryAccepted(unsearched) {
		if found := s.search(ctx, tree); found.err == nil {
			if _, compared := found.denied[tree.Top]; !compared {
				found.denied[tree.Top] = s.deniedAmong(tree.Top, slices.Concat(found.Paths, found.InTrees))
			}
			denied = found.denied[tree.Top]
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(denied, index.denied))))
}

// search asks git again only if a ref or a reflog has changed, and not in the way that expectHistory foresaw.
func (s *Survey) search(ctx context.Context, tree gitcontrol.WorkTree) *history {
	cache := gitquery.Cache(s.scope.HistoryCache())
	known := s.histories[tree.Common]
	s.refFiles[tree.Common] = readRefFiles(tree.Common, s.refFiles[tree.Common])
	refs := s.refFiles[tree.Common].digest()
	if known == nil || known.err != nil { // after a failure here, `corral trust` may have finished the search
		saved := &history{denied: map[string][]string{}}
		if saved.History, saved.refs = cache.Load(tree.Common); known == nil || saved.refs == refs {
			known, s.histories[tree.Common] = saved, saved
		}
	}
	if known.expected != nil && refs == known.expected.refs {
		known, s.histories[tree.Common] = known.expected, known.expected
	}
	if refs == known.refs {
		return known
	}
	found := &history{refs: refs, denied: map[string][]string{}}
	if found.History, found.err = s.git.History(ctx, tree, known.History); found.err == nil {
		cache.Save(tree.Common, found.History, refs)
	}
	if ctx.Err() == nil { // or else the search was only interrupted, and the next command tries again
		s.histories[tree.Common] = found
	}
	return found
}

// expectHistory works out what a repository's history will be once a command's changes have landed, from the new commits that
// git has just listed. That saves the next command a search, provided that every ref and reflog then is exactly as expected.
func (s *Survey) expectHistory(common string, added gitquery.Added, all []realpath.Change, future realpath.Disk) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	known, now := s.histories[common], readRefFiles(common, s.refFiles[common])
	if known == nil || known.err != nil || known.refs != now.digest() {
		return // git left out the commits that the refs reach now, and nobody has searched those
	}
	files, written, ok := now.after(common, all, future)
	if !ok {
		return
	}
	if extended, ok := known.Extended(added, written); ok {
		known.expected = &history{History: extended, refs: files.digest(), denied: map[string][]string{}}
		for top, denied := range known.denied {
			known.expected.denied[top] = slices.Concat(denied, s.deniedAmong(top, added.Paths))
		}
	}
}
