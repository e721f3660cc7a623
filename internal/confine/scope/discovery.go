package scope

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Every call looks at the shallowest folders. The others are looked at now and then, so that a large tree slows no call.
const (
	nearFolders          = 32
	maxDiscoveredFolders = 2000
	discoveryInterval    = 2 * time.Second
)

// Discovery is the part of a Scope that it learns from the disk. It holds what makes a file special
// from a distance: the repositories, whose hooks may lie anywhere, and the symlinks whose name is denied
// or in askPaths, which then holds for their targets too. Nothing is ever forgotten.
type Discovery struct {
	scope *Scope

	mutex        sync.Mutex
	folders      map[string]seenFolder
	lastDeep     time.Time
	repositories map[string]bool
	links        atomic.Pointer[pathname.Set]      // by folded target; replaced whole, so that Check needs no lock
	askedLinks   atomic.Pointer[map[string]string] // the target of each symlink that decides what askPaths covers; likewise
}

type seenFolder struct {
	modified time.Time // zero if it was too recent to rely on
	below    []string
}

// Discovery returns what the scope has learnt from the disk.
func (s *Scope) Discovery() *Discovery { return &s.discovery }

// Refresh looks through the granted folders, the shallowest first.
func (d *Discovery) Refresh() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	limit := nearFolders
	if time.Since(d.lastDeep) > discoveryInterval {
		limit = maxDiscoveredFolders
		defer func() { d.lastDeep = time.Now() }()
	}
	d.lookIn(d.scope.project.real) // even if it is not granted, its .env may lead into a folder that is
	queue := d.scope.Readable()
	for i := 0; i < min(len(queue), limit); i++ {
		below := d.lookIn(queue[i])
		queue = append(queue, below[:min(len(below), limit)]...)
	}
}

// lookIn notes what a folder holds, unless it has not changed, and returns the folders in it that are worth a look.
func (d *Discovery) lookIn(dir string) []string {
	info, err := os.Lstat(dir)
	if err != nil {
		return nil
	}
	if seen := d.folders[dir]; !seen.modified.IsZero() && seen.modified.Equal(info.ModTime()) {
		return seen.below
	}
	var seen seenFolder
	if realpath.IsSettled(info.ModTime(), time.Now()) {
		seen.modified = info.ModTime()
	}
	entries, _ := realpath.ReadFolder(dir)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case gitcontrol.IsRepositoryMark(name):
			d.repositories[dir] = true
		case entry.Type()&fs.ModeSymlink != 0:
			d.noteLink(pathname.Child(dir, name))
		case entry.IsDir() && name != "node_modules":
			seen.below = append(seen.below, pathname.Child(dir, name))
		}
	}
	d.folders[dir] = seen
	return seen.below
}

// NoteRepositories records possible repositories that Refresh may not have reached.
func (d *Discovery) NoteRepositories(dirs ...string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, dir := range dirs {
		d.repositories[dir] = true
	}
}

// NoteSymlink records a symlink that Refresh may not have reached.
func (d *Discovery) NoteSymlink(link string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.noteLink(link)
}

// Revision grows whenever a discovered symlink denies one more path. Rights that were worked out before are then out of date.
func (d *Discovery) Revision() int {
	if links := d.links.Load(); links != nil {
		return len(*links)
	}
	return 0
}

// GitControls returns the control files of every repository that could use one of the real folders.
func (d *Discovery) GitControls(dirs ...string) *gitcontrol.Controls {
	return gitcontrol.Find(realpath.Disk{}, d.scope.userHome, d.repositoriesFor(dirs))
}

// checkGit returns an error if a real path is one of git's files that no file tool may write.
func (d *Discovery) checkGit(actual string) error {
	return d.GitControls(filepath.Dir(actual)).CheckWrite(actual)
}

// repositoriesFor returns the folders that may hold a repository which uses one of the real paths:
// those that were discovered, and those above the project, the writable folders and the paths.
func (d *Discovery) repositoriesFor(paths []string) []string {
	dirs := map[string]bool{}
	for _, path := range slices.Concat([]string{d.scope.project.real}, reals(d.scope.writable), paths) {
		for dir := range pathname.Upwards(path) {
			if dirs[dir] {
				break
			}
			dirs[dir] = true
		}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	maps.Copy(dirs, d.repositories)
	return slices.Collect(maps.Keys(dirs))
}

// noteLink extends the rules for a symlink's name to its target. It needs the mutex.
func (d *Discovery) noteLink(link string) {
	if d.scope.ask.redirects(pathname.Fold(link)) {
		links := map[string]string{}
		if known := d.askedLinks.Load(); known != nil {
			maps.Copy(links, *known)
		}
		links[link] = pathname.Fold(realpath.Follow(link))
		d.askedLinks.Store(&links)
	}
	if !isDeniedByDefault(pathname.Fold(filepath.Base(link))) || !d.scope.hiddenByDefault(pathname.Fold(link)) {
		return
	}
	target := realpath.Follow(link)
	holdsGrant := slices.ContainsFunc(d.scope.readable, func(f folder) bool { return pathname.Within(f.real, target) })
	isExample := isEnvExample(pathname.Fold(filepath.Base(target)))
	if holdsGrant || isExample || pathname.Within(link, target) || d.scope.Hidden(target) {
		return
	}
	links := pathname.Set{pathname.Fold(target): link}
	if known := d.links.Load(); known != nil {
		maps.Copy(links, *known)
	}
	d.links.Store(&links)
}

// askedAliases returns the names that a real path has through the symlinks that matter to askPaths.
func (d *Discovery) askedAliases(actual string) (names []string) {
	links := d.askedLinks.Load()
	if links == nil {
		return nil
	}
	folded := pathname.Fold(actual)
	for link, target := range *links {
		if pathname.Within(folded, target) {
			names = append(names, filepath.Join(link, folded[len(target):]))
		}
	}
	return names
}

// deniedLinkTo returns a symlink with a denied name that leads to a folded path or to a folder above it, or "".
func (d *Discovery) deniedLinkTo(folded string) string {
	links := d.links.Load()
	if links == nil {
		return ""
	}
	return (*links)[links.Covering(folded)]
}
