package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/corral/corral/internal/text/textfile"
	"github.com/corral/corral/internal/tool"
)

const maxGitignoreBytes = 1 << 20

// ignoreRule is one line of a .gitignore.
type ignoreRule struct {
	dir         string // the real folder of its file, with a separator at the end
	pattern     string
	anchored    bool // it matches the path from dir, and not just the name
	foldersOnly bool
	keeps       bool
}

// ignoreRules are the rules in force in one folder. The last that matches decides.
type ignoreRules []ignoreRule

func parseGitignore(dir, text string) (rules ignoreRules) {
	for line := range strings.SplitSeq(text, "\n") {
		trimmed := strings.TrimRight(line, " ")
		if strings.HasSuffix(trimmed, `\`) && trimmed != line {
			trimmed += " "
		}
		if trimmed == "" || trimmed[0] == '#' || len(trimmed) > maxPatternBytes {
			continue
		}
		rule := ignoreRule{dir: withSeparator(dir)}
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

func withSeparator(dir string) string {
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator)
}

// in returns the rules for a folder whose parent has these. None of them reaches into another repository.
func (rules ignoreRules) in(files *tool.Files, dir string) ignoreRules {
	if file, isTop, err := files.OpenGitExclude(dir); err == nil {
		rules = readRules(dir, file)
	} else if isTop {
		rules = nil
	}
	if file, err := files.OpenGitignore(dir); err == nil {
		return slices.Concat(rules, readRules(dir, file))
	}
	return rules
}

func readRules(dir string, file *os.File) ignoreRules {
	defer file.Close()
	text, _ := textfile.Decode(file, maxGitignoreBytes) // without its rules, a search only finds more
	return parseGitignore(dir, text)
}

// rulesAbove returns the rules that the folders above a starting point set for it.
func rulesAbove(files *tool.Files, start string) ignoreRules {
	var collect func(dir string) ignoreRules
	collect = func(dir string) ignoreRules {
		parent := filepath.Dir(dir)
		if parent == dir {
			return nil
		}
		return collect(parent).in(files, parent)
	}
	return collect(start).unlessHiding(start)
}

// unlessHiding drops the rules if they would hide all of a folder that was granted or named in order to be searched.
func (rules ignoreRules) unlessHiding(dir string) ignoreRules {
	_, hidesFolder := rules.ignore(dir, true)
	_, hidesAnyFile := rules.ignore(withSeparator(dir)+"\x01", false)
	if hidesFolder || hidesAnyFile {
		return nil
	}
	return rules
}

// ignore reports whether a path is ignored, and the pattern that decides it.
func (rules ignoreRules) ignore(path string, isDir bool) (pattern string, ignored bool) {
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
