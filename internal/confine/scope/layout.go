package scope

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/text/pathname"
)

// maxPlaces bounds a Layout, each of whose places costs a mount.
const maxPlaces = 10_000

// Layout is a Scope as it falls on the disk at one moment, for the kernel to enforce.
type Layout struct {
	// Places has each real path whose right differs from that of the folder above it.
	Places map[string]Place
	// Closed are real paths that no system folder or interpreter around them may bring into sight.
	Closed []string
	// Granted are the folders as they were written, and Guarded the protected paths. Both must
	// keep leading where they do. A granted one must also work under that name.
	Granted, Guarded []string
	// GitDirs has the git folder of each work tree that is in sight.
	GitDirs map[string]string

	scope  *Scope
	absent []string               // control files that a command could create
	modes  map[string]fs.FileMode // of the folders above them
}

// Place is a file, folder or link with a right of its own.
type Place struct {
	Right Right
	Mode  fs.FileMode
}

// Layout looks at the granted folders, and at toolchains: further places to show read-only,
// but for what is denied in them. It reads again only the folders that changed since the last time.
func (s *Scope) Layout(ctx context.Context, toolchains []string) (*Layout, error) {
	l := &Layout{Places: map[string]Place{}, GitDirs: map[string]string{}, scope: s, modes: map[string]fs.FileMode{}}
	tools := s.folders(toolchains)
	repositories, err := s.survey.run(ctx, l, tools)
	if err != nil {
		return nil, err
	}
	l.protectRepositories(repositories)
	for _, path := range s.control {
		l.Guarded = append(l.Guarded, path)
		if follow(path) == path {
			l.protect(path)
		}
	}
	l.watch(s.project.real)
	if len(l.Places) > maxPlaces {
		return nil, fmt.Errorf("more than %d separate files and folders are denied or read-only; in deniedPaths, name whole folders", maxPlaces)
	}
	for _, f := range slices.Concat([]folder{s.project}, s.readable, s.linked, tools) {
		l.Granted = append(l.Granted, f.named)
	}
	l.Guarded = slices.AppendSeq(l.Guarded, maps.Keys(l.modes))
	for _, f := range s.closed() {
		l.Closed, l.Guarded = append(l.Closed, f.real), append(l.Guarded, f.named)
	}
	return l, nil
}

func (s *Scope) closed() []folder {
	paths := slices.AppendSeq([]string{s.project.real, s.knowledge.real}, maps.Values(s.private))
	for _, entry := range s.denied.literal {
		paths = append(paths, s.absolute(slashed(entry)))
	}
	return s.folders(paths)
}

// RightAt returns the right that the places give a real path.
func (l *Layout) RightAt(resolved string) Right {
	for path := range upwards(resolved) {
		if place, ok := l.Places[path]; ok {
			return place.Right
		}
	}
	return NoRight
}

// set gives a path a right, if the path exists.
func (l *Layout) set(resolved string, right Right) error {
	info, err := os.Lstat(resolved)
	if err == nil {
		l.Places[resolved] = Place{right, info.Mode()}
	}
	return err
}

// protect keeps a control file from being changed, or notes that it must not appear.
func (l *Layout) protect(resolved string) {
	for _, f := range l.scope.writable {
		if pathname.Within(f.real, resolved) && l.RightAt(f.real) == ReadWrite {
			_ = l.set(f.real, ReadOnly)
		}
	}
	if l.RightAt(resolved) == ReadWrite && l.set(resolved, ReadOnly) != nil && !slices.Contains(l.absent, resolved) {
		l.absent = append(l.absent, resolved)
		l.watch(filepath.Dir(resolved))
	}
}
