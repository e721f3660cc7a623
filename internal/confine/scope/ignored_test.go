package scope

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

func TestIgnored(t *testing.T) {
	s := newSite(t, Config{Writable: []string{".", "granted"}}, ".gitignore = build/\n*.log\ngranted\n",
		"build/tracked", "build/old", "granted/a", "cache/.gitignore = *", "all = *", "none = # nothing")
	for _, args := range []string{"init -q", "add -f build/tracked"} {
		git := exec.Command(testneed.Program(t, "git"), strings.Fields(args)...)
		git.Dir = s.dir
		noError(t, git.Run())
	}
	cases := []struct {
		path          string
		was, is       Kind
		content, want string
	}{
		{"a.txt", Absent, File, "none", ""},
		{".gitignore", File, File, "all", ""},
		{"a.log", Absent, File, "none", "a.log"},
		{"build/old", File, Absent, "", "build"},
		{"build/tracked", File, File, "none", ""},
		{"granted/a", File, File, "none", ""},
		{"cache/.gitignore", File, Absent, "", ""},
		{"cache/a", Absent, File, "none", "cache/a"},
		{"venv", Absent, Folder, "", ""},
		{"venv/.gitignore", Absent, File, "all", ""},
		{"venv/bin", Absent, Folder, "", "venv/bin"},
		{"venv/bin/python", Absent, Link, "python3", "venv/bin"},
		{".git/HEAD", File, File, "none", ".git"},
		{".git/info/exclude", File, File, "all", ""},
	}
	var all []Change
	for _, c := range cases {
		all = append(all, Change{Path: s.at(c.path), Was: c.was, Is: c.is, Content: s.at(c.content)})
	}
	for i, length := range s.Ignored(all) {
		if got := all[i].Path[:length]; (got != "" || cases[i].want != "") && got != s.at(cases[i].want) {
			t.Errorf("of %s, git ignores %q, want %q", cases[i].path, got, cases[i].want)
		}
	}
}
