package changes

import (
	"cmp"
	"time"

	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/realpath"
)

// Layer pairs a real folder with the upper folder of the overlay that a command saw instead. The upper folder holds
// the command's writes.
type Layer struct {
	Dir, Upper string
	// Start tells what the real folder held when the command began. Without it, a file that
	// the user deletes during the command looks like one that the command created.
	Start Start
	// Layout is what the command could see and change. Its changes are judged by it, and by no later one.
	Layout *layout.Layout
}

// Start is a snapshot of real folders from the moment before a command began.
type Start interface {
	// Listing returns a folder's inode and the sorted names of its entries, if the folder is in the snapshot.
	Listing(dir string) (inode uint64, names []string, ok bool)
	// IndexAt returns the content of one of git's index files, or nil if it is not in the snapshot.
	IndexAt(path string) []byte
}

// Command is what a command left behind, once its overlays are unmounted.
type Command struct {
	Layers []Layer
	Began  time.Time
	// Unseen reports whether a real path was out of the command's sight.
	Unseen func(path string) bool
}

// ForScope returns a command's changes in the form in which package scope sorts them.
func ForScope(list []Change) []realpath.Change {
	kinds := map[Kind]realpath.Kind{Absent: realpath.Absent, File: realpath.File, Special: realpath.File, Folder: realpath.Folder, Link: realpath.Link}
	all := make([]realpath.Change, len(list))
	for i := range list {
		c := &list[i]
		all[i] = realpath.Change{Path: c.Path, Was: kinds[c.Before.Kind], Is: kinds[c.After.Kind], Content: cmp.Or(c.After.Target, c.Source)}
	}
	return all
}
