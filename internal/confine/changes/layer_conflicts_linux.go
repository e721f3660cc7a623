package changes

import (
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/text/pathname"
)

// wasTakenAway reports whether someone else deleted or renamed a path, or put another folder there, while the command ran.
// The path's own change time cannot tell that.
func (r *layerReader) wasTakenAway(c Change) bool {
	if r.layer.Start == nil {
		return false
	}
	if c.Before.Kind == Folder {
		inode, _, known := r.layer.Start.Listing(c.Path)
		return known && inode != inodeOf(c.found)
	}
	_, existed := slices.BinarySearch(r.namesAtStart(filepath.Dir(c.Path)), filepath.Base(c.Path))
	return existed && c.Before.Kind == Absent
}

// wasMovedIn reports whether a path lies in a folder that has appeared since the command began.
// The files in a folder that was moved there keep their old change times.
func (r *layerReader) wasMovedIn(path string) bool {
	if r.layer.Start == nil {
		return false
	}
	for folder := range pathname.Parents(path) {
		if _, _, known := r.layer.Start.Listing(folder); known { // no effect: the folder above lists a folder that is in the snapshot
			return false
		}
		if _, names, known := r.layer.Start.Listing(filepath.Dir(folder)); known {
			_, existed := slices.BinarySearch(names, filepath.Base(folder))
			return !existed
		}
	}
	return false
}

func (r *layerReader) namesAtStart(folder string) (names []string) {
	if r.layer.Start != nil {
		_, names, _ = r.layer.Start.Listing(folder)
	}
	return names
}

// findConflicts notes the paths of the current layer that someone else has changed too.
// It drops the changes to such paths that lose nothing by not landing.
func (r *layerReader) findConflicts(first int) {
	r.list = append(r.list[:first], slices.DeleteFunc(r.list[first:], func(c Change) bool {
		if c.Discards() && r.hasNewLog(c.Path) {
			r.conflicts = append(r.conflicts, c.Path)
		}
		if c.found == nil || c.Appended || (!changedAt(c.found).After(r.Began) && !r.wasMovedIn(c.Path)) {
			return false
		}
		switch atStart := r.indexAtStart(c); {
		case c.Idle():
			return c.Before.Kind != Folder
		case c.refreshesIndex() || atStart.sameStaged(c.After):
			return true // the command staged nothing that the user's index lacks
		case atStart.sameStaged(c.Before):
			// The user's git has only refreshed the index.
		case !r.Unseen(c.Path):
			r.conflicts = append(r.conflicts, c.Path)
		}
		return false
	})...)
}

// hasNewLog reports whether a path is a database to whose log someone else has written since the command began.
func (r *layerReader) hasNewLog(path string) bool {
	return slices.ContainsFunc(databaseLogs, func(suffix string) bool {
		info, _ := r.disk.stat(path + suffix)
		return info != nil && info.Size() > 0 && changedAt(info).After(r.Began)
	})
}

// indexAtStart returns what git's index staged when the command began. For any other path, it returns an empty State.
func (r *layerReader) indexAtStart(c Change) State {
	if c.Before.Staged == "" || r.layer.Start == nil {
		return State{}
	}
	return State{Staged: stagedIn(c.Path, func(path string) []byte {
		if path == c.Path {
			return r.layer.Start.IndexAt(path)
		}
		return readGitFile(path) // a shared index never changes
	})}
}
