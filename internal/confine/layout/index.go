package layout

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Index is the index of a work tree, with what it tracks out of a command's sight. It must not be changed.
type Index struct {
	gitfile.Index // whole, even if the file on the disk is split
	Path, Tree    string
	Unseen        []gitfile.Entry

	stored     []byte   // the file as it is on the disk
	denied     []string // the topmost denied path of each entry that has one
	incomplete bool     // some entries could not be read
	stamp      stamp
	// withheld has each name that this index or an earlier one has tracked. Only the Survey uses it, under its mutex.
	withheld map[string]bool
}

// readIndex reads an index again only if it has changed. Git replaces the file, so its stamp tells.
func (s *Survey) readIndex(ctx context.Context, tree gitcontrol.WorkTree) *Index {
	index := &Index{Path: pathname.Child(tree.GitDir, "index"), Tree: tree.Top, withheld: map[string]bool{}}
	index.stamp, _ = stampOf(index.Path)
	if known := s.indexes[index.Path]; known != nil && known.Tree == tree.Top {
		if known.stamp == index.stamp && !known.incomplete {
			return known
		}
		index.withheld = known.withheld
	}
	index.Index = tree.ReadIndex(index.Path)
	index.stored = index.Data
	isShared := func(path string) bool { return strings.HasPrefix(filepath.Base(path), "sharedindex.") }
	if len(index.Data) > 0 && slices.ContainsFunc(realpath.Disk{}.List(tree.GitDir), isShared) {
		whole, err := s.git.WholeIndex(ctx, tree, index.Data)
		if index.incomplete = err != nil; err == nil {
			index.Data = whole
		}
	}
	var names []string
	for entry := range index.Entries() {
		withheld, judged := index.withheld[entry.Name]
		if !judged {
			withheld = s.scope.RightsAt(pathname.Child(tree.Top, entry.Name)).Withheld()
			index.withheld[entry.Name] = withheld
		}
		if withheld {
			index.Unseen, names = append(index.Unseen, entry), append(names, entry.Name)
		}
	}
	index.denied = s.deniedAmong(tree.Top, names)
	return index
}

// deniedAmong returns, for the names in a work tree that are denied, the highest denied folder around each, or else its own path.
func (s *Survey) deniedAmong(tree string, names []string) (denied []string) {
	for _, name := range names {
		top := ""
		for path := range pathname.Upwards(filepath.Join(tree, name)) {
			if !s.scope.Hidden(path) {
				break
			}
			top = path
		}
		if top != "" {
			denied = append(denied, top)
		}
	}
	slices.Sort(denied)
	return slices.Compact(denied)
}
