package sandbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const gitSettings = "/run/corral/git"

// quietGit keeps git from taking hidden files for new or changed ones, and returns the
// variables for it. An untracked one is ignored; a tracked one has a filter that answers
// with what the index already holds. It all comes as system settings, so no repository is touched.
func (v *view) quietGit() []string {
	patterns := map[string][]string{} // by work tree
	for _, path := range v.hiddenPlaces() {
		for _, tree := range v.possibleWorkTrees(path) {
			patterns[tree] = append(patterns[tree], gitPattern(path[len(tree):]))
		}
	}
	if len(patterns) == 0 {
		return nil
	}
	write := func(name, text string) string {
		v.places[gitSettings+name] = place{kind: written, source: text}
		return gitSettings + name
	}
	var config strings.Builder
	config.WriteString("[filter \"corral-hidden\"]\nclean = git cat-file blob :0:%f\n")
	for i, tree := range slices.Sorted(maps.Keys(patterns)) {
		gitDir, exists := v.layout.GitDirs[tree]
		own := "[core]\nexcludesFile = " + write(fmt.Sprintf("/%d.ignore", i), strings.Join(patterns[tree], "\n")+"\n") + "\n"
		if exists {
			const attributes = " filter=corral-hidden -text\n"
			own += "attributesFile = " + write(fmt.Sprintf("/%d.attributes", i), strings.Join(patterns[tree], attributes)+attributes) + "\n"
		} else {
			gitDir = tree + "/.git"
		}
		condition := strings.ReplaceAll(gitPattern(gitDir), `\`, `\\`)
		fmt.Fprintf(&config, "[includeIf \"gitdir:%s\"]\npath = %s\n", condition, write(fmt.Sprintf("/%d.config", i), own))
	}
	return []string{"GIT_CONFIG_SYSTEM=" + write("/config", config.String())}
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
