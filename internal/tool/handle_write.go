package tool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/gitignore"
	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/scope"
)

// maxHashedBytes limits the cost of a read. A change to a larger file is detected only by its size.
const maxHashedBytes = 32 << 20

var (
	errUnread = errors.New("it has changed since you last read or wrote it, so nothing was written; " +
		"read it again, and keep those changes in what you write")
	errTempName = errors.New("names such as .corral-*.tmp are Corral's own")
)

// Ledger is dispatch's side of a call's Files.
type Ledger interface {
	// Land judges a list of changes, writes the verdict to the audit log, and applies either all of the changes or
	// none. It reads the files' text for a command's diff. Seen is the layout of the command that made the changes,
	// or nil for a file tool.
	Land(list []changes.Change, seen *layout.Layout) error
	// Saw notes the version of a file that the model read, and Wrote the one that it wrote.
	Saw(realPath, version string)
	Wrote(realPath, version string)
	// Known returns the version that was last noted, or "".
	Known(realPath string) (version string, err error)
}

// Changed is what a call changed. The diff is masked.
type Changed struct {
	Paths []string // as the agent knows them
	Diff  string
	Notes []string // the lines of [changes.Notes]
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
// It fails if the file has changed since that read.
func (f *Files) WriteFile(p scope.Path, content []byte) error {
	return f.put(p, content, func(c *changes.Change, _ bool) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		if opened, was := f.opened[p.Real]; was && !changes.Untouched(opened, c.Found()) {
			return &changes.Conflict{Paths: []string{p.Real}}
		}
		return nil
	})
}

// ReplaceFile creates or replaces a file with content that the model wrote whole. It fails if
// the file is no longer as the model last read or wrote it.
func (f *Files) ReplaceFile(p scope.Path, content []byte) (created bool, err error) {
	err = f.put(p, content, func(c *changes.Change, unread bool) error {
		created = c.Before.Kind == changes.Absent
		if unread {
			return &fs.PathError{Op: "write", Path: p.Real, Err: errUnread}
		}
		return nil
	})
	return created, err
}

// CreateFile creates a file, and fails with fs.ErrExist rather than replace anything.
func (f *Files) CreateFile(p scope.Path, content []byte) error {
	return f.put(p, content, func(c *changes.Change, _ bool) error {
		if c.Before.Kind != changes.Absent {
			return &fs.PathError{Op: "create", Path: p.Real, Err: fs.ErrExist}
		}
		return nil
	})
}

// put writes a file if check agrees. Unread says that the file has changed since the model last knew it.
func (f *Files) put(p scope.Path, content []byte, check func(c *changes.Change, unread bool) error) error {
	list, err := f.propose(p, content)
	if err != nil {
		return f.worded(err)
	}
	file := &list[len(list)-1]
	known, err := f.config.Ledger.Known(p.Real)
	if err != nil {
		return err
	}
	unread := known != "" && file.Before.Kind == changes.File && known != versionOf(file.Before.Size, file.Before.Hash)
	if err := check(file, unread); err != nil {
		return f.worded(err)
	}
	if err := f.land(list, nil); err != nil {
		return err
	}
	if !unread { // an edit tells the model nothing of the rest of the file
		f.config.Ledger.Wrote(p.Real, versionOf(file.After.Size, file.After.Hash))
	}
	return nil
}

// Move moves a regular file, and never replaces one.
func (f *Files) Move(from, to scope.Path) error {
	if err := errors.Join(f.mayChange(from), f.mayChange(to)); err != nil {
		return err
	}
	list, err := changes.Move(f.config.Context, from.Real, to.Real)
	if err != nil {
		return f.worded(err)
	}
	f.describe(list)
	return f.land(list, nil)
}

// Diff returns, masked, what writing content to a file would change.
func (f *Files) Diff(p scope.Path, content []byte) string {
	list, _ := f.propose(p, content) // the write itself says what is wrong
	f.mu.Lock()
	f.previewed = append(f.previewed, list...)
	f.mu.Unlock()
	return changes.Diff(changes.Unignored(list), f.Display, changes.MaxDiffBytes)
}

// Previewed returns the changes that the call has passed to Diff.
func (f *Files) Previewed() []changes.Change {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.previewed
}

// LandLayers lands what a command that began at the given time changed in its layers, all or none.
// Every process of the command must have ended.
func (f *Files) LandLayers(began time.Time, layers []changes.Layer) error {
	if len(layers) == 0 {
		return nil
	}
	seen := layers[0].Layout // a command's layers share one
	list, err := changes.Command{Layers: layers, Began: began, Unseen: seen.Unseen}.Read(f.config.Context)
	if err = f.worded(err); err == nil && len(list) > 0 {
		for i, length := range gitignore.Ignored(f.config.Scope, changes.ForScope(list)) {
			list[i].Ignored = length
		}
		err = f.land(list, seen)
	}
	if err != nil {
		return fmt.Errorf("none of the command's changes were made: %w", err)
	}
	return nil
}

func (f *Files) propose(p scope.Path, content []byte) ([]changes.Change, error) {
	if err := f.mayChange(p); err != nil {
		return nil, err
	}
	list, err := changes.Put(f.config.Context, p.Real, content)
	if err != nil {
		return nil, err
	}
	f.describe(list)
	return list, nil
}

func (f *Files) mayChange(p scope.Path) error {
	claimed := func(judged scope.Path) bool { return judged.Access == p.Access && f.config.Scope.Covers(judged, p) }
	if !p.Access.Changes() || !slices.ContainsFunc(f.config.Judged, claimed) {
		return f.unclaimed(p)
	}
	for path := p.Real; path != filepath.Dir(path); path = filepath.Dir(path) {
		if scope.IsTemp(filepath.Base(path)) {
			return errTempName
		}
	}
	return f.Check(p)
}

// describe prepares the diff of the files that the call named. An index or a manifest is only listed.
func (f *Files) describe(list []changes.Change) {
	for _, c := range changes.Visible(list) {
		if !slices.ContainsFunc(f.config.Judged, func(judged scope.Path) bool { return judged.Real == c.Path }) {
			c.Ignored = len(c.Path)
		}
	}
	changes.ReadTexts(changes.Unignored(list), f.config.Scope, f.config.Mask)
}

func (f *Files) land(list []changes.Change, seen *layout.Layout) error {
	if err := f.config.Ledger.Land(list, seen); err != nil {
		return f.worded(err)
	}
	diff := changes.Diff(changes.Unignored(list), f.Display, changes.MaxDiffBytes)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changed.Diff += diff
	f.changed.Notes = append(f.changed.Notes, changes.Notes(list, f.Display)...)
	earlier := f.changed.Paths
	for _, path := range changes.Paths(changes.Visible(list)) {
		delete(f.opened, path)
		if name := f.Display(path); !slices.Contains(earlier, name) {
			f.changed.Paths = append(f.changed.Paths, name)
		}
	}
	return nil
}

// worded rewrites the paths in an error as the agent sees them.
func (f *Files) worded(err error) error {
	if conflict, ok := errors.AsType[*changes.Conflict](err); ok {
		var names []string
		for _, path := range conflict.Paths {
			names = append(names, f.Display(path))
		}
		return fmt.Errorf("%w; look at what is there now, and try again", &changes.Conflict{Paths: names})
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Error() == err.Error() {
		return &fs.PathError{Op: failure.Op, Path: f.Display(failure.Path), Err: failure.Err}
	}
	return err
}

// noteVersion remembers what the model is about to read, if it could later overwrite the file.
func (f *Files) noteVersion(p scope.Path, file *os.File) {
	writable := p.Access == scope.ReadKnowledge || (p.Access == scope.Read && f.config.Scope.Right(p.Real) == scope.ReadWrite)
	if !writable {
		return
	}
	info, err := file.Stat()
	if err != nil {
		return
	}
	var hash string
	if info.Size() <= maxHashedBytes {
		hash, _ = changes.Hash(f.config.Context, io.NewSectionReader(file, 0, info.Size())) // a wrong one only asks for a new read
	}
	f.config.Ledger.Saw(p.Real, versionOf(info.Size(), hash))
}

func versionOf(size int64, hash string) string {
	if size > maxHashedBytes {
		return strconv.FormatInt(size, 10)
	}
	return hash
}
