package gitfile

import (
	"bytes"
	"path"
	"strings"
	"testing"
)

// A command can write an index, so no name in one may lead out of the work tree.
func FuzzIndexEntries(f *testing.F) {
	stat := strings.Repeat("\x00", 62)
	f.Add([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x02" + stat + "a\x00" + stat + "../b\x00"))
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x02" + stat + "\x00a/b\x00" + stat + "\x01..\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		edited := Index{Data: bytes.Clone(data)}
		for entry := range (Index{Data: data}).Entries() {
			if full := "/tree/" + entry.Name; path.Clean(full) != full || strings.ContainsRune(full, 0) {
				t.Errorf("got %q", entry.Name)
			}
			edited.SetStat(entry, Stat{Size: 1})
			edited.Seal()
		}
	})
}
