package extension

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/setup/trust"
)

type files map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, want one with %q", err, text)
	}
}

// write makes a symlink of a text that starts with "-> ".
func (f files) write(t testing.TB, dir string) string {
	t.Helper()
	for name, text := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
	return dir
}

func plugin(name string) files {
	return files{
		manifestName: `{"name": "` + name + `", "version": "1.0.0"}`,
		".mcp.json":  `{"` + name + `": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.js"]}}`,
		"server.js":  "serve()",
	}
}

func newStore(t testing.TB) Store {
	t.Helper()
	project, err := trust.NewProject(t.TempDir())
	must(t, err)
	return Store{Home: t.TempDir(), Agent: "tutor", Project: project, UserHome: t.TempDir()}
}

func quiet(string) {}

func noVariables(name string) (string, error) { return "", errors.New(name + " is not set") }

func tryInstall(t testing.TB, store Store, scope Scope, source Source) (Extension, error) {
	candidate, err := store.Add(t.Context(), scope, Origin{Source: source}, Reach{}, quiet)
	if err != nil {
		return Extension{}, err
	}
	defer candidate.Close()
	if err := candidate.Install(t.Context()); err != nil {
		return Extension{}, err
	}
	return store.Find(candidate.Name, scope)
}

func install(t testing.TB, store Store, scope Scope, content files) Extension {
	t.Helper()
	installed, err := tryInstall(t, store, scope, Source{Folder: content.write(t, t.TempDir())})
	must(t, err)
	return installed
}

func update(t *testing.T, installed Extension, ref string) Extension {
	t.Helper()
	candidate, err := installed.Update(t.Context(), installed.Latest(ref), Reach{}, quiet)
	must(t, err)
	defer candidate.Close()
	must(t, candidate.Install(t.Context()))
	return candidate.Extension
}

// inClone returns a project's extension as someone with another home sees it.
func inClone(t *testing.T, installed Extension) Extension {
	t.Helper()
	store := installed.store
	store.Home = t.TempDir()
	cloned, err := store.Find(installed.Name, ForProject)
	must(t, err)
	return cloned
}

func accept(t *testing.T, installed Extension) {
	t.Helper()
	must(t, installed.store.Trust().Add([]trust.Permission{installed.Permission()}))
}

func wantNothingStored(t *testing.T, store Store) {
	t.Helper()
	left, _ := os.ReadDir(store.folder())
	if list, _ := store.List(ForAgent); len(left)+len(list) > 0 {
		t.Errorf("the store holds %v and the lock %v", left, list)
	}
}
