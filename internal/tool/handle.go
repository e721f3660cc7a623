package tool

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
)

var errUnclaimed = errors.New("the call did not claim this path, so it was not judged")

// FilesConfig holds what a call's Files need.
type FilesConfig struct {
	Scope  *scope.Scope
	Judged []scope.Path
	Mask   *redact.Redactor
	// Ledger and Context are needed unless the handle only peeks.
	Ledger Ledger
	// Context is the run's. Once it has ended, nothing lands.
	Context context.Context
}

// Files is a call's only access to the user's files. It can open only the paths that the guard judged and the paths
// below them, and it records what was read and changed. It is safe for concurrent use.
type Files struct {
	config FilesConfig

	mu        sync.Mutex
	cited     []string
	opened    map[string]fs.FileInfo // by real path, in a call that may write; nil for a missing file
	changed   Changed
	previewed []changes.Change
}

// NewFiles returns the handle for one call.
func NewFiles(config FilesConfig) *Files {
	files := &Files{config: config}
	if slices.ContainsFunc(config.Judged, func(p scope.Path) bool { return p.Access.Changes() }) {
		files.opened = map[string]fs.FileInfo{}
	}
	return files
}

// Open opens a regular file, and records that the result draws on it.
func (f *Files) Open(p scope.Path) (*os.File, error) {
	file, err := f.Peek(p)
	if err == nil {
		f.Cite(p.Real)
		f.noteVersion(p, file)
	}
	return file, err
}

// Peek is Open for a search or an index, which looks into more files than it shows.
// The tool must Cite each one that reaches its result.
func (f *Files) Peek(p scope.Path) (*os.File, error) {
	if !f.covers(p) {
		return nil, f.unclaimed(p)
	}
	file, err := f.config.Scope.Open(p)
	isNamedPage := func(judged scope.Path) bool { return judged.Access == scope.ReadKnowledge && judged.Real == p.Real }
	if err == nil && slices.ContainsFunc(f.config.Judged, isNamedPage) {
		f.noteVersion(p, file)
	}
	if f.opened != nil {
		info, _ := file.Stat()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.opened[p.Real] = info
	}
	return file, err
}

// Cite records that the result draws on the file at a real path.
func (f *Files) Cite(realPath string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cited = append(f.cited, realPath)
}

// Cited returns the real paths of the files that the result draws on.
func (f *Files) Cited() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.cited)
}

// Walk is scope.Scope.Walk.
func (f *Files) Walk(ctx context.Context, root scope.Path, visit func(scope.Entry) error) error {
	if !f.covers(root) {
		return f.unclaimed(root)
	}
	return f.config.Scope.Walk(ctx, root, visit)
}

// Resolve finds where a name leads. The path can be used only if a judged one covers it.
func (f *Files) Resolve(name string, access scope.Access) (scope.Path, error) {
	return f.config.Scope.Resolve(name, access)
}

// Check returns why the agent may not use a path, or nil.
func (f *Files) Check(p scope.Path) error { return f.config.Scope.Check(p) }

// Display returns a path as the agent knows it.
func (f *Files) Display(path string) string { return f.config.Scope.Display(path) }

// Readable returns the real paths of the folders that the agent may read.
func (f *Files) Readable() []string { return f.config.Scope.Readable() }

func (f *Files) covers(p scope.Path) bool {
	return slices.ContainsFunc(f.config.Judged, func(judged scope.Path) bool { return f.config.Scope.Covers(judged, p) })
}

func (f *Files) unclaimed(p scope.Path) error {
	return &fs.PathError{Op: "use", Path: f.Display(p.Named), Err: errUnclaimed}
}
