package pathname

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold returns one spelling for all the spellings that some file system takes for the same name.
// Compare folded paths in a rule that restricts, and exact paths in a rule that grants.
func Fold(path string) string {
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

// Set is a set of clean paths. It maps each folded path to the path as it was added.
type Set map[string]string

// Add adds paths to the set.
func (s Set) Add(paths ...string) {
	for _, path := range paths {
		s[Fold(path)] = path
	}
}

// Has reports whether the set holds a folded path.
func (s Set) Has(folded string) bool {
	_, found := s[folded]
	return found
}

// Covering returns the deepest member that is the folded path or a folder above it, or "".
func (s Set) Covering(folded string) string {
	for dir := range Upwards(folded) {
		if s.Has(dir) {
			return dir
		}
	}
	return ""
}
