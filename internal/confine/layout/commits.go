package layout

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitquery"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// Commits is what a command's new commits hold in one repository, besides what its work tree shows.
type Commits struct {
	GitDir string
	Files  []CommittedFile
	Err    error // why the commits could not be read
}

// CommittedFile is a version of an agent file, or of a file in askPaths, that only a commit or the index holds.
type CommittedFile struct {
	gitquery.File
	Path  string // where a checkout would put it
	Class scope.Class
}

// NewCommits looks into the commits that a command's changes add to local refs, and into what they stage, since the user's
// next commit, push or checkout carries them.
// It leaves out each version that the work tree has before the changes, which is the user's, or after them, which is judged as a file.
func (l *Layout) NewCommits(ctx context.Context, all []realpath.Change, future func() realpath.Disk) (found []Commits) {
	if l == nil {
		return nil
	}
	for _, common := range l.changedRepositories(all, future) {
		tops := l.topsOf(common)
		tree := gitcontrol.WorkTree{Top: tops[0], GitDir: common, Common: common}
		added, err := l.survey.git.NewFiles(ctx, tree, future(), newObjects(common, all), func(file gitquery.File) bool {
			places := l.guardedPlaces(tops, file)
			return len(places) > 0 && !slices.ContainsFunc(places, func(place CommittedFile) bool {
				return place.isOn(realpath.Disk{}) || place.isOn(future())
			})
		})
		if err == nil && len(added.Commits) > 0 {
			l.survey.expectHistory(common, added, all, future())
		}
		commits := Commits{GitDir: common, Err: err}
		for _, file := range added.Files {
			commits.Files = append(commits.Files, l.guardedPlaces(tops, file)[0])
		}
		found = append(found, commits)
	}
	return found
}

// changedRepositories returns the common git directories in which the changes may move a ref or stage a file.
// A bare repository with no work tree is left out, since nobody checks it out or pushes from it.
func (l *Layout) changedRepositories(all []realpath.Change, future func() realpath.Disk) []string {
	commons, visited := map[string]bool{}, map[string]bool{}
	for _, change := range all {
		for dir := range pathname.Parents(change.Path) {
			if visited[dir] {
				break
			}
			visited[dir] = true
			isKnown := slices.ContainsFunc(l.trees, func(tree gitcontrol.WorkTree) bool { return tree.Common == dir })
			if (isKnown || gitcontrol.InDotGit(dir)) && future().Kind(pathname.Child(dir, "objects")) != realpath.Absent &&
				(gitcontrol.WorkTree{GitDir: dir}).IsRepositoryOn(future()) {
				commons[dir] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(commons))
}

// topsOf returns the folders in which a repository is checked out. There is at least one.
func (l *Layout) topsOf(common string) (tops []string) {
	for _, tree := range l.trees {
		if tree.Common == common {
			tops = append(tops, tree.Top)
		}
	}
	// A new repository is not among the trees yet. By default, a submodule is checked out where its name says.
	usual := strings.NewReplacer("/.git/modules/", "/", "/.git/", "/").Replace(common + "/")
	if len(tops) == 0 || filepath.Base(common) == ".git" {
		tops = append(tops, filepath.Clean(usual))
	}
	return tops
}

// newObjects returns the folder of a command's layer that holds the objects which it adds to a repository, or "".
func newObjects(common string, all []realpath.Change) string {
	objects := pathname.Child(common, "objects")
	for _, change := range all {
		if change.Is == realpath.File && pathname.Within(change.Path, objects) {
			if dir, found := strings.CutSuffix(change.Content, change.Path[len(objects):]); found {
				return realpath.Follow(dir)
			}
		}
	}
	return ""
}

// guardedPlaces returns the file in each work tree where a change to it would ask.
func (l *Layout) guardedPlaces(tops []string, file gitquery.File) (places []CommittedFile) {
	kind := realpath.File
	if file.Mode == gitquery.ModeSymlink || file.Mode == gitquery.ModeSubmodule { // either decides what lies below its path
		kind = realpath.Link
	}
	for _, top := range tops {
		path := filepath.Join(top, file.Name)
		if class := l.scope.ClassByName(realpath.Change{Path: path, Is: kind}); class != scope.Ordinary {
			places = append(places, CommittedFile{file, path, class})
		}
	}
	return places
}

// isOn reports whether a disk has this version at the file's path.
func (f CommittedFile) isOn(disk realpath.Disk) bool {
	// Through a symlink, the path would lead to a file that nobody judged under this name.
	if dir, _ := disk.Trace(filepath.Dir(f.Path)); dir != filepath.Dir(f.Path) {
		return false
	}
	if target, isLink := disk.ReadLink(f.Path); isLink {
		return f.Is(gitquery.ModeSymlink, []byte(target))
	}
	source := f.Path
	if change, changed := disk.Change(f.Path); changed {
		source = change.Content
	}
	info, errInfo := os.Lstat(source)
	content, err := disk.Read(f.Path, maxComparedBytes)
	if err != nil || errInfo != nil || disk.Kind(f.Path) != realpath.File {
		return false
	}
	// With core.fileMode off, git stores a file as not executable whatever the disk says.
	return f.Is("100644", content) || (info.Mode()&0o100 != 0 && f.Is("100755", content))
}
