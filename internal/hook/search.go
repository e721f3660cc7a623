package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/scope"
)

// Search tightens the verdict on a Grep or Glob that will not leave denied files out, as Corral's
// own do: it is denied if it would come to one. Any other call keeps its verdict.
func Search(ctx context.Context, files *scope.Scope, tool string, input json.RawMessage, verdict guard.Verdict) (guard.Verdict, error) {
	filter, isSearch := map[string]string{"Grep": "glob", "Glob": "pattern"}[tool]
	if !isSearch {
		return verdict, nil
	}
	var in fields
	if err := json.Unmarshal(input, &in); err != nil {
		return verdict, err
	}
	root, err := files.Resolve(in.text("path"), scope.Search)
	if err != nil {
		return verdict, err
	}
	wanted := nameFilter(in.text(filter))
	err = filepath.WalkDir(root.Real, func(path string, entry fs.DirEntry, err error) error {
		// Claude Code follows no link while it walks, and cannot read what this walk cannot.
		if err != nil || !entry.Type().IsRegular() || path != root.Real && !wanted(entry.Name()) {
			return ctx.Err()
		}
		if files.Check(scope.Path{Named: root.Named + path[len(root.Real):], Real: path, Access: scope.Read}) == nil {
			return ctx.Err()
		}
		verdict = guard.Verdict{Decision: guard.Deny, Rule: "file-scope", Reason: fmt.Sprintf(
			"This search would cover files that may not be read. Give it a narrower path, or a %s such as *.md. Readable: %s.",
			filter, strings.Join(files.Readable(), ", "))}
		return fs.SkipAll
	})
	return verdict, err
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
