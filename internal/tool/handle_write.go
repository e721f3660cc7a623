package tool

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/printable"
)

// Changed is what a call changed, masked.
type Changed struct {
	Paths []string // as the agent knows them
	Diff  string
}

// Changed returns what the call has changed so far.
func (f *Files) Changed() Changed {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.changed
}

// Lock keeps other calls, of any process, from changing a file between a read and a write of it.
func (f *Files) Lock(ctx context.Context, p scope.Path) (unlock func(), err error) {
	return f.config.Scope.Lock(ctx, p)
}

// WriteFile creates or replaces a file with content that was made from what the call read there.
func (f *Files) WriteFile(p scope.Path, content []byte) error {
	return f.change(f.Diff(p, content), func() error { return f.config.Scope.WriteFile(p, bytes.NewReader(content)) }, p)
}

// ReplaceFile creates or replaces a file with content that the model wrote whole.
func (f *Files) ReplaceFile(p scope.Path, content []byte) (created bool, err error) {
	_, err = os.Lstat(p.Real)
	return errors.Is(err, fs.ErrNotExist), f.WriteFile(p, content)
}

// CreateFile creates a file, and fails with fs.ErrExist rather than replace anything.
func (f *Files) CreateFile(p scope.Path, content []byte) error {
	return f.change(f.Diff(p, content), func() error { return f.config.Scope.CreateFile(p, bytes.NewReader(content)) }, p)
}

// Move moves a regular file, and never replaces one.
func (f *Files) Move(from, to scope.Path) error {
	return f.change("", func() error { return f.config.Scope.Move(from, to) }, from, to)
}

// Diff returns, masked, what writing content to a file would change.
func (f *Files) Diff(p scope.Path, content []byte) string {
	var before []byte
	file, err := f.Peek(p)
	if err == nil {
		before, err = io.ReadAll(io.LimitReader(file, changes.MaxComparedBytes+1))
		file.Close()
	}
	var note string
	if len(before) > changes.MaxComparedBytes || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		before, note = nil, "[What the file holds now is replaced, and cannot be shown.]\n"
	}
	return note + changes.Unified(printable.Line(f.Display(p.Named)), before, content, f.config.Mask)
}

func (f *Files) change(diff string, apply func() error, paths ...scope.Path) error {
	for _, p := range paths {
		claimed := func(judged scope.Path) bool { return judged.Access == p.Access && f.config.Scope.Covers(judged, p) }
		if !slices.ContainsFunc(f.config.Judged, claimed) {
			return f.unclaimed(p)
		}
	}
	if err := apply(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range paths {
		if name := f.config.Mask.String(f.Display(p.Real)); !slices.Contains(f.changed.Paths, name) {
			f.changed.Paths = append(f.changed.Paths, name)
		}
	}
	if slices.ContainsFunc(f.config.Judged, func(judged scope.Path) bool { return judged.Real == paths[0].Real }) {
		f.changed.Diff += diff // an index or a manifest is named, but not shown
	}
	return nil
}
