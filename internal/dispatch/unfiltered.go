package dispatch

import (
	"context"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/corral/corral/internal/confine/scope"
)

// findsDenied reports whether a search that skips nothing would include a denied file. Filter names the argument
// that selects files by name.
func findsDenied(ctx context.Context, files *scope.Scope, filter string, input json.RawMessage) (found bool, err error) {
	var in map[string]any
	_ = json.Unmarshal(input, &in) // it has passed the tool's schema
	name, _ := in["path"].(string)
	glob, _ := in[filter].(string)
	root, err := files.Resolve(name, scope.Search)
	if err != nil {
		return false, err
	}
	wanted := nameFilter(glob)
	err = filepath.WalkDir(root.Real, func(path string, entry fs.DirEntry, err error) error {
		// Claude Code follows no symlink while it walks, and cannot read what this walk cannot.
		if err != nil || !entry.Type().IsRegular() {
			return ctx.Err()
		}
		if path != root.Real && !wanted(entry.Name()) {
			return ctx.Err()
		}
		if files.Check(scope.Path{Named: root.Named + path[len(root.Real):], Real: path, Access: scope.Read}) == nil {
			return ctx.Err()
		}
		found = true
		return fs.SkipAll
	})
	return found, err
}

// nameFilter returns a test that passes at least the names of the files that a glob selects.
// Only a plain glob narrows it: Claude Code splits others into several, or negates them.
func nameFilter(glob string) func(name string) bool {
	glob = strings.ToLower(glob)
	last := glob[strings.LastIndex(glob, "/")+1:]
	plain := strings.Trim(glob, "abcdefghijklmnopqrstuvwxyz0123456789._-*/{},") == "" && last != "" && doublestar.ValidatePattern(last)
	if before, list, found := strings.Cut(glob, "{"); found {
		_, after, _ := strings.Cut(list, "}")
		plain = plain && !strings.ContainsAny(before+after, ",{") && !strings.Contains(list, "/")
	} else {
		plain = plain && !strings.Contains(glob, ",")
	}
	return func(name string) bool { return !plain || doublestar.MatchUnvalidated(last, strings.ToLower(name)) }
}
