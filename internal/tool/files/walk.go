package files

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

// walker goes through the files below a call's path that git would not ignore.
type walker struct {
	call  *tool.Call
	takes func(scope.Entry) bool
	// asksFor reports whether the call names an entry, so that the rule which ignores it does not count. It may be nil.
	asksFor func(entry scope.Entry, rule string) bool

	above   []level // the folders that the walk is in
	skipped skipped
}

type level struct {
	scope.Path
	rules      gitfile.Ignore
	hasEntries bool
}

// skipped is what a walk left out.
type skipped struct {
	ignored  int          // files and folders
	unlisted []scope.Path // folders that the user has no permission to list
}

func (w *walker) walk(ctx context.Context, visit func(scope.Entry) error) error {
	files, granted := w.call.Files, w.call.Files.Readable()
	defer w.leaveUpTo(ctx, "")
	return files.Walk(ctx, w.call.Paths[0], func(entry scope.Entry) error {
		w.leaveUpTo(ctx, filepath.Dir(entry.Named))
		var rules gitfile.Ignore
		taken := true
		if len(w.above) == 0 || entry.IsDir() && slices.Contains(granted, entry.Real) {
			rules = rulesAbove(files, entry.Real).UnlessHiding(entry.Real)
		} else {
			rules, taken = w.admit(entry)
		}
		switch {
		case !taken && entry.IsDir():
			return fs.SkipDir
		case !taken:
			return nil
		case !entry.IsDir():
			return visit(entry)
		}
		w.above = append(w.above, level{Path: entry.Path, rules: files.IgnoreIn(rules, entry.Real)})
		return nil
	})
}

// admit reports whether an entry of the innermost folder is taken, and with which rules.
func (w *walker) admit(entry scope.Entry) (rules gitfile.Ignore, taken bool) {
	parent := &w.above[len(w.above)-1]
	parent.hasEntries = true
	if !w.takes(entry) {
		return nil, false
	}
	path := filepath.Join(parent.Real, entry.Name())
	rule, ignored := parent.rules.Match(path, entry.IsDir())
	if w.asksFor != nil && w.asksFor(entry, rule) {
		return parent.rules.UnlessHiding(path), true
	}
	if ignored {
		w.skipped.ignored++
	}
	return parent.rules, !ignored
}

func (w *walker) leaveUpTo(ctx context.Context, parent string) {
	for len(w.above) > 0 && w.above[len(w.above)-1].Named != parent {
		left := w.above[len(w.above)-1]
		w.above = w.above[:len(w.above)-1]
		// A walk passes over a folder that it cannot list, but does not start from one.
		stop := func(scope.Entry) error { return fs.SkipAll }
		if !left.hasEntries && errors.Is(w.call.Files.Walk(ctx, left.Path, stop), fs.ErrPermission) {
			w.skipped.unlisted = append(w.skipped.unlisted, left.Path)
		}
	}
}

// rulesAbove returns the rules that the folders above a path set for it.
func rulesAbove(files *tool.Files, path string) gitfile.Ignore {
	parent := filepath.Dir(path)
	if parent == path {
		return nil
	}
	return files.IgnoreIn(rulesAbove(files, parent), parent)
}
