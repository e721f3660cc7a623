package gitfile

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// MaxIgnoreBytes is the size of the largest .gitignore that is read.
const MaxIgnoreBytes = 1 << 20

const (
	maxIgnoreLineBytes = 4096
	separator          = string(filepath.Separator)
)

// Ignore is the lines of the .gitignore files that are in force in one folder. The last that matches decides.
type Ignore []ignoreRule

type ignoreRule struct {
	dir         string // the real folder of its file, with a separator at the end
	pattern     string
	anchored    bool // it matches the path from dir, and not just the name
	foldersOnly bool
	keeps       bool
}

// ParseIgnore reads the .gitignore of a real folder.
func ParseIgnore(dir, text string) (rules Ignore) {
	for line := range strings.SplitSeq(text, "\n") {
		trimmed := strings.TrimRight(line, " ")
		if strings.HasSuffix(trimmed, `\`) && trimmed != line {
			trimmed += " "
		}
		if trimmed == "" || trimmed[0] == '#' || len(trimmed) > maxIgnoreLineBytes {
			continue
		}
		rule := ignoreRule{dir: strings.TrimSuffix(dir, separator) + separator}
		trimmed, rule.keeps = strings.CutPrefix(trimmed, "!")
		trimmed, rule.foldersOnly = strings.CutSuffix(trimmed, "/")
		rule.anchored = strings.Contains(trimmed, "/")
		if strings.HasSuffix(trimmed, "/**") {
			trimmed += "/*" // what is in the folder, and not the folder
		}
		// Git has no braces.
		rule.pattern = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(trimmed, "/"))
		if doublestar.ValidatePattern(rule.pattern) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Match reports whether a path below the rules' folders is ignored, and the pattern that decides it.
func (rules Ignore) Match(path string, isDir bool) (pattern string, ignored bool) {
	base := filepath.Base(path)
	for _, rule := range slices.Backward(rules) {
		name := base
		if rule.anchored {
			name = filepath.ToSlash(path[len(rule.dir):])
		}
		if (isDir || !rule.foldersOnly) && doublestar.MatchUnvalidated(rule.pattern, name) {
			return rule.pattern, !rule.keeps
		}
	}
	return "", false
}

// UnlessHiding drops the rules if they would hide all of a folder that was granted or named on purpose.
func (rules Ignore) UnlessHiding(dir string) Ignore {
	_, hidesFolder := rules.Match(dir, true)
	_, hidesAnyFile := rules.Match(strings.TrimSuffix(dir, separator)+separator+"\x01", false)
	if hidesFolder || hidesAnyFile {
		return nil
	}
	return rules
}
