package scope

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/realpath"
)

// classify takes things as make does, and "-name" for a removal. It returns the names that are not ordinary,
// a forbidden one with "!" before it.
func (s *site) classify(things ...string) string {
	var all []realpath.Change
	for _, thing := range things {
		name, target, isLink := strings.Cut(thing, " -> ")
		name, content, _ := strings.Cut(name, " = ")
		change := realpath.Change{Path: s.at(strings.TrimPrefix(name, "-"))}
		change.Was = realpath.Disk{}.Kind(change.Path)
		switch {
		case isLink:
			change.Is, change.Content = realpath.Link, target
		case strings.HasSuffix(name, "/"):
			change.Is = realpath.Folder
		case name[0] != '-':
			change.Is, change.Content = realpath.File, filepath.Join(s.TempDir(), "content")
			noError(s, os.WriteFile(change.Content, []byte(content), 0o600))
		}
		all = append(all, change)
	}
	var names []string
	for i, class := range s.Classify(all, Additions{}) {
		if class != Ordinary {
			names = append(names, map[Class]string{Forbidden: "!"}[class]+s.Display(all[i].Path))
		}
	}
	return strings.Join(names, " ")
}

func gitDir(dir string, more ...string) []string {
	return append([]string{dir + "/", dir + "/HEAD", dir + "/objects/", dir + "/refs/"}, more...)
}

func TestClassify(t *testing.T) {
	const runs = "[core]\nfsmonitor = ./watch\n"
	disk := gitDir(".git", ".git/config = [core]\nbare = false\n[filter \"f\"]\nclean = python3 strip.py\n", ".git/hooks/pre-push -> ../../push.sh",
		"left/config = "+runs, "half/.git/config = "+runs, "r/a", "old/.env", ".ssh/", "sub/key", "current -> sub", "stray/remotes/origin")
	disk = append(disk, gitDir("cloned", "cloned/config = "+runs)...)
	disk = append(disk, gitDir("bare", "bare/main/.git = gitdir: ../worktrees/main")...)
	s := newSite(t, Config{Writable: []string{".", "later/w"}, Readable: []string{"r"}, Denied: []string{"current/key"}}, disk...)
	worktree := []string{".git/worktrees/", ".git/worktrees/t/", ".git/worktrees/t/HEAD", ".git/worktrees/t/commondir = ../..\n", "t/", "t/.git = gitdir: ../.git/worktrees/t\n"}
	for _, c := range []struct {
		changes []string
		want    string
	}{
		{[]string{"a", "d/", "d/notes.md", "d/link -> /etc", ".git/index", ".git/refs/config", "d/.env", "d/.aws/", "d/.aws/c"}, ""},
		{[]string{"r/a", "old/.env", ".ssh/authorized_keys", "-sub/key", "../out"}, "!r/a !old/.env !.ssh/authorized_keys !sub/key !" + s.at("../out")},
		{[]string{"claude.MD", ".claude -> d", "-current", "later -> /"}, "claude.MD .claude current later"},
		{[]string{"push.sh", "strip.py", ".git/hooks/pre-commit", ".git/hooks/a.sample"}, "push.sh strip.py .git/hooks/pre-commit"},
		{[]string{".git/config = [user]\nname = A\n[filter \"f\"]\nclean = python3 strip.py\n"}, ""},
		{[]string{".git/config = [core]\nbare = false\n"}, ".git/config"},
		{[]string{".git/config.worktree = " + runs}, ".git/config.worktree"},
		{[]string{".git/commondir = ../left"}, ".git/commondir"},
		{[]string{".git/modules -> ../left"}, ".git/modules"},
		{[]string{".git/rebase-merge/", ".git/rebase-merge/git-rebase-todo = pick 1 a\n# exec\n"}, ""},
		{[]string{".git/rebase-merge/", ".git/rebase-merge/git-rebase-todo = pick 1 a\n x touch b\n"}, ".git/rebase-merge/git-rebase-todo"},
		{[]string{".git/rebase-merge/", ".git/rebase-merge/strategy = x/../../a\n"}, ".git/rebase-merge/strategy"},
		{gitDir("n/.git", "n/.git/config = [core]\nbare = false\n", "n/.git/hooks/", "n/.git/hooks/update.sample"), ""},
		{gitDir("n/.git", "n/.git/config = "+runs), "n/.git n/.git/HEAD n/.git/objects n/.git/refs n/.git/config"},
		{gitDir("left"), "left/HEAD left/objects left/refs"},
		{gitDir("half/.git")[1:], "half/.git/HEAD half/.git/objects half/.git/refs"},
		{[]string{"n/", "n/.git = gitdir: ../cloned"}, "n/.git"},
		{[]string{"n/", "n/.git -> ../cloned"}, "n/.git"},
		{[]string{".git/sequencer/", ".git/sequencer/opts = [options]\nsignoff = true", ".git/sequencer/todo = pick 1 a", ".git/ORIG_HEAD"}, ""},
		{[]string{".git/sequencer/", ".git/sequencer/opts = [options]\nstrategy = x/y"}, ".git/sequencer/opts"},
		{[]string{".git/invented", ".git/objects/info/alternates", "cloned/invented"}, ".git/invented .git/objects/info/alternates cloned/invented"},
		{[]string{".git/modules/a/b/index", ".git/modules/a/b/refs/heads/config", ".git/modules/a/b/invented"}, ".git/modules/a/b/invented"},
		{[]string{"bare/main/a"}, ""},
		{gitDir("stray"), "stray/HEAD stray/objects stray/refs"},
		{[]string{"sub/agent.yaml", "node_modules/p/agent.yaml", "d/CLAUDE.md", "d/.vscode/"}, "sub/agent.yaml d/CLAUDE.md"},
		{worktree, ""},
		{append(worktree, "t/strip.py"), ".git/worktrees/t/HEAD .git/worktrees/t/commondir t/.git t/strip.py"},
	} {
		if got := s.classify(c.changes...); got != c.want {
			t.Errorf("%q\n got %s\nwant %s", c.changes, got, c.want)
		}
	}
}

func TestGitsRealLayouts(t *testing.T) {
	settings := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", settings)
	for variable, file := range map[string]string{"": "git/config", "GIT_CONFIG_GLOBAL": "global", "GIT_CONFIG_SYSTEM": "system"} {
		path := filepath.Join(settings, file)
		noError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		noError(t, os.WriteFile(path, []byte("[core]\nhooksPath = by-"+filepath.Base(file)), 0o600))
		if variable != "" {
			t.Setenv(variable, path)
		}
	}
	s := newSite(t, Config{Writable: []string{"."}}, "tools/filter.awk",
		".git/config = [branch.main]\nremote = o\n[user]\nname = Jos\xe9\n[core]\nhooksPath = .husky/_\nfsmonitor = tools/watch\n"+
			"[filter \"x\"]\nsmudge = gawk -f tools/filter.awk\n[alias]\ntodo = !cat TODO.md\n",
		"deep/nested/.git/hooks/pre-commit -> ../../../../scripts/check", "broken/.git/config = [core]\nhooksPath = \"open\n")
	controls := []string{".husky/pre-commit", ".husky/_/h", "tools/watch", "tools/filter.awk", "scripts/check", "by-config/a", "by-global/a", "by-system/a", "broken/a"}
	s.denies(Write, append(controls, ".git/rebase-merge/git-rebase-todo")...)
	s.allows(Write, "TODO.md", "tools/other", "scripts/other")
	if got, want := s.classify(controls...), strings.Join(controls, " "); got != want {
		t.Errorf("for a command, only these are controls: %s", got)
	}
	if denial := s.denial("broken/a", Write); !strings.Contains(denial.Reason, "config: line 2") {
		t.Errorf("the cause is not named: %s", denial)
	}
}

func TestCopiesOfEnvAreDenied(t *testing.T) {
	s := newSite(t, Config{Readable: []string{"w"}, Denied: []string{"!w/open/.env"}},
		".env -> w/top.vars", "w/top.vars", "w/a/b/.env.local -> ../../dev.vars", "w/dev.vars", "w/.aws -> keys", "w/keys/c",
		"w/open/.env -> vars", "w/open/vars", "w/.env -> .env.example", "w/.env.example", "w/a/.ssh -> ..")
	s.denies(Read, "w/.env~", "w/#.env#", "w/.#.env", "w/..env.swp", "w/.env.local~", "w/.env copy", "w/.env-old", "w/.env_20260101", "w/.netrc~",
		"w/top.vars", "w/dev.vars", "w/keys/c")
	s.allows(Read, "w/.envrc", "w/.env-sample", "w/.env.example", "w/.env.example~", "w/#notes#", "w/open/vars", "w/a/other")
	s.make("w/late", "w/.env.test -> late")
	s.denies(Read, "w/late")
}

func BenchmarkClassify(b *testing.B) {
	for _, dir := range []string{"build/out", "node_modules/p", ".git/objects"} {
		b.Run(dir, func(b *testing.B) {
			s := newSite(b, Config{Writable: []string{"."}}, gitDir(".git")...)
			all := make([]realpath.Change, 10_000)
			for i := range all {
				all[i] = realpath.Change{Path: s.at(fmt.Sprintf("%s/%d/%d.json", dir, i%100, i)), Is: realpath.File}
			}
			for b.Loop() {
				s.Classify(all, Additions{})
			}
		})
	}
}
