package scope

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/corral/corral/internal/text/pathname"
)

// survey remembers what each folder held. Rights go by name alone, so a
// folder need not be read again until an entry is added, removed or renamed.
type survey struct {
	mutex    sync.Mutex
	tools    []folder
	listings map[string]*listing
}

// stamp changes whenever a folder's entries do. No program can set the change time.
type stamp struct {
	device, inode     uint64
	modified, changed int64
}

// settled reports whether a later change would be sure to get a later time from the file system's coarse clock.
func (s stamp) settled(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.changed%int64(time.Millisecond) == 0 {
		tick = 3 * time.Second
	}
	return now.Sub(time.Unix(0, s.changed)) > tick
}

type listing struct {
	stamp      stamp // zero if it cannot be relied on
	folders    []judged
	exceptions []judged // the other entries whose right is not the folder's
	repository bool     // it may be a work tree or a git folder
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

// run fills in the layout's places, and returns the folders that may be repositories.
func (v *survey) run(ctx context.Context, l *Layout, tools []folder) ([]string, error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if !slices.Equal(v.tools, tools) {
		v.tools, v.listings = tools, nil
	}
	pass := surveyor{Layout: l, tools: tools, began: time.Now(), before: v.listings, now: make(map[string]*listing, len(v.listings))}
	roots := reals(slices.Concat(l.scope.readable, tools))
	slices.Sort(roots)
	for _, root := range roots {
		if filepath.Dir(root) == root {
			return nil, errors.New("the sandbox cannot show the whole disk; grant the folders that are needed")
		}
		if pass.now[root] == nil {
			pass.visit(ctx, judged{root, pass.judge(root)}, l.RightAt(root))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	v.listings = pass.now
	return pass.repositories, nil
}

func (p *surveyor) judge(resolved string) Right {
	s := p.scope
	right := s.Right(resolved)
	inTool := func(f folder) bool { return pathname.Within(resolved, f.real) }
	if right == NoRight && slices.ContainsFunc(p.tools, inTool) && s.zone(resolved, fold(resolved)) == outside && !s.Hidden(resolved) {
		return ReadOnly
	}
	return right
}

func (p *surveyor) visit(ctx context.Context, dir judged, above Right) {
	if dir.right != above {
		p.mark(dir, fs.ModeDir)
	}
	if ctx.Err() != nil || dir.right == NoRight && !p.scope.mayLiftBelow(dir.real) {
		return
	}
	found, err := p.list(dir)
	if isAbsent(err) {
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
	for _, entry := range found.exceptions {
		p.except(entry, dir.right)
	}
	for _, below := range found.folders {
		p.visit(ctx, below, dir.right)
	}
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// mark gives an entry its right. One that is there but cannot be looked at is hidden.
func (p *surveyor) mark(entry judged, kind fs.FileMode) {
	if err := p.set(entry.real, entry.right); err != nil && !isAbsent(err) {
		p.Places[entry.real] = Place{Right: NoRight, Mode: kind}
	}
}

func (p *surveyor) except(entry judged, above Right) {
	p.mark(entry, 0)
	// A denied link that leads to nothing in sight need only stay as it is, which git prefers.
	place := p.Places[entry.real]
	if place.Mode&fs.ModeSymlink != 0 && entry.right == NoRight && p.judge(follow(entry.real)) == NoRight {
		place.Right = min(above, ReadOnly)
		p.Places[entry.real] = place
	}
}

// mayLiftBelow reports whether "!x" could bring back something inside a hidden folder.
func (s *Scope) mayLiftBelow(resolved string) bool {
	return len(s.lifted.literal)+len(s.lifted.floating) > 0 && lastDefault(fold(resolved)) >= 0
}

func (p *surveyor) list(dir judged) (*listing, error) {
	current, err := stampOf(dir.real)
	if err != nil {
		return nil, err
	}
	if known := p.before[dir.real]; known != nil && known.stamp == current {
		return known, nil
	}
	entries, err := readFolder(dir.real)
	if err != nil {
		return nil, err
	}
	found := &listing{}
	if current.settled(p.began) {
		found.stamp = current
	}
	for _, entry := range entries {
		p.add(found, dir, entry)
	}
	return found, nil
}

func readFolder(resolved string) ([]os.DirEntry, error) {
	dir, err := openNoLinks(resolved, true)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}

func (p *surveyor) add(found *listing, dir judged, entry fs.DirEntry) {
	resolved := join(dir.real, entry.Name())
	right, isGit := p.judge(resolved), strings.EqualFold(entry.Name(), ".git")
	found.repository = found.repository || isGit || entry.Name() == "HEAD"
	switch {
	case entry.IsDir():
		found.folders = append(found.folders, judged{resolved, right})
		return
	case right == ReadWrite && (entry.Type() == fs.ModeNamedPipe || entry.Type() == fs.ModeSocket && isDeadSocket(resolved)):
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
