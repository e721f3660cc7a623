// Package layout turns the rights of a [scope.Scope] into a list of real paths that a sandbox can mount.
//
// A scope judges a path by its name. A sandbox must know, before a command starts, every path whose
// right differs from its folder's. A [Survey] walks the granted folders to find them, and adds what
// only the disk can tell:
//
//   - Sockets and pipes are hidden, since they lead to programs outside the sandbox.
//   - The repository of a linked work tree or a submodule is shown, if it points back to that tree.
//   - A repository whose history holds a denied file is hidden, until the user accepts it.
//   - The copy of a denied file that git keeps after the file was unstaged is hidden.
//
// Each command gets a [Layout] of its own, and its changes are judged by that same Layout.
package layout

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitquery"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// maxPlaces bounds a Layout, each of whose places costs a mount or a whiteout.
const maxPlaces = 10_000

// Layout is a scope as it falls on the disk at one moment, for the kernel to enforce.
type Layout struct {
	// Places has each real path whose right differs from that of the folder above it.
	Places map[string]Place
	// Closed are real paths that no system folder or interpreter around them may bring into sight.
	Closed []string
	// Granted are the folders as they were written, and Guarded the protected paths. Both must
	// keep leading where they do. A granted one must also work under that name.
	Granted, Guarded []string
	// Indexes are those of the work trees that track something out of sight.
	Indexes []*Index
	// InHistory are the denied paths that git's index or history holds; see also [IsUnsearched].
	// The repositories of the Unaccepted ones are out of sight.
	InHistory, Unaccepted []string
	// VirtualEnvs are the folders that hold a Python virtual environment.
	VirtualEnvs []string

	scope    *scope.Scope
	survey   *Survey
	added    scope.Additions
	trees    []gitcontrol.WorkTree
	listings map[string]*listing
	indexes  map[string]*Index
	versions map[string]*gitquery.Versions
	// leftovers are the files of the hidden objects.
	leftovers []string
}

// Place is a file, folder or symlink with a right of its own.
type Place struct {
	Right scope.Right
	Mode  fs.FileMode
}

// Survey makes the layouts of one scope. It remembers what it has read, so keep one for all the
// commands of a session. It is safe for concurrent use.
type Survey struct {
	scope *scope.Scope
	git   gitquery.Git

	mutex     sync.Mutex
	tools     []string                      // the real toolchains that the listings were made with
	revision  int                           // of the scope, likewise
	listings  map[string]*listing           // by folder
	indexes   map[string]*Index             // by index file
	histories map[string]*history           // by common git directory
	refFiles  map[string]refFiles           // likewise
	blobs     map[string]*blob              // by denied file
	hidden    map[string]gitquery.Hidden    // by common git directory
	searches  map[string]objectSearch       // by that directory and the object
	versions  map[string]*gitquery.Versions // by the top of each work tree
}

// NewSurvey returns a survey that has read nothing yet.
func NewSurvey(granted *scope.Scope, git gitquery.Git) *Survey {
	return &Survey{
		scope: granted, git: git, refFiles: map[string]refFiles{}, blobs: map[string]*blob{},
		hidden: map[string]gitquery.Hidden{}, searches: map[string]objectSearch{},
	}
}

// Layout looks at the granted folders, and at toolchains: further absolute paths to show read-only,
// except for what is denied in them. It reads again only the folders that changed since the last time.
func (s *Survey) Layout(ctx context.Context, toolchains []string) (*Layout, error) {
	s.scope.Discovery().Refresh()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	l, repositories, err := s.walk(ctx, follow(toolchains))
	if err != nil {
		return nil, err
	}
	s.scope.Discovery().NoteRepositories(repositories...)
	l.addRepositories(repositories)
	s.withholdHistories(ctx, l)
	if len(l.Places) > maxPlaces {
		return nil, fmt.Errorf("more than %d separate files and folders are denied or read-only; in deniedPaths, name whole folders", maxPlaces)
	}
	l.added.Toolchains, l.Granted = toolchains, slices.Concat(s.scope.Named(), toolchains)
	l.Guarded = s.scope.Closed()
	l.Closed = follow(l.Guarded)
	return l, ctx.Err()
}

func follow(paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = realpath.Follow(path)
	}
	return resolved
}

// RightAt returns the right that the places give a real path.
func (l *Layout) RightAt(resolved string) scope.Right {
	for path := range pathname.Upwards(resolved) {
		if place, ok := l.Places[path]; ok {
			return place.Right
		}
	}
	return scope.NoRight
}

// Additions returns what the command has besides the scope's own rights. A file tool has a nil layout, and no additions.
func (l *Layout) Additions() scope.Additions {
	if l == nil {
		return scope.Additions{}
	}
	return l.added
}

// Unseen reports whether the command finds nothing at a real path, whatever the disk has there.
func (l *Layout) Unseen(actual string) bool {
	if right, ok := l.added.GitRight(actual); ok {
		return right == scope.NoRight || l.scope.Hidden(actual)
	}
	return l.scope.Right(actual) == scope.NoRight
}

// Listing returns the inode of a real folder and the sorted names of its entries, as they were when the layout was made.
func (l *Layout) Listing(dir string) (inode uint64, names []string, ok bool) {
	found := l.listings[dir]
	if found == nil {
		return 0, nil, false
	}
	return found.stamp.inode, found.names, true
}

// IndexAt returns the content that one of git's index files had when the layout was made, or nil.
func (l *Layout) IndexAt(path string) []byte {
	if index := l.indexes[path]; index != nil {
		return index.stored
	}
	return nil
}

// set gives a path a right, if the path exists.
func (l *Layout) set(resolved string, right scope.Right) error {
	info, err := os.Lstat(resolved)
	if err == nil {
		l.Places[resolved] = Place{right, info.Mode()}
	}
	return err
}
