package files

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

const (
	maxPatternBytes = 4096
	maxAlternatives = 1024 // that the braces of one glob may spell out
)

// nameGlob is a glob from a model, in each of its readings: "app/[id]/*" may well mean the folder "[id]".
type nameGlob []string

// parseGlob reads a glob. If floats is set, one with no slash matches at any depth.
func parseGlob(pattern string, floats bool) (nameGlob, error) {
	if len(pattern) > maxPatternBytes || alternatives(pattern) > maxAlternatives {
		return nil, fmt.Errorf("the glob is longer than %d bytes, or its braces make over %d alternatives", maxPatternBytes, maxAlternatives)
	}
	if pattern = norm.NFC.String(filepath.ToSlash(pattern)); strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if floats && !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	pattern = strings.TrimPrefix(path.Clean(pattern), "/")
	readings := slices.Compact([]string{pattern, strings.NewReplacer("[", `\[`, "]", `\]`).Replace(pattern)})
	readings = slices.DeleteFunc(readings, func(reading string) bool { return !doublestar.ValidatePattern(reading) })
	if len(readings) == 0 {
		return nil, fmt.Errorf("the glob %q has an unmatched brace", pattern)
	}
	return readings, nil
}

// alternatives returns an upper bound on how many patterns the braces spell out, or one past the limit.
func alternatives(pattern string) int {
	total := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		total = min(total*(1+strings.Count(group, ",")), maxAlternatives+1)
	}
	return total
}

// match holds an absolute name only to an absolute reading, or **/tmp/** would match all of a project in /tmp.
func (g nameGlob) match(names ...string) bool {
	for _, reading := range g {
		for _, name := range names {
			if filepath.IsAbs(reading) == filepath.IsAbs(name) && doublestar.MatchUnvalidated(reading, norm.NFC.String(name)) {
				return true
			}
		}
	}
	return false
}

// mayReach reports whether the glob could match something below a folder, going by its fixed start.
func (g nameGlob) mayReach(folders ...string) bool {
	fixed := g[0][:strings.IndexAny(g[0]+"*", `*?[{\`)]
	return slices.ContainsFunc(folders, func(folder string) bool {
		folder = norm.NFC.String(folder)
		return folder == "." || strings.HasPrefix(folder+"/", fixed) || strings.HasPrefix(fixed, folder+"/")
	})
}

// spellsOut reports whether the glob has a name in full, in braces or not, or has the very rule that ignores it.
func (g nameGlob) spellsOut(name, rule string) bool {
	for word := range strings.FieldsFuncSeq(g[0], func(r rune) bool { return strings.ContainsRune("/{,}", r) }) {
		if word == name || word == path.Base(rule) && strings.Trim(word, "*.") != "" {
			return true
		}
	}
	return false
}

// namer gives the names that globs are matched against. They are masked, as the model would see them.
type namer struct {
	call *tool.Call
	// roots are what a name may be relative to: the path that is searched, and, when that is
	// the project, the readable folders outside it.
	roots []string
	whole bool
}

func newNamer(call *tool.Call) namer {
	root := call.Paths[0]
	if call.Files.Display(root.Real) != "." {
		return namer{call: call, roots: []string{root.Named}}
	}
	return namer{call: call, whole: true, roots: call.Files.Readable()}
}

func (n namer) names(entry scope.Entry) []string {
	shown := n.call.Files.Display(entry.Named)
	if n.whole && !filepath.IsAbs(shown) {
		return []string{n.call.Mask.String(shown)}
	}
	var names []string
	for _, root := range n.roots {
		for _, full := range slices.Compact([]string{entry.Named, entry.Real}) {
			name, err := filepath.Rel(root, full)
			if name == "." && !entry.IsDir() {
				name = entry.Name()
			}
			if err == nil && filepath.IsLocal(name) && (full == entry.Named || n.whole) {
				names = append(names, n.call.Mask.String(filepath.ToSlash(name)))
			}
		}
	}
	return names
}

func isVersionControl(entry scope.Entry) bool {
	return slices.Contains([]string{".git", ".hg", ".svn", ".jj", ".bzr"}, entry.Name())
}
