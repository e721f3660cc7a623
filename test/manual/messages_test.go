package manual

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// A block marked `quoted` has messages that a test cannot easily provoke, so it is compared with the source instead.
func TestQuotedMessagesAreInTheSource(t *testing.T) {
	var source strings.Builder
	must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source.WriteString(readFile(t, path))
		}
		return err
	}))
	for _, b := range blocksIn(t, "text") {
		for piece := range strings.FieldsFuncSeq(b.text, func(r rune) bool { return r == '…' || r == '\n' }) {
			if piece = strings.Trim(piece, " :;,."); b.marked("quoted") && !strings.Contains(source.String(), piece) {
				t.Errorf("%s: no message has the words %q", b.place, piece)
			}
		}
	}
}
