package layout

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/corral/corral/internal/confine/gitcontrol"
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
}

// hideLeftoverObjects hides the copies of denied files that only lie about in a repository. After `git add -A` and
// `git reset`, or a dropped stash, no ref reaches such an object, but `git cat-file --batch-all-objects` still prints it.
// An object that the index or the history holds must stay, as when .env is a copy of .env.example.
func (s *Survey) hideLeftoverObjects(ctx context.Context, l *Layout, tree gitcontrol.WorkTree, index *Index) {
	var leftovers []string
	for path, place := range l.Places {
		if place.Right != scope.NoRight || !place.Mode.IsRegular() || !pathname.Within(path, tree.Top) {
			continue
		}
		found := s.blobOf(path, index.SHA256)
		if found.object == "" {
			continue
		}
		file := filepath.Join(tree.Common, "objects", found.object[:2], found.object[2:])
		if _, err := os.Lstat(file); err != nil || index.Holds(found.object) {
			continue
		}
		s.refFiles[tree.Common] = readRefFiles(tree.Common, s.refFiles[tree.Common])
		if refs := s.refFiles[tree.Common].digest(); !found.reached && found.searched != refs {
			if found.reached, _ = s.git.Reaches(ctx, tree, found.object); ctx.Err() == nil { // without an answer, the object is hidden
				found.searched = refs
			}
			s.blobs[path] = found
		}
		if !found.reached {
			leftovers = append(leftovers, file)
		}
	}
	for _, file := range leftovers {
		l.withhold(file)
	}
}

// blobOf reads a file again only if it has changed.
func (s *Survey) blobOf(path string, isSHA256 bool) blob {
	now := time.Now()
	current, _ := stampOf(path)
	if known := s.blobs[path]; known.settled && known.stamp == current {
		return known
	}
	found := blob{stamp: current, settled: realpath.IsSettled(time.Unix(0, current.changed), now)}
	if content, err := (realpath.Disk{}).Read(path, maxBlobBytes); err == nil && len(content) > 0 {
		found.object = gitquery.ObjectID(isSHA256, "blob", content)
	}
	s.blobs[path] = found
	return found
}
