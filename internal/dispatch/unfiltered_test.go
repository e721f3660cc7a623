//go:build unix

package dispatch

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

func TestFindsDenied(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{"agent.yaml": {}, "docs/a.md": {}, "src/a.go": {}, "src/deep/.env": {}, "src/private/b.txt": {}}); err != nil {
		t.Fatal(err)
	}
	files, err := scope.New(scope.Config{Project: root, Readable: []string{root + "/docs", root + "/src"}, Denied: []string{"src/private"}})
	if err != nil {
		t.Fatal(err)
	}
	for call, want := range map[string]bool{
		`Grep {"path":"docs"}`:                       false,
		`Grep {"path":"src/a.go"}`:                   false,
		`Grep {"path":"src","glob":"**/*.{go,md}"}`:  false,
		`Glob {"pattern":"**/*.md"}`:                 false,
		`Grep {}`:                                    true,
		`Grep {"path":"src"}`:                        true,
		`Grep {"path":"src","glob":"*.TXT"}`:         true,
		`Grep {"path":"src","glob":"*.go .env"}`:     true,
		`Grep {"path":"src","glob":".env,*.go"}`:     true,
		`Grep {"path":"src","glob":"!*.go"}`:         true,
		`Grep {"path":"src","glob":"{.env,a/*.go}"}`: true,
		`Glob {"path":"src","pattern":"**"}`:         true,
	} {
		name, input, _ := strings.Cut(call, " ")
		if got, err := findsDenied(t.Context(), files, tool.Lookup(name).NameFilter, json.RawMessage(input)); err != nil || got != want {
			t.Errorf("%s: %+v, %v", call, got, err)
		}
	}
	if _, err := findsDenied(t.Context(), files, "glob", json.RawMessage(`{"path":"a\u0000"}`)); err == nil {
		t.Error("a path that cannot be resolved was searched")
	}
}

func FuzzNameFilter(f *testing.F) {
	f.Add("a/{b,c}/*")
	f.Fuzz(func(_ *testing.T, glob string) { nameFilter(glob)("a.go") })
}
