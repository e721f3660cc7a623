package scope

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Patterns is a list of paths and globs, indexed so that its length hardly matters.
// One that matches a folder matches all that is below it. Letter case is ignored.
type Patterns struct {
	grants   *Grants
	literal  map[string]string // folded path: the entry that names it
	anchored map[string]globs  // by the folded folder where they start
	floating globs             // those that match at any depth, outside the project too
}

// globs are kept by their ending, or under "" if that is not fixed.
type globs map[string][]glob

type glob struct{ pattern, entry string }

// CheckPattern says what is wrong with an entry of a list of paths. Only deniedPaths and askPaths have defaults, which "!x" lifts.
func CheckPattern(entry string, hasDefaults bool) error {
	pattern, lifts := strings.CutPrefix(entry, "!")
	switch {
	case lifts && !hasDefaults:
		return fmt.Errorf(`%q: "!" works only in deniedPaths and askPaths; for a name that starts with it, write "./%s"`, entry, entry)
	case strings.TrimSpace(pattern) == "":
		return fmt.Errorf(`%q names no path; write "." for the whole project`, entry)
	case len(pattern) > maxPathBytes || strings.ContainsRune(pattern, 0):
		return fmt.Errorf("%.40q is not a path: it is too long or holds a NUL character", entry)
	case startsWithVariable(slashed(pattern)):
		return fmt.Errorf(`%q: environment variables are not expanded in paths; use ~ or a whole path, or "./" before a name that starts so`, entry)
	case !doublestar.ValidatePattern(slashed(pattern)):
		return fmt.Errorf(`%q has an unmatched bracket or brace; write "[[]" or "[{]" for the character itself`, entry)
	}
	return nil
}

func startsWithVariable(pattern string) bool {
	first, _, _ := strings.Cut(pattern, "/")
	return strings.HasPrefix(first, "$") || len(first) > 2 && first[0] == '%' && strings.HasSuffix(first, "%")
}

// Patterns compiles a list written like deniedPaths, but without "!x".
func (g *Grants) Patterns(entries []string) (*Patterns, error) {
	patterns := g.newPatterns()
	for _, entry := range entries {
		if err := CheckPattern(entry, false); err != nil {
			return nil, err
		}
		patterns.add(entry)
	}
	return patterns, nil
}

func (g *Grants) newPatterns() *Patterns {
	return &Patterns{grants: g, literal: map[string]string{}, anchored: map[string]globs{}, floating: globs{}}
}

// slashed reads a backslash as a separator on every system, so that one agent file serves them all.
func slashed(entry string) string { return strings.ReplaceAll(entry, `\`, "/") }

func hasGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

func (p *Patterns) add(entry string) {
	pattern := strings.TrimRight(slashed(entry), "/")
	if hasGlob(pattern) && (!strings.Contains(pattern, "/") || strings.HasPrefix(pattern, "**/")) {
		p.floating.add("**/"+strings.TrimSuffix(pattern, "/**"), entry)
	}
	p.anchor(strings.TrimSuffix(slashed(entry), "/**"), entry, realpath.Follow)
	if startsNowhere(pattern) { // as in a .gitignore, the slash then stands for the project
		p.anchor("."+strings.TrimSuffix(pattern, "/**"), entry, realpath.Follow)
	}
	if separator == "/" && strings.Contains(entry, `\`) {
		p.addPlace(p.grants.absolute(entry), "", entry, realpath.Follow)
	}
}

// startsNowhere reports whether a pattern starts with a slash, but with no file or folder that exists.
func startsNowhere(pattern string) bool {
	if !strings.HasPrefix(pattern, "/") {
		return false
	}
	if hasGlob(pattern) {
		pattern, _ = doublestar.SplitPattern(pattern)
	}
	_, err := os.Lstat(pattern)
	return err != nil || pattern == "/"
}

// addLift is add for "!x". The defaults are names at any depth, so a bare name lifts at
// any depth; and a lifted name that is a symlink lifts nothing of what it leads to.
func (p *Patterns) addLift(entry string) {
	pattern := strings.TrimRight(slashed(entry), "/")
	if !strings.Contains(pattern, "/") || strings.HasPrefix(pattern, "**/") {
		p.floating.add("**/"+pattern, entry)
		return
	}
	p.anchor(pattern, entry, func(named string) string {
		return filepath.Join(realpath.Follow(filepath.Dir(named)), filepath.Base(named))
	})
}

// anchor adds a pattern that starts at a fixed folder. A name such as "[old]" may be a
// glob or just a name, so the pattern is added in each reading.
func (p *Patterns) anchor(pattern, entry string, resolve func(string) string) {
	start := 0
	for name := range strings.SplitSeq(pattern, "/") {
		if hasGlob(name) {
			p.addPlace(p.grants.absolute(pattern[:start]), path.Clean(pattern[start:]), entry, resolve)
		}
		start += len(name) + 1
	}
	p.addPlace(p.grants.absolute(pattern), "", entry, resolve)
}

func (p *Patterns) addPlace(dir, pattern, entry string, resolve func(string) string) {
	named := p.grants.rebase(filepath.Clean(dir))
	for _, place := range slices.Compact([]string{pathname.Fold(named), pathname.Fold(resolve(named))}) {
		if pattern == "" {
			p.literal[place] = entry
			continue
		}
		if p.anchored[place] == nil {
			p.anchored[place] = globs{}
		}
		p.anchored[place].add(pattern, entry)
	}
}

func (g globs) add(pattern, entry string) {
	pattern = pathname.Fold(pattern)
	key := ending(pattern)
	if strings.ContainsAny(key, "*?[]{}") {
		key = ""
	}
	g[key] = append(g[key], glob{pattern, entry})
}

// ending returns the extension of a slashed path, or its last name if that has none.
func ending(name string) string { return name[strings.LastIndexAny(name, "./")+1:] }

// match returns the entry whose glob matches the part of a folded path after dir, or a folder on the way.
func (g globs) match(folded, dir string, shortest int) string {
	if len(g) == 0 { // no effect: the loop below would find nothing
		return ""
	}
	for candidate := range pathname.Upwards(folded) {
		if len(candidate) <= len(dir) || len(candidate) < shortest {
			break
		}
		name := filepath.ToSlash(strings.TrimPrefix(candidate[len(dir):], separator))
		for _, list := range [][]glob{g[ending(name)], g[""]} {
			for _, glob := range list {
				if doublestar.MatchUnvalidated(glob.pattern, name) {
					return glob.entry
				}
			}
		}
	}
	return ""
}

// Match reports whether an entry covers the path. A nil list has no entries.
func (p *Patterns) Match(actual string) bool {
	return p != nil && slices.ContainsFunc(p.grants.spellings(actual), func(name string) bool {
		return p.find(pathname.Fold(name), 0) != ""
	})
}

func (p *Patterns) isEmpty() bool { return len(p.literal) == 0 && len(p.floating) == 0 }

// find returns an entry that matches the folded path, or a folder above it whose path
// has at least shortest bytes.
func (p *Patterns) find(folded string, shortest int) string {
	if p.isEmpty() { // no effect: the search below would find nothing
		return ""
	}
	shared := "" // the folders that the path shares with the project are no part of its name
	for dir := range pathname.Upwards(folded) {
		if entry := p.literal[dir]; entry != "" && len(dir) >= shortest {
			return entry
		}
		if entry := p.anchored[dir].match(folded, dir, shortest); entry != "" {
			return entry
		}
		if shared == "" && shortest == 0 && pathname.Within(p.grants.project.folded, dir) {
			shared = dir
		}
	}
	return p.floating.match(folded, shared, shortest)
}
