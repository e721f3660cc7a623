package undo

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/changes"
)

// sampleSite opens a stored sample, whose paths are in /project.
func sampleSite(t *testing.T, version string) *site {
	s := newSite(t)
	s.must(os.CopyFS(s.base, os.DirFS(filepath.Join("testdata", version))))
	records, _ := filepath.Glob(filepath.Join(s.run.dir, "*.json"))
	logs, _ := filepath.Glob(filepath.Join(s.base, "*.jsonl"))
	for _, path := range append(records, logs...) {
		s.rewrite(path, `"/project`, `"`+s.dir)
	}
	return s
}

func (s *site) rewrite(path string, pairs ...string) {
	data, err := os.ReadFile(path)
	s.must(err)
	s.must(os.WriteFile(path, []byte(strings.NewReplacer(pairs...).Replace(string(data))), 0o600))
}

// The sample has two prompts, the second of which was undone and redone.
func TestTheStoredSampleOfVersion1(t *testing.T) {
	s := sampleSite(t, "v1")
	s.must(os.WriteFile(s.at("notes.md"), []byte("three\n"), 0o600))

	if all, err := s.run.Changes(Selection{All: true}); err != nil || !strings.Contains(all.Text, "-one\n+three\n") {
		t.Errorf("got %+v, %v", all, err)
	}
	s.undo(false, false)
	s.holds("link", "two\n")
	s.holds("old/gone.txt", "gone\n")
	s.undo(false, false)
	s.holds("notes.md", "one\n")
	if found, err := Written(s.base, nil).Find(func(v Version) bool { return v.Exposed }); found.Path != s.at("notes.md") {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestVersion1HashedZerosLikeOtherBytes(t *testing.T) {
	s := newSite(t)
	before, after := strings.Repeat("\x00", 1<<17), strings.Repeat("\x00", 1<<18)
	s.save("a", before)
	s.write("a", after)
	for _, text := range []string{before, after} {
		hash, _ := changes.Hash(t.Context(), strings.NewReader(text))
		s.rewrite(s.run.file(1, change), hash, fmt.Sprintf("%x", sha256.Sum256([]byte(text))), `"version":2`, `"version":1`)
	}
	s.undo(false, false)
	s.holds("a", before)
}

// In the sample, a command removed a folder with two hard links, and made a sparse file longer.
func TestTheStoredSampleOfVersion2(t *testing.T) {
	s := sampleSite(t, "v2")
	s.save("holes", strings.Repeat("\x00", 128<<10))
	s.must(os.Chmod(s.at("holes"), 0o644))
	s.undo(false, false)
	s.holds("holes", strings.Repeat("\x00", 64<<10))
	s.holds("d/b", "one\n")
	a, _ := os.Stat(s.at("d/a"))
	if b, _ := os.Stat(s.at("d/b")); !os.SameFile(a, b) || a.ModTime().Unix() != 1000 {
		t.Errorf("got %v and %v", a, b)
	}
}
