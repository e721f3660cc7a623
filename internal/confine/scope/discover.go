package scope

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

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
// anywhere, and the links with a denied name, whose targets are denied too. Nothing is ever forgotten.
type discovered struct {
	mutex        sync.Mutex
	folders      map[string]seenFolder
	lastDeep     time.Time
	repositories map[string]bool
	links        atomic.Pointer[pathname.Set] // by folded target; replaced whole, so that Check needs no lock
}

type seenFolder struct {
	modified time.Time // zero if it was too recent to rely on
	below    []string
}

// discover looks through the granted folders, the shallowest first.
func (s *Scope) discover() {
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
	if isSettled(info.ModTime(), time.Now()) {
		seen.modified = info.ModTime()
	}
	entries, _ := realpath.ReadFolder(dir)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case isRepositoryMark(name):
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

// isSettled reports whether a later change would be sure to get a later time from the file system's coarse clock.
func isSettled(changed, now time.Time) bool {
	tick := 20 * time.Millisecond
	if changed.UnixNano()%int64(time.Millisecond) == 0 {
		tick = 3 * time.Second
	}
	return now.Sub(changed) > tick
}

// isRepositoryMark reports whether a folder with such an entry may be a work tree or a git folder.
func isRepositoryMark(name string) bool { return name == "HEAD" || strings.EqualFold(name, ".git") }

// addRepository needs the mutex.
func (d *discovered) addRepository(dir string) {
	if d.repositories == nil {
		d.repositories = map[string]bool{}
	}
	d.repositories[dir] = true
}

// knownRepositories adds folders that may be repositories, and returns all that are known.
func (d *discovered) knownRepositories(added ...string) []string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, dir := range added {
		d.addRepository(dir)
	}
	return slices.Collect(maps.Keys(d.repositories))
}

// noteLink denies the target of a link whose name is denied by default. It needs the mutex.
func (s *Scope) noteLink(link string) {
	if !isDeniedByDefault(pathname.Fold(filepath.Base(link))) || !s.hiddenByDefault(pathname.Fold(link)) {
		return
	}
	target := realpath.Follow(link)
	holdsGrant := slices.ContainsFunc(s.readable, func(f folder) bool { return pathname.Within(f.real, target) })
	isExample := pathname.Fold(filepath.Base(target)) == ".env.example"
	if holdsGrant || isExample || pathname.Within(link, target) || s.Hidden(target) {
		return
	}
	links := pathname.Set{pathname.Fold(target): link}
	if known := s.discovered.links.Load(); known != nil {
		maps.Copy(links, *known)
	}
	s.discovered.links.Store(&links)
}

// deniedLinkTo returns a link with a denied name that leads to a folded path or to a folder above it, or "".
func (d *discovered) deniedLinkTo(folded string) string {
	links := d.links.Load()
	if links == nil {
		return ""
	}
	return (*links)[links.Covering(folded)]
}
