package gitignore

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/test/testneed"
)

func TestIgnored(t *testing.T) {
	dir := filepath.Join(realpath.Follow(t.TempDir()), "p[1]{x}")
	at := func(name string) string { return filepath.Join(dir, name) }
	for name, content := range map[string]string{
		".gitignore": "build/\n*.log\ngranted\n", "build/tracked": "", "build/old": "", "granted/a": "",
		"cache/.gitignore": "*", "all": "*", "none": "# nothing",
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(at(name)), 0o755), os.WriteFile(at(name), []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	s, err := scope.New(scope.Config{Project: dir, Writable: []string{dir, at("granted")}})
	for _, args := range []string{"init -q", "add -f build/tracked"} {
		git := exec.Command(testneed.Program(t, "git"), strings.Fields(args)...)
		git.Dir = dir
		if err := errors.Join(err, git.Run()); err != nil {
			t.Fatal(err)
		}
	}
	cases := []struct {
		path          string
		was, is       realpath.Kind
		content, want string
	}{
		{"a.txt", realpath.Absent, realpath.File, "none", ""},
		{".gitignore", realpath.File, realpath.File, "all", ""},
		{"a.log", realpath.Absent, realpath.File, "none", "a.log"},
		{"build/old", realpath.File, realpath.Absent, "", "build"},
		{"build/tracked", realpath.File, realpath.File, "none", ""},
		{"granted/a", realpath.File, realpath.File, "none", ""},
		{"cache/.gitignore", realpath.File, realpath.Absent, "", ""},
		{"cache/a", realpath.Absent, realpath.File, "none", "cache/a"},
		{"venv", realpath.Absent, realpath.Folder, "", ""},
		{"venv/.gitignore", realpath.Absent, realpath.File, "all", ""},
		{"venv/bin", realpath.Absent, realpath.Folder, "", "venv/bin"},
		{"venv/bin/python", realpath.Absent, realpath.Link, "python3", "venv/bin"},
		{".git/HEAD", realpath.File, realpath.File, "none", ".git"},
		{".git/info/exclude", realpath.File, realpath.File, "all", ""},
	}
	var all []realpath.Change
	for _, c := range cases {
		all = append(all, realpath.Change{Path: at(c.path), Was: c.was, Is: c.is, Content: at(c.content)})
	}
	for i, length := range Ignored(s, all) {
		if got := all[i].Path[:length]; (got != "" || cases[i].want != "") && got != at(cases[i].want) {
			t.Errorf("of %s, git ignores %q, want %q", cases[i].path, got, cases[i].want)
		}
	}
}
