package scope

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// maxIndexBytes of a repository's index are read, which is some two million files.
const maxIndexBytes = 256 << 20

// Index is the index of a work tree that tracks something out of sight. It must not be changed.
type Index struct {
	gitfile.Index
	Path, Tree string
	Unseen     []gitfile.Entry

	denied []string // the topmost denied path of each entry that has one
	stamp  stamp
}

// addIndexes notes what each work tree tracks out of sight. Git's objects hold such a file too,
// so if it is denied the whole repository is put out of sight, unless the person accepted that.
func (l *Layout) addIndexes(trees []workTree) {
	s := l.scope
	known, withheld := map[string]*Index{}, []string{}
	for _, tree := range trees {
		if l.RightAt(tree.gitDir) == NoRight {
			continue
		}
		index := s.readIndex(tree)
		known[tree.top] = index
		if len(index.Unseen) > 0 {
			l.Indexes = append(l.Indexes, index)
		}
		l.TrackedDenied = append(l.TrackedDenied, index.denied...)
		for _, path := range index.denied {
			if s.historyAccepted == nil || !s.historyAccepted(path) {
				l.Unaccepted, withheld = append(l.Unaccepted, path), append(withheld, tree.common, tree.gitDir)
			}
		}
	}
	s.survey.indexes = known
	for _, tree := range trees {
		if slices.ContainsFunc(withheld, func(dir string) bool { return pathname.Within(tree.gitDir, dir) || dir == tree.common }) {
			// With no .git at all, a build that would stamp its version goes on without.
			l.withhold(tree.common)
			l.withhold(tree.gitDir)
			l.withhold(pathname.Child(tree.top, ".git"))
		}
	}
}

// withhold puts a path out of sight, with all that is below it.
func (l *Layout) withhold(resolved string) {
	maps.DeleteFunc(l.Places, func(path string, _ Place) bool { return pathname.Within(path, resolved) })
	maps.DeleteFunc(l.gitRights, func(path string, _ Right) bool { return pathname.Within(path, resolved) })
	if l.gitRights[resolved] = NoRight; l.RightAt(resolved) != NoRight {
		_ = l.set(resolved, NoRight)
	}
}

// readIndex reads an index again only if it has changed. Git replaces the file, so its stamp tells. It needs the survey's mutex.
func (s *Scope) readIndex(tree workTree) *Index {
	index := &Index{Path: pathname.Child(tree.gitDir, "index"), Tree: tree.top}
	index.stamp, _ = stampOf(index.Path)
	if known := s.survey.indexes[tree.top]; known != nil && known.stamp == index.stamp {
		return known
	}
	index.SHA256 = gitSetting(tree.common, "extensions.objectformat") == "sha256"
	index.Data, _ = realpath.Disk{}.Read(index.Path, maxIndexBytes)
	index.Unseen = s.unseenEntries(tree.top, index.Index)
	entries := index.Unseen
	for _, path := range (realpath.Disk{}).List(tree.gitDir) {
		if strings.HasPrefix(filepath.Base(path), "sharedindex.") { // a split index keeps most entries there
			shared, _ := realpath.Disk{}.Read(path, maxIndexBytes)
			entries = slices.Concat(entries, s.unseenEntries(tree.top, gitfile.Index{Data: shared, SHA256: index.SHA256}))
		}
	}
	for _, entry := range entries {
		if top := s.topDenied(pathname.Child(tree.top, entry.Name)); top != "" {
			index.denied = append(index.denied, top)
		}
	}
	slices.Sort(index.denied)
	index.denied = slices.Compact(index.denied)
	if len(index.Unseen) == 0 {
		index.Data = nil
	}
	return index
}

func (s *Scope) unseenEntries(tree string, index gitfile.Index) (unseen []gitfile.Entry) {
	for entry := range index.Entries() {
		path := pathname.Child(tree, entry.Name)
		if s.Hidden(path) || pathname.Within(pathname.Fold(path), s.knowledge.folded) {
			unseen = append(unseen, entry)
		}
	}
	return unseen
}

// topDenied returns the highest denied folder around a denied path, or else the path. It is "" for any other.
func (s *Scope) topDenied(actual string) (top string) {
	for path := range pathname.Upwards(actual) {
		if !s.Hidden(path) {
			break
		}
		top = path
	}
	return top
}
