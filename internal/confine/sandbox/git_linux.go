package sandbox

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/corral/corral/internal/text/pathname"
)

const gitSettings = "/run/corral/git"

// gitConfig comes before the settings of single repositories. Hidden files have a filter that answers with what
// the index already holds, and refuses one that it lacks. What another user's repository runs is confined too.
const gitConfig = `[filter "corral-hidden"]
clean = "git cat-file blob :0:%f 2>/dev/null || { echo %f is denied and reads as blank here, so leave it out >&2; false; }"
smudge = cat
required
[safe]
directory = *
`

// quietGit keeps git from taking hidden files for new, changed or deleted ones, and returns
// the variable for it. It all comes as system settings, so no repository is touched.
func (v *view) quietGit() string {
	patterns := map[string][]string{} // by work tree
	for _, path := range v.hiddenPlaces() {
		for _, tree := range v.possibleWorkTrees(path) {
			pattern := gitPattern(path[len(tree):])
			if patterns[tree] = append(patterns[tree], pattern); v.places[path].mode.IsDir() {
				patterns[tree] = append(patterns[tree], pattern+"/**")
			}
		}
	}
	write := func(name, suffix string, lines ...string) string {
		path := gitSettings + "/" + name
		v.places[path] = place{kind: written, source: strings.Join(lines, suffix+"\n") + suffix + "\n"}
		return path
	}
	config := []string{gitConfig}
	for i, tree := range slices.Sorted(maps.Keys(patterns)) {
		own := []string{
			"[core]",
			"excludesFile = " + write(fmt.Sprint("ignore", i), "", patterns[tree]...),
			"attributesFile = " + write(fmt.Sprint("attributes", i), " filter=corral-hidden -text", patterns[tree]...),
		}
		gitDir, exists := v.layout.GitDirs[tree]
		if !exists {
			gitDir = tree + "/.git"
		} else if v.standIn(tree) {
			own = append(own, "checkStat = minimal", "trustctime = false") // only a size and a time can be imitated
		}
		condition := strings.ReplaceAll(gitPattern(gitDir), `\`, `\\`)
		config = append(config, `[includeIf "gitdir:`+condition+`"]`, "path = "+write(fmt.Sprint("config", i), "", own...))
	}
	return "GIT_CONFIG_SYSTEM=" + write("config", "", config...)
}

// standIn gives each hidden path that a work tree tracks a likeness, and reports whether there
// was any. Besides where links lead, it tells nothing that the index does not.
func (v *view) standIn(tree string) (found bool) {
	for path, entry := range v.layout.Tracked(tree) {
		if top := v.top(path); v.places[top].kind != hidden || !pathname.Within(top, tree) {
			continue
		}
		found = true
		switch entry.Mode.Type() {
		case fs.ModeDir:
			v.folders = append(v.folders, path)
		case fs.ModeSymlink:
			v.showLink(path)
		default:
			v.tracked[path] = entry
		}
	}
	return found
}

// showLink brings a hidden link into sight, though not what it leads to.
func (v *view) showLink(path string) {
	target, err := os.Readlink(path)
	if dir := filepath.Dir(path); err != nil || realPath(dir) != dir {
		return
	}
	if _, isPlace := v.places[path]; isPlace {
		v.places[path] = place{kind: readOnly, mode: fs.ModeSymlink}
	} else {
		v.links[path] = target
	}
}

// workTree returns the nearest work tree around a path, or "".
func (v *view) workTree(path string) string {
	for dir := range upwards(filepath.Dir(path)) {
		if _, ok := v.layout.GitDirs[dir]; ok {
			return dir
		}
	}
	return ""
}

// possibleWorkTrees returns the work tree around a path or, if there is none, the folders where a command could start one.
func (v *view) possibleWorkTrees(path string) (trees []string) {
	if tree := v.workTree(path); tree != "" {
		return []string{tree}
	}
	for dir := range upwards(filepath.Dir(path)) {
		if v.at(dir).kind == writable {
			trees = append(trees, dir)
		}
	}
	return trees
}

// gitPattern spells a path so that it stays one word on one line, and matches as a glob only its like.
func gitPattern(path string) string {
	var pattern strings.Builder
	for _, c := range []byte(path) {
		switch {
		case c == ' ':
			pattern.WriteString("[[:space:]]")
		case c == '"' || c < unicode.MaxASCII && unicode.IsControl(rune(c)):
			pattern.WriteByte('?')
		case strings.IndexByte(`*?[\`, c) >= 0:
			pattern.Write([]byte{'\\', c})
		default:
			pattern.WriteByte(c)
		}
	}
	return pattern.String()
}
