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

// discovered holds what makes a file special from a distance: the repositories, whose hooks may lie
// anywhere, and the symlinks with a denied name, whose targets are denied too. Nothing is ever forgotten.
type discovered struct {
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

// Discover looks through the granted folders, the shallowest first.
func (s *Scope) Discover() {
	d := &s.discovered
	d.mutex.Lock()
	defer d.mutex.Unlock()
	limit := nearFolders
	if time.Since(d.lastDeep) > discoveryInterval {
		limit = maxDiscoveredFolders
		defer func() { d.lastDeep = time.Now() }()
	}
	s.lookIn(s.project.real) // even if it is not granted, its .env may lead into a folder that is
	queue := s.Readable()
	for i := 0; i < min(len(queue), limit); i++ {
		below := s.lookIn(queue[i])
		queue = append(queue, below[:min(len(below), limit)]...)
	}
}

// lookIn notes what a folder holds, unless it has not changed, and returns the folders in it that are worth a look.
func (s *Scope) lookIn(dir string) []string {
	d := &s.discovered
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
			d.addRepository(dir)
		case entry.Type()&fs.ModeSymlink != 0:
			s.noteLink(pathname.Child(dir, name))
		case entry.IsDir() && name != "node_modules":
			seen.below = append(seen.below, pathname.Child(dir, name))
		}
	}
	if d.folders == nil {
		d.folders = map[string]seenFolder{}
	}
	d.folders[dir] = seen
	return seen.below
}

// addRepository needs the mutex.
func (d *discovered) addRepository(dir string) {
	if d.repositories == nil {
		d.repositories = map[string]bool{}
	}
	d.repositories[dir] = true
}

// NoteRepositories tells the scope of folders that may be repositories, and that Discover may not have reached.
func (s *Scope) NoteRepositories(dirs ...string) {
	s.discovered.mutex.Lock()
	defer s.discovered.mutex.Unlock()
	for _, dir := range dirs {
		s.discovered.addRepository(dir)
	}
}

// NoteSymlink tells the scope of a symlink that Discover may not have reached.
func (s *Scope) NoteSymlink(link string) {
	s.discovered.mutex.Lock()
	defer s.discovered.mutex.Unlock()
	s.noteLink(link)
}

// Revision grows whenever a discovered symlink denies one more path. Rights that were worked out before are then out of date.
func (s *Scope) Revision() int {
	if links := s.discovered.links.Load(); links != nil {
		return len(*links)
	}
	return 0
}

// GitControls returns the control files of every repository that could use one of the real folders.
func (s *Scope) GitControls(dirs ...string) *gitcontrol.Controls {
	return gitcontrol.Find(realpath.Disk{}, s.userHome, s.repositoriesFor(dirs))
}

// checkGit returns an error if a real path is one of git's files that no file tool may write.
func (s *Scope) checkGit(actual string) error {
	return s.GitControls(filepath.Dir(actual)).CheckWrite(actual)
}

// repositoriesFor returns the folders that may hold a repository which uses one of the real paths:
// those that were discovered, and those above the project, the writable folders and the paths.
func (s *Scope) repositoriesFor(paths []string) []string {
	dirs := map[string]bool{}
	for _, path := range slices.Concat([]string{s.project.real}, reals(s.writable), paths) {
		for dir := range pathname.Upwards(path) {
			if dirs[dir] {
				break
			}
			dirs[dir] = true
		}
	}
	s.discovered.mutex.Lock()
	defer s.discovered.mutex.Unlock()
	maps.Copy(dirs, s.discovered.repositories)
	return slices.Collect(maps.Keys(dirs))
}

// noteLink extends the rules for a symlink's name to its target. It needs the mutex.
func (s *Scope) noteLink(link string) {
	if s.redirectsAskPaths(pathname.Fold(link)) {
		links := map[string]string{}
		if known := s.discovered.askedLinks.Load(); known != nil {
			maps.Copy(links, *known)
		}
		links[link] = pathname.Fold(realpath.Follow(link))
		s.discovered.askedLinks.Store(&links)
	}
	if !isDeniedByDefault(pathname.Fold(filepath.Base(link))) || !s.hiddenByDefault(pathname.Fold(link)) {
		return
	}
	target := realpath.Follow(link)
	holdsGrant := slices.ContainsFunc(s.readable, func(f folder) bool { return pathname.Within(f.real, target) })
	isExample := isEnvExample(pathname.Fold(filepath.Base(target)))
	if holdsGrant || isExample || pathname.Within(link, target) || s.Hidden(target) {
		return
	}
	links := pathname.Set{pathname.Fold(target): link}
	if known := s.discovered.links.Load(); known != nil {
		maps.Copy(links, *known)
	}
	s.discovered.links.Store(&links)
}

// askedAliases returns the names that a real path has through the symlinks that matter to askPaths.
func (d *discovered) askedAliases(actual string) (names []string) {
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
func (d *discovered) deniedLinkTo(folded string) string {
	links := d.links.Load()
	if links == nil {
		return ""
	}
	return (*links)[links.Covering(folded)]
}
