package scope

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/corral/corral/internal/text/pathname"
)

// maxPlaces bounds a Layout, each of whose places costs a mount or a whiteout.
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
	// Indexes are those of the work trees that track something out of sight.
	Indexes []*Index
	// TrackedDenied are the denied paths that git tracks. The repositories of the Unaccepted ones are out of sight.
	TrackedDenied, Unaccepted []string
	// VirtualEnvs are the folders that hold a Python virtual environment.
	VirtualEnvs []string

	scope     *Scope
	gitRights map[string]Right // the places that exist for git's sake
}

// Place is a file, folder or link with a right of its own.
type Place struct {
	Right Right
	Mode  fs.FileMode
}

// Layout looks at the granted folders, and at toolchains: further places to show read-only,
// but for what is denied in them. It reads again only the folders that changed since the last time.
func (s *Scope) Layout(ctx context.Context, toolchains []string) (*Layout, error) {
	s.discover()
	s.survey.mutex.Lock()
	defer s.survey.mutex.Unlock()
	tools := s.folders(toolchains)
	l, repositories, err := s.runSurvey(ctx, tools)
	if err != nil {
		return nil, err
	}
	s.discovered.knownRepositories(repositories...)
	l.addIndexes(l.addRepositories(repositories))
	s.survey.gitRights.Store(&l.gitRights)
	if len(l.Places) > maxPlaces {
		return nil, fmt.Errorf("more than %d separate files and folders are denied or read-only; in deniedPaths, name whole folders", maxPlaces)
	}
	for _, f := range slices.Concat([]folder{s.project}, s.readable, s.linked, tools) {
		l.Granted = append(l.Granted, f.named)
	}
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
	for path := range pathname.Upwards(resolved) {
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
