package trust

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newProject(t *testing.T, files ...string) Project {
	t.Helper()
	project, err := NewProject(t.TempDir())
	must(t, err)
	for _, name := range files {
		path := filepath.Join(project.Dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(name), 0o600))
	}
	return project
}

func TestAcceptanceBelongsToOneProjectAndOneStateOfAPermission(t *testing.T) {
	store := Store{AgentDir: t.TempDir(), Project: newProject(t)}
	other := Store{AgentDir: store.AgentDir, Project: newProject(t)}
	permission := NewPermission("server", "run a", "a")
	must(t, store.Add([]Permission{permission}))
	missing := func(store Store, permission Permission) bool {
		record, err := store.Read()
		must(t, err)
		return len(record.Missing([]Permission{permission})) > 0
	}
	if missing(store, permission) || missing(store, NewPermission("server", "reworded", "a")) {
		t.Error("what was accepted is missing")
	}
	if !missing(store, NewPermission("server", "run a", "b")) || !missing(other, permission) {
		t.Error("acceptance covers other facts or another project")
	}
	must(t, other.Add([]Permission{permission}))
	must(t, store.Revoke())
	if !missing(store, permission) || missing(other, permission) {
		t.Error("revoking must clear this project and no other")
	}
}

func TestAcceptancesAtOnceAreAllKept(t *testing.T) {
	store := Store{AgentDir: t.TempDir(), Project: newProject(t)}
	var group sync.WaitGroup
	for i := range 6 {
		group.Go(func() {
			if err := store.Add([]Permission{NewPermission(fmt.Sprint(i), "")}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if record, err := store.Read(); err != nil || len(record.Permissions) != 6 {
		t.Errorf("got %v, %v", record, err)
	}
}

func TestADamagedOrNewerFileIsRefusedAndKept(t *testing.T) {
	for _, text := range []string{`{"version": 1, "proj`, `{"version": 2}`} {
		store := Store{AgentDir: t.TempDir(), Project: newProject(t)}
		must(t, os.WriteFile(store.path(), []byte(text), 0o600))
		_, readErr := store.Read()
		for _, err := range []error{readErr, store.Add([]Permission{NewPermission("a", "")}), store.Revoke()} {
			if err == nil || !strings.Contains(err.Error(), fileName) {
				t.Errorf("%s: got %v, want an error that names the file", text, err)
			}
		}
		if kept, _ := os.ReadFile(store.path()); string(kept) != text {
			t.Errorf("the file became %s", kept)
		}
	}
}

func TestNamed(t *testing.T) {
	project := newProject(t, "server.js", "my server.js", "conf.json", "data.db", "package.json", "tools/srv.py", "tools/package.json", "cmd/s/main.go", "bin/s", "docs/a.md")
	for _, test := range []struct {
		args []string
		env  map[string]string
		want string
	}{
		{args: []string{"node", "server.js", "--config=conf.json", "--db", "data.db"}, want: "conf.json server.js"},
		{args: []string{"node", "my server.js"}, want: "my server.js server.js"},
		{args: []string{"sh", "-c", "cd .; exec node 'server.js'"}, want: "server.js"},
		{args: []string{"node", "server"}, want: "server.js"},
		{args: []string{"node", "."}, want: "package.json"},
		{args: []string{"npm", "start"}, want: ".npmrc package.json"},
		{args: []string{"npx", "-y", "files", ".", "docs", "https://a.example/x.js"}, want: ".npmrc"},
		{args: []string{"python3.12", "-m", "tools.srv"}, want: "tools/srv.py"},
		{args: []string{"go", "run", "./cmd/s"}, want: "cmd/s/main.go"},
		{args: []string{filepath.Join(project.Dir, "bin", "s")}, want: "bin/s"},
		{args: []string{"./unbuilt", "serve", "later.py"}, want: "later.py unbuilt"},
		{args: []string{"x"}, env: map[string]string{"NODE_OPTIONS": "--require ./server.js", "CONF": "conf.json"}, want: "server.js"},
		{args: []string{"s"}, env: map[string]string{"PATH": filepath.Join(project.Dir, "bin")}, want: "bin/s"},
		{args: []string{"sh", "-c", "cd bin && ./s"}, want: "bin/s"},
		{args: []string{"uv", "--directory", "tools", "run", "srv.py"}, want: "pyproject.toml srv.py tools/srv.py"},
		{args: []string{"npm", "--prefix=tools", "start"}, want: ".npmrc package.json tools/package.json"},
	} {
		var names []string
		for _, path := range (Command{Dir: project.Dir, Args: test.args, Env: test.env}).Files() {
			name, _ := project.Name(path)
			names = append(names, name)
		}
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("%q names %q, want %q", test.args, got, test.want)
		}
	}
}

func TestFilesFollowContentsAndLinks(t *testing.T) {
	project, outside := newProject(t, "a.js"), newProject(t, "b.js", "c.js")
	script := filepath.Join(project.Dir, "a.js")
	var seen []string
	for _, change := range []func() error{
		func() error { return nil },
		func() error { return os.WriteFile(script, []byte("b.js"), 0o600) },
		func() error { os.Remove(script); return os.Symlink(filepath.Join(outside.Dir, "b.js"), script) },
		func() error { os.Remove(script); return os.Symlink(filepath.Join(outside.Dir, "c.js"), script) },
	} {
		must(t, change())
		permissions, err := project.Files("the server", []string{script, filepath.Join(project.Dir, "missing.js"), filepath.Join(outside.Dir, "b.js")})
		if err != nil || len(permissions) != 1 || slices.Contains(seen, permissions[0].SHA256) {
			t.Fatalf("after %d changes got %v, %v; want one new power", len(seen), permissions, err)
		}
		seen = append(seen, permissions[0].SHA256)
	}
}

func FuzzNamed(f *testing.F) {
	f.Add("sh", "-c", "node a.js --x=; =")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, program, first, second string) {
		for _, path := range (Command{Dir: dir, Args: []string{program, first, second}, Env: map[string]string{"PATH": second}}).Files() {
			if !filepath.IsAbs(path) {
				t.Errorf("%q is not absolute", path)
			}
		}
	})
}
