package files

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

func TestSearchesAgreeWithGitOnExcludesAndNestedRepositories(t *testing.T) {
	p := newProject(t, map[string]string{".gitignore": "*.log\n"})
	git := func(dir string, arguments ...string) string {
		must(t, os.MkdirAll(p.path(dir), 0o755))
		command := exec.Command(testneed.Program(t, "git"), append([]string{"-c", "user.name=T", "-c", "user.email=t@example.test"}, arguments...)...)
		command.Dir, command.Env = p.path(dir), append(os.Environ(), "HOME="+t.TempDir(), "XDG_CONFIG_HOME=", "GIT_CONFIG_NOSYSTEM=1")
		out, err := command.Output()
		must(t, err)
		return string(out)
	}
	git(".", "init")
	git("drafts/inner", "init")
	git("drafts/inner", "commit", "--allow-empty", "-m", "first")
	git("drafts/inner", "worktree", "add", "../linked")
	p.write(".git/info/exclude", "*.tmp\n")
	p.write("drafts/inner/.git/info/exclude", "*.bak\n")
	var want []string
	for _, dir := range []string{"drafts/", "drafts/inner/", "drafts/linked/"} {
		for _, name := range []string{"a.log", "a.tmp", "a.bak"} {
			p.write(dir+name, "hit")
		}
		for name := range strings.FieldsSeq(git(dir, "ls-files", "--others", "--exclude-standard", "a.*")) {
			want = append(want, dir+name)
		}
	}
	if len(want) != 5 {
		t.Fatalf("git lists %q", want)
	}
	p.lists("Grep", args{"pattern": "hit"}, want...)
	p.lists("Grep", args{"pattern": "hit", "path": "drafts"}, want...)
}

func TestGlobLeavesOutWhatGitIgnoresUnlessItIsNamed(t *testing.T) {
	p := newProject(t, map[string]string{
		".gitignore":  "node_modules/\n*.log\ndrafts/dist/*\nbundle.js\n",
		"drafts/a.js": "", "drafts/bundle.js": "", "drafts/a.log": "", "drafts/dist/d.js": "", "drafts/node_modules/x/m.js": "",
	})
	p.gives("Glob", args{"pattern": "**/*.js"}, "drafts/a.js\n[What git ignores is left out. To list it, name its folder in the pattern or as path.]")
	p.lists("Glob", args{"pattern": "**/node_modules/**/m.js"}, "drafts/node_modules/x/m.js")
	p.lists("Glob", args{"pattern": "*.js", "path": "drafts/node_modules"}, "drafts/node_modules/x/m.js")
	p.lists("Glob", args{"pattern": "drafts/dist/*"}, "drafts/dist/d.js")
	p.says("Glob", args{"pattern": "{bundle.js,other}"}, "drafts/bundle.js\n")
	p.says("Glob", args{"pattern": "*.log"}, "drafts/a.log\n")
}

func TestGrepNamesAFolderThatItCannotList(t *testing.T) {
	p := newProject(t, map[string]string{"drafts/shut/a": "hit"})
	must(t, os.Chmod(p.path("drafts/shut"), 0))
	t.Cleanup(func() { _ = os.Chmod(p.path("drafts/shut"), 0o755) })
	if _, err := os.ReadDir(p.path("drafts/shut")); err == nil {
		t.Skip("this user can list any folder")
	}
	p.says("Grep", args{"pattern": "hit"}, "[Not fully searched: drafts/shut: you have no permission to list it.]")
}
