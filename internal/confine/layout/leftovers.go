package layout

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/gitquery"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// maxBlobBytes bounds a denied file whose object is looked for. Keys and env files are far smaller.
const maxBlobBytes = 1 << 20

// blob is the object that git would make of a denied file.
type blob struct {
	object  string // "" if the file is empty or cannot be read
	stamp   stamp
	settled bool
	// searched is the digest of the refs when git last looked for the object in the history, and reached is its answer.
	searched string
	reached  bool
	answered bool     // false if git failed
	lacking  []string // commits whose history does not hold the object
}

// findLeftovers lists the copies of denied files that only lie about in a repository. After `git add -A` and
// `git reset`, or a dropped stash, no ref reaches such an object, but `git cat-file --batch-all-objects` still prints it.
// An object that an index or the history holds must stay, as when .env is a copy of .env.example.
func (s *Survey) findLeftovers(ctx context.Context, l *Layout, tree gitcontrol.WorkTree) {
	own := l.indexes[pathname.Child(tree.GitDir, "index")]
	if own == nil { // the repository is out of sight
		return
	}
	for path, place := range l.Places {
		if place.Right != scope.NoRight || !place.Mode.IsRegular() || !pathname.Within(path, tree.Top) {
			continue
		}
		found := s.blobOf(path, own.SHA256)
		if found.object == "" {
			continue
		}
		file := filepath.Join(tree.Common, "objects", found.object[:2], found.object[2:])
		if _, err := os.Lstat(file); err == nil && !l.isStaged(tree.Common, found.object) && !s.isInHistory(ctx, tree, found) {
			l.leftovers = append(l.leftovers, file)
			if found.answered { // or else the trees and commits might be the history itself
				l.leftovers = append(l.leftovers, s.leadingTo(tree.Common, found.object)...)
			}
		}
	}
}

// leadingTo returns the files of the loose trees, commits and tags that lead to an unreachable object, as those of a dropped
// stash do. A command that could read them could stage the object under a harmless name, and the next command would see it.
func (s *Survey) leadingTo(common, object string) (files []string) {
	others := map[string]gitfile.Links{}
	for _, dir := range (realpath.Disk{}).List(pathname.Child(common, "objects")) {
		for _, file := range (realpath.Disk{}).List(dir) {
			others[file] = s.linksOf(file)
		}
	}
	for wanted := []string{object}; len(wanted) > 0; wanted = wanted[1:] {
		for file, links := range others {
			if links.Name(wanted[0]) {
				files, wanted = append(files, file), append(wanted, filepath.Base(filepath.Dir(file))+filepath.Base(file))
				delete(others, file)
			}
		}
	}
	return files
}

// linksOf reads each object once, since an object never changes.
func (s *Survey) linksOf(file string) gitfile.Links {
	if _, known := s.links[file]; !known {
		if opened, err := realpath.OpenRegular(file); err == nil {
			defer opened.Close()
			s.links[file] = gitfile.ReadLinks(opened)
		}
	}
	return s.links[file]
}

// IsLeftover reports whether a real path is one of git's objects that is hidden because it is, or leads to, a copy of a denied file.
func (l *Layout) IsLeftover(actual string) bool {
	return l != nil && slices.Contains(l.leftovers, actual)
}

// isStaged reports whether the index of any of a repository's work trees holds an object.
func (l *Layout) isStaged(common, object string) bool {
	return slices.ContainsFunc(gitDirsOf(common), func(gitDir string) bool {
		index := l.indexes[pathname.Child(gitDir, "index")]
		return index != nil && index.Holds(object)
	})
}

// isInHistory has git read only the commits that are new since its last answer. Without an answer, it reports false.
func (s *Survey) isInHistory(ctx context.Context, tree gitcontrol.WorkTree, b *blob) bool {
	s.refFiles[tree.Common] = readRefFiles(tree.Common, s.refFiles[tree.Common])
	refs := s.refFiles[tree.Common].digest()
	if b.reached || b.searched == refs {
		return b.reached
	}
	var err error
	if b.reached, err = s.git.Reaches(ctx, tree, b.object, b.lacking); ctx.Err() == nil {
		b.searched, b.answered = refs, err == nil
	}
	if known := s.histories[tree.Common]; err == nil && known != nil && known.refs == refs {
		b.lacking = known.Tips
	}
	return b.reached
}

// blobOf reads a file again only if it has changed.
func (s *Survey) blobOf(path string, isSHA256 bool) *blob {
	now := time.Now()
	current, _ := stampOf(path)
	if known := s.blobs[path]; known != nil && known.settled && known.stamp == current {
		return known
	}
	found := &blob{stamp: current, settled: realpath.IsSettled(time.Unix(0, current.changed), now)}
	if content, err := (realpath.Disk{}).Read(path, maxBlobBytes); err == nil && len(content) > 0 {
		found.object = gitquery.ObjectID(isSHA256, "blob", content)
	}
	s.blobs[path] = found
	return found
}
