package layout

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitquery"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// history is what a Survey remembers of one repository's history.
type history struct {
	gitquery.History
	refs   string              // the state of the refs when it was searched
	err    error               // why the search failed
	denied map[string][]string // by the top of each work tree that was compared with it
}

// withholdHistories puts a repository out of sight if its objects may hold a denied file, unless the user accepted that.
func (s *Survey) withholdHistories(ctx context.Context, l *Layout) {
	var withheld []string
	for _, tree := range l.trees {
		if l.RightAt(tree.GitDir) == scope.NoRight {
			continue
		}
		index := s.readIndex(ctx, tree)
		l.indexes[index.Path] = index
		if len(index.Unseen) > 0 {
			l.Indexes = append(l.Indexes, index)
		}
		for _, path := range slices.Concat(s.deniedInHistory(ctx, tree, index), s.stagedElsewhere(ctx, l, tree)) {
			l.InHistory = append(l.InHistory, path)
			if !s.scope.HistoryAccepted(path) {
				l.Unaccepted, withheld = append(l.Unaccepted, path), append(withheld, tree.Common, tree.GitDir)
			}
		}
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
				found.denied[tree.Top] = s.deniedAmong(tree, slices.Concat(found.Paths, found.InTrees))
			}
			denied = found.denied[tree.Top]
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(denied, index.denied))))
}

// search asks git again only if a ref or a reflog has changed.
func (s *Survey) search(ctx context.Context, tree gitcontrol.WorkTree) *history {
	cache := gitquery.Cache(s.scope.HistoryCache())
	known := s.histories[tree.Common]
	refs := stateOfRefs(tree.Common)
	if known == nil || known.err != nil { // after a failure here, `corral trust` may have finished the search
		saved := &history{denied: map[string][]string{}}
		if saved.History, saved.refs = cache.Load(tree.Common); known == nil || saved.refs == refs {
			known, s.histories[tree.Common] = saved, saved
		}
	}
	if refs != "" && refs == known.refs {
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

// stateOfRefs returns a digest that changes whenever a ref or a reflog does. It returns "" if
// one has changed so recently that the next change might leave the same time.
func stateOfRefs(common string) string {
	digest, now, settled := sha256.New(), time.Now(), true
	for _, gitDir := range gitDirsOf(common) {
		for _, name := range []string{"HEAD", "packed-refs", "shallow", "refs", "logs", "reftable"} {
			// What is missing or unreadable gets the zero stamp.
			_ = filepath.WalkDir(pathname.Child(gitDir, name), func(path string, _ fs.DirEntry, _ error) error {
				current, _ := stampOf(path)
				settled = settled && realpath.IsSettled(time.Unix(0, current.changed), now)
				fmt.Fprintln(digest, path, current)
				return nil
			})
		}
	}
	if !settled {
		return ""
	}
	return hex.EncodeToString(digest.Sum(nil))
}
