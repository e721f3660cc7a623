package scope

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Entry is a folder or a regular file that a walk came to. Its Path is ready for Open.
type Entry struct {
	Path
	fs.DirEntry
}

// Walk visits root and what is below it, in order of name, as filepath.WalkDir does.
// It leaves out whatever root's access may not see, pipes, devices, unfinished writes and the
// contents of folders that cannot be read. A symlink counts only if it leads to a file in scope.
// A search of the project's root visits every readable folder.
func (s *Scope) Walk(ctx context.Context, root Path, visit func(Entry) error) error {
	if err := s.Check(root); err != nil {
		return err
	}
	w := walker{s, ctx, visit}
	var err error
	if root.Access == Search && root.Real == s.project.real {
		err = w.walkReadable()
	} else {
		err = w.walkFrom(root)
	}
	if errors.Is(err, fs.SkipAll) || errors.Is(err, fs.SkipDir) {
		return nil
	}
	return err
}

// walker is one call of Walk.
type walker struct {
	*Scope
	ctx   context.Context
	visit func(Entry) error
}

func (w walker) walkReadable() error {
	for _, f := range w.readable {
		root, parent := Path{Named: f.named, Real: f.real, Access: Read}, filepath.Dir(f.real)
		nested := parent != f.real && w.judgePlace(parent, Read) == nil
		start, err := rootEntry(root)
		if err != nil || nested || w.judge(root) != nil {
			continue
		}
		if err := w.walk(start); err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

func (w walker) walkFrom(root Path) error {
	start, err := rootEntry(root)
	if err != nil {
		return w.failure("list", root, err)
	}
	return w.walk(start)
}

// rootEntry returns the entry of a regular file, or of a folder that can be listed.
func rootEntry(root Path) (Entry, error) {
	if root.Access == Search {
		root.Access = Read
	}
	info, err := os.Lstat(root.Real)
	if err = realpath.Regular(info, err); errors.Is(err, realpath.ErrFolder) {
		var dir *os.Root
		if dir, err = realpath.OpenFolder(root.Real); err == nil {
			dir.Close()
		}
	}
	return Entry{root, fs.FileInfoToDirEntry(info)}, err
}

func (w walker) walk(at Entry) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if err := w.visit(at); err != nil || !at.IsDir() {
		return err
	}
	for _, found := range list(at.Real) {
		child, ok := w.child(at.Path, found)
		if !ok {
			continue
		}
		switch err := w.walk(child); {
		case err == nil:
		case !errors.Is(err, fs.SkipDir):
			return err
		case !child.IsDir():
			return nil
		}
	}
	return nil
}

func list(actual string) []fs.DirEntry {
	entries, _ := realpath.ReadFolder(actual) // on an error, as many as could be read
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}

func (w walker) child(parent Path, found fs.DirEntry) (Entry, bool) {
	p := Path{Named: pathname.Child(parent.Named, found.Name()), Access: parent.Access, listed: true}
	if p.Real = p.Named; parent.Real != parent.Named {
		p.Real = pathname.Child(parent.Real, found.Name())
	}
	if found.Type()&fs.ModeSymlink != 0 {
		p.Real = w.respell(realpath.Follow(p.Real))
		target, err := os.Lstat(p.Real)
		if realpath.Regular(target, err) != nil {
			return Entry{}, false
		}
		found = fs.FileInfoToDirEntry(renamed{target, found.Name()})
	}
	if !found.IsDir() && (!found.Type().IsRegular() || IsTemp(found.Name())) {
		return Entry{}, false
	}
	if p.Access.Changes() {
		p.git = w.discovery.checkGit(p.Real)
	}
	return Entry{p, found}, w.judge(p) == nil
}

// renamed describes a symlink's target under the symlink's name.
type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }
