package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
)

func TestInitInARepositoryWritesACoderAndAsksOnce(t *testing.T) {
	f := newFolder(t, map[string]string{"go.mod": "module a\n", "web/package.json": "{}", ".git/HEAD": "ref: refs/heads/main\n"})
	f.typed = "Sí\n"
	out := f.expect(0, []string{"init"}, "agent.yaml", "agent.test.yaml", ".gitignore: .env", "proxy.golang.org", "registry.npmjs.org")
	if strings.Count(out, "?") != 1 || strings.Contains(out, "pypi.org") {
		t.Errorf("want one question, and the hosts of two languages:\n%s", out)
	}
	f.expect(0, []string{"test"}, "7 passed, 0 failed")
}

func TestInitTrustsNothingUnasked(t *testing.T) {
	for _, args := range [][]string{{"init", "--yes"}, {"init"}} {
		f := newFolder(t, map[string]string{"Cargo.toml": ""})
		f.expect(0, args)
		f.expect(2, []string{"check"}, "corral trust")
	}
}

func TestInitTellsCodeFromDocuments(t *testing.T) {
	for _, c := range []struct {
		file, flag string
		coder      bool
	}{
		{"notes.md", "--yes", false},
		{"one-of-many/go.mod", "--yes", false},
		{"go.mod", "--coder=false", false},
		{"notes.md", "--coder", true},
		{"requirements-dev.txt", "--yes", true},
	} {
		f := newFolder(t, map[string]string{c.file: ""})
		f.expect(0, []string{"init", "--yes", c.flag})
		f.expect(0, []string{"test", "--agent", filepath.Join(f.dir, "agent.yaml")}, " 0 failed")
		if strings.Contains(f.text("agent.yaml"), "mainAgent: true") != c.coder {
			t.Errorf("%+v gave:\n%s", c, f.text("agent.yaml"))
		}
	}
	home := newFolder(t, map[string]string{"package.json": "{}"})
	t.Setenv("HOME", home.dir)
	t.Setenv("USERPROFILE", home.dir)
	home.expect(2, []string{"init", "--coder"}, "your home")
}

func TestUnderASpanishLocaleSAsksAgain(t *testing.T) {
	for locale, code := range map[string]int{"es_MX.UTF-8": 0, "en_GB.UTF-8": 3} {
		t.Setenv("LC_ALL", locale)
		f := newFolder(t, map[string]string{"agent.yaml": "name: a\nmemory: true\n"})
		f.typed = "s\nsi\n"
		f.expect(code, []string{"trust"})
	}
}

func TestTheAgentFileIsFoundFromASubfolder(t *testing.T) {
	f := newFolder(t, map[string]string{
		"agent.yaml": "name: topmost\n", "src/deep/a": "", "src/clone/.git/HEAD": "",
		"needy/agent.yaml": "name: needy\nmemory: true\n", "needy/src/a": "",
		"home/agent.yaml": "name: home\n", "home/notes/a": "",
		"shared/agent.yaml": "name: planted\n", "shared/mine/a": "",
	})
	t.Setenv("HOME", filepath.Join(f.dir, "home"))
	if err := os.Chmod(filepath.Join(f.dir, "shared"), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(filepath.Join(f.dir, "src/deep"), filepath.Join(f.dir, "needy/link")); err != nil {
		t.Skip(err)
	}
	for dir, want := range map[string]string{
		"src/deep":    "topmost",
		"needy/link":  "topmost",
		"needy/src":   "corral trust",
		"src/clone":   "no agent file",
		"home/notes":  "no agent file",
		"shared/mine": "no agent file",
	} {
		t.Chdir(filepath.Join(f.dir, dir))
		var out strings.Builder
		cli.Run(t.Context(), cli.Config{Options: corral.Options{Home: f.home}, Stdout: &out, Stderr: &out}, []string{"check"})
		if !strings.Contains(out.String(), want) {
			t.Errorf("in %s, want %q:\n%s", dir, want, &out)
		}
	}
}
