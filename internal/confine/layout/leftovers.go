package layout

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitquery"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// maxBlobBytes bounds a denied file whose object is looked for. Keys and env files are far smaller.
const maxBlobBytes = 1 << 20

// blob has the names of the objects that git might make of a denied file.
type blob struct {
	objects []string // none if the file is empty or cannot be read
	stamp   stamp
	settled bool
}

// objectSearch is git's last answer to whether the history holds an object.
type objectSearch struct {
	refs    string // the digest of the refs at that time
	reached bool
	lacking []string // commits whose history does not hold the object
}

// findLeftovers lists the copies of denied files that only lie about in a repository. After `git add -A` and
// `git reset`, or a dropped stash, no ref reaches such an object, but `git cat-file --batch-all-objects` still prints it.
// An object that an index or the history holds must stay, as when .env is a copy of an older .env.example.
//
// A command can learn a hidden object's name and stage or commit it under a harmless path, and git can move the object into
// a pack. So each hidden object is remembered, and if one can no longer be hidden, its denied file is returned: that file is
// in the repository's history until git has pruned the object.
func (s *Survey) findLeftovers(ctx context.Context, l *Layout, tree gitcontrol.WorkTree) (inHistory []string) {
	cache := gitquery.Cache(s.scope.HistoryCache())
	before := cache.LoadHidden(tree.Common)
	maps.Copy(before, s.hidden[tree.Common]) // a host may have no cache
	candidates, after := s.deniedObjects(l, tree), gitquery.Hidden{}
	maps.Copy(candidates, before)
	for object, denied := range candidates {
		file := filepath.Join(tree.Common, "objects", object[:2], object[2:])
		_, err := os.Lstat(file)
		if realpath.IsAbsent(err) && (before[object] == "" || s.git.Lacks(ctx, tree, object)) {
			continue
		}
		staged := l.stagedAs(tree.Common, object)
		switch {
		case slices.ContainsFunc(staged, l.isReadable), l.hasReadableTwin(denied, object): // the content is no secret
		case err == nil && len(staged) == 0 && !s.isInHistory(ctx, tree, object):
			l.leftovers, after[object] = append(l.leftovers, file), denied
		case before[object] != "":
			inHistory, after[object] = append(inHistory, denied), denied
		}
	}
	if s.hidden[tree.Common] = after; !maps.Equal(before, after) {
		cache.SaveHidden(tree.Common, after)
	}
	return inHistory
}

// IsLeftover reports whether a real path is one of git's objects that is hidden because it is a copy of a denied file.
func (l *Layout) IsLeftover(actual string) bool {
	return l != nil && slices.Contains(l.leftovers, actual)
}

// deniedObjects returns the objects that git might have made of the denied files in a work tree.
func (s *Survey) deniedObjects(l *Layout, tree gitcontrol.WorkTree) gitquery.Hidden {
	objects := gitquery.Hidden{}
	add := func(file, denied string) {
		for _, object := range s.blobOf(file).objects {
			objects[object] = max(objects[object], denied) // always the same one of several equal files
		}
	}
	outermost := tree.Top // a local clone inside a project starts with all of the project's objects
	for _, other := range l.trees {
		if pathname.Within(outermost, other.Top) {
			outermost = other.Top
		}
	}
	for path, place := range l.Places {
		if place.Right == scope.NoRight && place.Mode.IsRegular() && pathname.Within(path, outermost) {
			add(path, path)
		}
	}
	// A linked work tree shares its objects with the main one, which is seldom granted. Most denied files lie in the top folder.
	if tree.GitDir != tree.Common && filepath.Base(tree.Common) == ".git" {
		for _, file := range (realpath.Disk{}).List(filepath.Dir(tree.Common)) {
			if here := pathname.Child(tree.Top, filepath.Base(file)); s.scope.Hidden(here) {
				add(file, here)
			}
		}
	}
	return objects
}

// stagedAs returns the files under which the indexes of a repository's work trees hold an object.
func (l *Layout) stagedAs(common, object string) (files []CommittedFile) {
	for _, gitDir := range gitDirsOf(common) {
		if index := l.indexes[pathname.Child(gitDir, "index")]; index != nil {
			for _, name := range index.NamesOf(object) {
				files = append(files, plainFile(filepath.Join(index.Tree, name), object))
			}
		}
	}
	return files
}

func plainFile(path, object string) CommittedFile {
	return CommittedFile{File: gitquery.File{Version: gitquery.Version{Mode: "100644", Object: object}}, Path: path}
}

// isReadable reports whether a command can read that very version of a file in the work tree.
func (l *Layout) isReadable(file CommittedFile) bool {
	return l.RightAt(file.Path) != scope.NoRight && !l.scope.Hidden(file.Path) && file.isOn(realpath.Disk{})
}

// hasReadableTwin reports whether a readable file beside a denied one has an object's content, as an untracked .env.example may.
func (l *Layout) hasReadableTwin(denied, object string) bool {
	original, err := os.Lstat(denied)
	return err == nil && slices.ContainsFunc(realpath.Disk{}.List(filepath.Dir(denied)), func(path string) bool {
		info, err := os.Lstat(path)
		return err == nil && info.Size() == original.Size() && l.isReadable(plainFile(path, object))
	})
}

// isInHistory has git read only the commits that are new since its last answer. Without an answer, it reports false.
func (s *Survey) isInHistory(ctx context.Context, tree gitcontrol.WorkTree, object string) bool {
	s.refFiles[tree.Common] = readRefFiles(tree.Common, s.refFiles[tree.Common])
	refs, key := s.refFiles[tree.Common].digest(), pathname.Child(tree.Common, object)
	search := s.searches[key]
	if search.reached || search.refs == refs {
		return search.reached
	}
	var err error
	if search.reached, err = s.git.Reaches(ctx, tree, object, search.lacking); ctx.Err() == nil {
		search.refs = refs
	}
	if known := s.histories[tree.Common]; err == nil && known != nil && known.refs == refs {
		search.lacking = known.Tips
	}
	s.searches[key] = search
	return search.reached
}

// blobOf reads a file again only if it has changed. It relies on no setting of the repository, since a command can change those.
func (s *Survey) blobOf(path string) *blob {
	now := time.Now()
	current, _ := stampOf(path)
	if known := s.blobs[path]; known != nil && known.settled && known.stamp == current {
		return known
	}
	found := &blob{stamp: current, settled: realpath.IsSettled(time.Unix(0, current.changed), now)}
	if content, err := (realpath.Disk{}).Read(path, maxBlobBytes); err == nil && len(content) > 0 {
		// With core.autocrlf, git stores LF where the work tree has CRLF.
		for _, stored := range slices.CompactFunc([][]byte{content, bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))}, bytes.Equal) {
			found.objects = append(found.objects, gitquery.ObjectID(false, "blob", stored), gitquery.ObjectID(true, "blob", stored))
		}
	}
	s.blobs[path] = found
	return found
}
