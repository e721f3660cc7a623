package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
	"github.com/corral/corral/test/testregistry"
)

// shell runs a script in the project as the user would.
func (s *studio) shell(script string) string {
	s.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = s.project
	output, err := command.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestFromACloneToACommitAndBack(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds Go's library from nothing")
	}
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	testneed.Program(t, "git")
	for program, c := range map[string]struct {
		files               map[string]string
		fetch, source, test string
	}{
		"go": {map[string]string{
			"go.mod":        "module waters\n\ngo 1.22\n\nrequire tide.example/tide v1.0.0\n",
			"waters.go":     "package waters\n\nimport \"tide.example/tide\"\n\nconst PerWeek = tide.PerDay * 6\n",
			"water_test.go": "package waters\n\nimport \"testing\"\n\nfunc TestWeek(t *testing.T) {\n\tif PerWeek != 14 {\n\t\tt.Fail()\n\t}\n}\n",
		}, "GOPROXY=$REGISTRY GONOSUMDB=* GOFLAGS=-modcacherw go mod tidy; go env -w GOPROXY=off", "waters.go", "go test -vet=off"},
		"npm": {map[string]string{
			".gitignore":   "node_modules\n",
			"package.json": `{"scripts": {"test": "node test.js"}}`,
			"waters.js":    "exports.perWeek = require('tide').perDay * 6\n",
			"test.js":      "require('assert').equal(require('./waters').perWeek, 14)\n",
		}, "npm install --silent --no-audit --no-update-notifier --registry $REGISTRY tide", "waters.js", "npm ci && npm test"},
	} {
		t.Run(program, func(t *testing.T) {
			testneed.Program(t, program)
			s := &studio{T: t, project: t.TempDir(), home: t.TempDir(), model: scripted.New(
				scripted.Use("Edit", `{"file_path":"`+c.source+`","old_string":"* 6","new_string":"* 7"}`),
				scripted.Use("Bash", `{"command":"`+c.test+` && git commit -qam 'Count all seven days'"}`))}
			emptyHome(t)
			registry := testregistry.Serve(t)
			t.Setenv("REGISTRY", registry.URL)
			for name, text := range c.files {
				s.put(name, text)
			}
			s.put(".env", "LEVEL=debug\n")
			s.shell("git config --global user.name Owner; git config --global user.email owner@example.com; git init -q; " +
				c.fetch + "; git add -A; git commit -qm first")
			registry.Close() // the sandbox has only the user's caches

			stdout, stderr := s.command(0, "y\n", "init")
			if s.contains(stdout+stderr, "tracks the denied .env"); strings.Count(stdout+stderr, "[y/N]") != 1 {
				t.Errorf("want one question:\n%s%s", stdout, stderr)
			}
			t.Setenv("ANTHROPIC_API_KEY", "a-dummy-key")
			stdout, _ = s.command(0, "", "doctor")
			s.contains(stdout, "No problems.")

			s.patience = 10 * patience
			_, stderr = s.command(0, "", "run", "fix it")
			s.lacks(stderr, "deny ", "failed")
			s.contains(s.shell("git log --format='%an: %s' --stat"), "Owner: Count all seven days", c.source)

			s.command(0, "", "undo", "--yes")
			if got := s.shell("git log --format=%s; git status --short " + c.source + " .env; git fsck --no-dangling"); got != "first" {
				t.Errorf("after the undo:\n%s", got)
			}
		})
	}
}

// emptyHome gives the test a user who has set nothing up.
func emptyHome(t *testing.T) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"GO", "GIT_", "XDG_", "NPM_"} {
			if strings.HasPrefix(strings.ToUpper(name), prefix) && name != "GOROOT" {
				t.Setenv(name, "") // so that it is restored
				os.Unsetenv(name)
			}
		}
	}
	t.Setenv("HOME", t.TempDir())
}
