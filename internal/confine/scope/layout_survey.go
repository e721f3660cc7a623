package scope

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// survey remembers what each folder held. Rights go by name alone, so a
// folder need not be read again until an entry is added, removed or renamed.
type survey struct {
	mutex    sync.Mutex
	tools    []folder
	links    *pathname.Set // the discovered links that the listings were made with
	listings map[string]*listing
	indexes  map[string]*Index // by work tree

	gitRights atomic.Pointer[map[string]Right] // of the latest Layout
}

func (v *survey) toolchains() []folder {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.tools
}

// gitRight returns the right that the latest Layout gave a real path for git's sake, if it gave one.
func (v *survey) gitRight(actual string) (Right, bool) {
	if rights := v.gitRights.Load(); rights != nil {
		for path := range pathname.Upwards(actual) {
			if right, ok := (*rights)[path]; ok {
				return right, true
			}
		}
	}
	return NoRight, false
}

// stamp changes whenever a folder's entries or a file's content do. No program can set the change time.
type stamp struct {
	device, inode     uint64
	modified, changed int64
}

type listing struct {
	stamp      stamp // zero if it cannot be relied on
	folders    []judged
	exceptions []judged // the other entries whose right is not the folder's
	repository bool     // it may be a work tree or a git folder
	virtualEnv bool
}

type judged struct {
	real  string
	right Right
}

// surveyor is one pass over the disk.
type surveyor struct {
	*Layout
	tools        []folder
	began        time.Time
	before, now  map[string]*listing
	repositories []string
}

// runSurvey returns a layout with its places, and the folders that may be repositories. It needs the survey's mutex.
func (s *Scope) runSurvey(ctx context.Context, tools []folder) (*Layout, []string, error) {
	v, links := &s.survey, s.discovered.links.Load()
	if v.listings == nil || !slices.Equal(v.tools, tools) || v.links != links {
		v.tools, v.links, v.listings, v.indexes = tools, links, nil, nil
	}
	l := &Layout{Places: map[string]Place{}, scope: s, gitRights: map[string]Right{}}
	pass := surveyor{Layout: l, tools: tools, began: time.Now(), before: v.listings, now: make(map[string]*listing, len(v.listings))}
	roots := reals(slices.Concat(s.readable, tools))
	slices.Sort(roots)
	for _, root := range roots {
		if filepath.Dir(root) == root {
			return nil, nil, errors.New("the sandbox cannot show the whole disk; grant the folders that are needed")
		}
		if pass.now[root] == nil {
			pass.visit(ctx, judged{root, pass.judge(root)}, l.RightAt(root))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	if s.discovered.links.Load() != links {
		return s.runSurvey(ctx, tools) // a link was found whose target is now denied
	}
	v.listings = pass.now
	return l, pass.repositories, nil
}

func (p *surveyor) judge(resolved string) Right {
	s := p.scope
	right := s.Right(resolved)
	inTool := func(f folder) bool { return pathname.Within(resolved, f.real) }
	if right == NoRight && slices.ContainsFunc(p.tools, inTool) && s.zone(resolved, pathname.Fold(resolved)) == outside && !s.Hidden(resolved) {
		return ReadOnly
	}
	return right
}

func (p *surveyor) visit(ctx context.Context, dir judged, above Right) {
	if dir.right != above {
		p.mark(dir, fs.ModeDir)
	}
	allHidden := dir.right == NoRight && !p.scope.mayLiftBelow(dir.real)
	if allHidden || ctx.Err() != nil {
		return
	}
	found, err := p.list(dir)
	if realpath.IsAbsent(err) {
		return // or it is a toolchain of one file
	} else if err != nil {
		// It may hold something denied, and a command could change its mode and look.
		p.Places[dir.real] = Place{Right: NoRight, Mode: fs.ModeDir}
		return
	}
	p.now[dir.real] = found
	if found.repository && dir.right != NoRight {
		p.repositories = append(p.repositories, dir.real)
	}
	if found.virtualEnv && dir.right != NoRight {
		p.VirtualEnvs = append(p.VirtualEnvs, dir.real)
	}
	for _, entry := range found.exceptions {
		p.mark(entry, 0)
	}
	for _, below := range found.folders {
		p.visit(ctx, below, dir.right)
	}
}

// mark gives an entry its right. One that is there but cannot be looked at is hidden.
func (p *surveyor) mark(entry judged, kind fs.FileMode) {
	if err := p.set(entry.real, entry.right); err != nil && !realpath.IsAbsent(err) {
		p.Places[entry.real] = Place{Right: NoRight, Mode: kind}
	}
}

// mayLiftBelow reports whether "!x" could bring back something inside a hidden folder.
func (s *Scope) mayLiftBelow(resolved string) bool {
	return len(s.lifted.literal)+len(s.lifted.floating) > 0 && lastDefault(pathname.Fold(resolved)) >= 0
}

func (p *surveyor) list(dir judged) (*listing, error) {
	current, err := stampOf(dir.real + separator + ".") // so that it fails for a folder that may not be entered, and for a file
	if err != nil {
		return nil, err
	}
	if known := p.before[dir.real]; known != nil && known.stamp == current {
		return known, nil
	}
	entries, err := realpath.ReadFolder(dir.real)
	if err != nil {
		return nil, err
	}
	found := &listing{}
	if isSettled(time.Unix(0, current.changed), p.began) {
		found.stamp = current
	}
	for _, entry := range entries {
		p.add(found, dir, entry)
	}
	return found, nil
}

func (p *surveyor) add(found *listing, dir judged, entry fs.DirEntry) {
	resolved := pathname.Child(dir.real, entry.Name())
	right, isGit := p.judge(resolved), strings.EqualFold(entry.Name(), ".git")
	found.repository = found.repository || isRepositoryMark(entry.Name())
	found.virtualEnv = found.virtualEnv || entry.Name() == "pyvenv.cfg"
	if entry.Type() == fs.ModeSymlink {
		p.scope.discovered.mutex.Lock()
		p.scope.noteLink(resolved)
		p.scope.discovered.mutex.Unlock()
	}
	switch {
	case entry.IsDir():
		found.folders = append(found.folders, judged{resolved, right})
		return
	case right == ReadWrite && isLeftover(resolved, entry.Type()):
		// A command may have left it, and the next must be able to remove it.
	case entry.Type()&^fs.ModeSymlink != 0:
		right = NoRight // a socket or a pipe leads to a program outside, even on a read-only mount
	case isGit:
		right = min(right, ReadOnly)
	}
	if right != dir.right {
		found.exceptions = append(found.exceptions, judged{resolved, right})
	}
}

// isLeftover reports whether an entry is a pipe, or a socket that nothing listens on.
func isLeftover(resolved string, kind fs.FileMode) bool {
	if kind == fs.ModeSocket {
		return isDeadSocket(resolved)
	}
	return kind == fs.ModeNamedPipe
}
