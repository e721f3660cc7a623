package scope

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/lookalike"
	"github.com/corral/corral/internal/text/pathname"
)

// asStored returns a real path with its accents encoded as on the disk. Unicode holds a composed
// and a decomposed name to be the same, and a model cannot tell which one it typed.
func asStored(actual string) string {
	if !strings.ContainsFunc(actual, func(r rune) bool { return r > unicode.MaxASCII }) {
		return actual
	}
	return matchNames(actual, norm.NFC.String)
}

// matchNames replaces each name of a real path that is not on the disk with one beside it that
// has the same key. It takes no symlink, so the result is a real path too.
func matchNames(actual string, key func(string) string) string {
	dir, rest := pathname.SplitRoot(actual)
	for name := range strings.SplitSeq(rest, separator) {
		if _, err := os.Lstat(pathname.Child(dir, name)); errors.Is(err, fs.ErrNotExist) {
			wanted := key(name)
			for _, entry := range list(dir) {
				if entry.Type()&fs.ModeSymlink == 0 && key(entry.Name()) == wanted {
					name = entry.Name()
					break
				}
			}
		}
		dir = pathname.Child(dir, name)
	}
	return dir
}

// Lookalike finds a file that the agent may read, and whose name differs from that of a
// missing one only in quotes, dashes or spaces. It returns its real path, and a sentence that says so.
func (s *Scope) Lookalike(missing Path) (actual, hint string) {
	actual = matchNames(missing.Real, lookalike.Fold)
	found := Path{Named: actual, Real: actual, Access: Read}
	if actual == missing.Real || s.Check(found) != nil || realpath.Regular(os.Lstat(actual)) != nil {
		return "", ""
	}
	return actual, fmt.Sprintf("the name of %q differs only in %s", s.Display(actual), lookalike.Difference(actual, missing.Real))
}
