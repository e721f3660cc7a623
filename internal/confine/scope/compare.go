package scope

import (
	"iter"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const separator = string(filepath.Separator)

// fold returns one spelling for all those that some file system takes for the same
// name. Whatever restricts is compared folded; whatever grants, as it is.
func fold(path string) string {
	for i := range len(path) {
		if path[i] >= utf8.RuneSelf {
			return norm.NFC.String(cases.Fold().String(norm.NFD.String(strings.Map(dropInvisible, path))))
		}
	}
	return strings.ToLower(path)
}

// dropInvisible removes the characters that HFS+ ignores in a name.
func dropInvisible(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

// upwards yields a clean path and then each folder above it.
func upwards(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		top := len(filepath.VolumeName(path)) + 1
		for path != "" && yield(path) && len(path) > top {
			path = path[:max(strings.LastIndexByte(path, filepath.Separator), top)]
		}
	}
}

// parents yields each folder above a clean path, the nearest first.
func parents(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := range upwards(path) {
			if dir != path && !yield(dir) {
				return
			}
		}
	}
}

// places is a set of paths. It maps each folded path to the path as it was added.
type places map[string]string

func (p places) add(paths ...string) {
	for _, path := range paths {
		p[fold(path)] = path
	}
}

// covering returns the deepest of the places that is the folded path or above it, or "".
func (p places) covering(folded string) string {
	for dir := range upwards(folded) {
		if _, ok := p[dir]; ok {
			return dir
		}
	}
	return ""
}
