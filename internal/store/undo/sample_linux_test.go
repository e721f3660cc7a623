package undo

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The sample has two prompts in /project, the second of which was undone and redone.
func TestTheStoredSampleOfVersion1(t *testing.T) {
	s := newSite(t)
	s.must(os.CopyFS(s.base, os.DirFS("testdata/v1")))
	records, _ := filepath.Glob(filepath.Join(s.run.dir, "*.json"))
	for _, path := range append(records, filepath.Join(s.base, "written.jsonl")) {
		data, err := os.ReadFile(path)
		s.must(err)
		s.must(os.WriteFile(path, bytes.ReplaceAll(data, []byte(`"/project`), []byte(`"`+s.dir)), 0o600))
	}
	s.must(os.WriteFile(s.at("notes.md"), []byte("three\n"), 0o600))

	if all, err := s.run.Changes(Selection{All: true}); err != nil || !strings.Contains(all.Diff, "-one\n+three\n") {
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
