package layout

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// stamp changes whenever a folder's entries or a file's content do. No program can set the change time.
type stamp struct {
	device, inode     uint64
	modified, changed int64
}

// listing is what a folder held. Rights go by name alone, so a folder need not be read again
// until an entry is added, removed or renamed.
type listing struct {
	stamp      stamp
	settled    bool     // any later change is sure to change the stamp
	names      []string // sorted
	folders    []judged
	exceptions []judged // the other entries whose right is not the folder's
	repository bool     // it may be a work tree or a git directory
	virtualEnv bool
}

type judged struct {
	real  string
	right scope.Right
}

// surveyor is one pass over the disk.
type surveyor struct {
	*Layout
	tools        []string
	began        time.Time
	before       map[string]*listing
	repositories []string
}

// walk returns a layout with its places, and the folders that may be repositories. It needs the mutex.
func (s *Survey) walk(ctx context.Context, tools []string) (*Layout, []string, error) {
	revision := s.scope.Discovery().Revision()
	if s.listings == nil || !slices.Equal(s.tools, tools) || s.revision != revision {
		s.tools, s.revision, s.listings, s.indexes, s.histories = tools, revision, nil, nil, map[string]*history{}
	}
	l := &Layout{
		Places: map[string]Place{}, added: scope.Additions{Git: map[string]scope.Right{}}, scope: s.scope, survey: s,
		listings: make(map[string]*listing, len(s.listings)), indexes: map[string]*Index{},
	}
	pass := surveyor{Layout: l, tools: tools, began: time.Now(), before: s.listings}
	roots := slices.Concat(s.scope.Readable(), tools)
	slices.Sort(roots)
	for _, root := range roots {
		if filepath.Dir(root) == root {
			return nil, nil, errors.New("the sandbox cannot show the whole disk; grant the folders that are needed")
		}
		if l.listings[root] == nil {
			pass.visit(ctx, judged{root, pass.judge(root)}, l.RightAt(root))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	if s.scope.Discovery().Revision() != revision {
		return s.walk(ctx, tools) // a symlink was found whose target is now denied
	}
	s.listings = l.listings
	return l, pass.repositories, nil
}

// judge is the scope's right, but a toolchain is readable where the scope says nothing of it.
func (p *surveyor) judge(resolved string) scope.Right {
	inTool := slices.ContainsFunc(p.tools, func(dir string) bool { return pathname.Within(resolved, dir) })
	if inTool && p.scope.RightsAt(resolved).Unmentioned() {
		return scope.ReadOnly
	}
	return p.scope.Right(resolved)
}

func (p *surveyor) visit(ctx context.Context, dir judged, above scope.Right) {
	if dir.right != above {
		p.mark(dir, fs.ModeDir)
	}
	allHidden := dir.right == scope.NoRight && !p.scope.MayLiftBelow(dir.real)
	if allHidden || ctx.Err() != nil {
		return
	}
	found, err := p.list(dir)
	if realpath.IsAbsent(err) {
		return // or it is a toolchain of one file
	} else if err != nil {
		// It may hold something denied, and a command could change its mode and look.
		p.Places[dir.real] = Place{Right: scope.NoRight, Mode: fs.ModeDir}
		return
	}
	p.listings[dir.real] = found
	if found.repository && dir.right != scope.NoRight {
		p.repositories = append(p.repositories, dir.real)
	}
	if found.virtualEnv && dir.right != scope.NoRight {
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
		p.Places[entry.real] = Place{Right: scope.NoRight, Mode: kind}
	}
}

func (p *surveyor) list(dir judged) (*listing, error) {
	current, err := stampOf(dir.real + pathname.Separator + ".") // so that it fails for a folder that may not be entered, and for a file
	if err != nil {
		return nil, err
	}
	if known := p.before[dir.real]; known != nil && known.settled && known.stamp == current {
		return known, nil
	}
	entries, err := realpath.ReadFolder(dir.real)
	if err != nil {
		return nil, err
	}
	found := &listing{stamp: current, settled: realpath.IsSettled(time.Unix(0, current.changed), p.began)}
	for _, entry := range entries {
		found.names = append(found.names, entry.Name())
		p.add(found, dir, entry)
	}
	slices.Sort(found.names)
	return found, nil
}

func (p *surveyor) add(found *listing, dir judged, entry fs.DirEntry) {
	resolved := pathname.Child(dir.real, entry.Name())
	right, isGit := p.judge(resolved), strings.EqualFold(entry.Name(), ".git")
	found.repository = found.repository || gitcontrol.IsRepositoryMark(entry.Name())
	found.virtualEnv = found.virtualEnv || entry.Name() == "pyvenv.cfg"
	if entry.Type() == fs.ModeSymlink {
		p.scope.Discovery().NoteSymlink(resolved)
	}
	switch {
	case entry.IsDir():
		found.folders = append(found.folders, judged{resolved, right})
		return
	case right == scope.ReadWrite && isLeftover(resolved, entry.Type()):
		// A command may have left it, and the next must be able to remove it.
	case entry.Type()&^fs.ModeSymlink != 0:
		right = scope.NoRight // a socket or a pipe leads to a program outside, even on a read-only mount
	case isGit:
		right = min(right, scope.ReadOnly)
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
