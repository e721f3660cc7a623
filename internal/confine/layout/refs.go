package layout

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// maxRefFileBytes bounds a reflog or a list of refs that is read. A larger one is known by its stamp.
const maxRefFileBytes = 16 << 20

// refFiles are the files that decide where a search of a repository's history starts, by path.
// While their content stays the same, so does the history.
type refFiles map[string]refFile

type refFile struct {
	hash    [sha256.Size]byte // of the content
	stamp   stamp
	settled bool // any later change is sure to change the stamp
}

// refPlaces returns the files and folders of a repository that have one of the given names in any of its git directories.
func refPlaces(common string, names ...string) (places []string) {
	for _, gitDir := range gitDirsOf(common) {
		for _, name := range names {
			places = append(places, pathname.Child(gitDir, name))
		}
	}
	return places
}

// readRefFiles reads again only the files that have changed since an earlier call.
func readRefFiles(common string, earlier refFiles) refFiles {
	files, now := make(refFiles, len(earlier)), time.Now()
	for _, place := range refPlaces(common, "HEAD", "packed-refs", "shallow", "refs", "logs", "reftable") {
		_ = filepath.WalkDir(place, func(path string, entry fs.DirEntry, err error) error {
			if realpath.IsAbsent(err) || err == nil && entry.IsDir() {
				return nil
			}
			current, _ := stampOf(path)
			if known := earlier[path]; known.settled && known.stamp == current {
				files[path] = known
				return nil
			}
			content, err := realpath.Disk{}.Read(path, maxRefFileBytes)
			if err != nil {
				content = fmt.Append(nil, current)
			}
			files[path] = refFile{sha256.Sum256(content), current, realpath.IsSettled(time.Unix(0, current.changed), now)}
			return nil
		})
	}
	return files
}

// digest changes whenever a ref or a reflog does.
func (r refFiles) digest() string {
	digest := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(r)) {
		fmt.Fprintf(digest, "%s\x00%x", path, r[path].hash)
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// after returns the files as they will be once a command's changes have landed, and the content of those that it wrote.
// It reports false if the changes remove a ref, since that can shorten the history or uncover a packed ref.
func (r refFiles) after(common string, all []realpath.Change, future realpath.Disk) (files refFiles, written [][]byte, ok bool) {
	files, places := maps.Clone(r), refPlaces(common, "HEAD", "refs", "logs")
	for _, change := range all {
		if change.Is == realpath.Folder || !slices.ContainsFunc(places, func(place string) bool { return pathname.Within(change.Path, place) }) {
			continue
		}
		content, err := future.Read(change.Path, maxRefFileBytes)
		if err != nil || change.Is != realpath.File {
			return nil, nil, false
		}
		files[change.Path], written = refFile{hash: sha256.Sum256(content)}, append(written, content)
	}
	return files, written, true
}
