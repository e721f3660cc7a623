package tool

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/test/testledger"
)

func TestFilesReachOnlyWhatWasJudged(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for _, name := range []string{"a", "b"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	granted, _ := scope.New(scope.Config{Project: dir, Writable: []string{dir}, Knowledge: filepath.Join(dir, "notes")})
	mask, _ := redact.New(nil)
	path := func(name string, access scope.Access) scope.Path {
		resolved, _ := granted.Resolve(name, access)
		return resolved
	}
	files := NewFiles(FilesConfig{Ledger: testledger.Direct{}, Context: context.Background(), Scope: granted, Mask: mask, Judged: []scope.Path{path("a", scope.Read), path("c", scope.Write)}})
	for _, other := range []scope.Path{path("b", scope.Read), path("notes/x.md", scope.ReadKnowledge)} {
		if _, err := files.Open(other); !errors.Is(err, errUnclaimed) {
			t.Errorf("opening %s: %v", other.Named, err)
		}
	}
	for _, name := range []string{"a", "b"} {
		err := files.WriteFile(path(name, scope.Write), []byte("new"))
		if text, _ := os.ReadFile(filepath.Join(dir, name)); !errors.Is(err, errUnclaimed) || string(text) != "old" {
			t.Errorf("writing %s: %q, %v", name, text, err)
		}
	}
	file, err := files.Open(path("a", scope.Read))
	if err := errors.Join(err, file.Close(), files.CreateFile(path("c", scope.Write), []byte("new"))); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(files.Cited(), []string{filepath.Join(dir, "a")}) || !slices.Equal(files.Changed().Paths, []string{"c"}) {
		t.Errorf("recorded %q and %+v", files.Cited(), files.Changed())
	}
}
