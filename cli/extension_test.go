package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
)

// shelf is a project with an agent file and a plugin in the folder "crm". It is the current folder.
type shelf struct {
	*testing.T
	home  string
	typed string // by the user, at the next command
}

func newShelf(t *testing.T) *shelf {
	t.Chdir(t.TempDir())
	s := &shelf{T: t, home: t.TempDir()}
	s.write("agent.yaml", "name: tutor\n")
	s.write("crm/.claude-plugin/plugin.json", `{"name": "crm", "version": "1.0.0", "description": "Clears \u001b[2J screens.",
		"userConfig": {"token": {"sensitive": true, "required": true}, "region": {"default": "eu"}},
		"metadata": {"corral": {"hosts": ["crm.example"]}}}`)
	s.write("crm/.mcp.json", `{"crm": {"command": "touch", "args": ["ran", "${LANG}"]}}`)
	s.write("crm/commands/find.md", "Find $ARGUMENTS.")
	s.write("crm/hooks/hooks.json", "{}")
	return s
}

func (s *shelf) write(name, text string) {
	s.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		s.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
}

// run checks a command's exit code, that it printed each of parts, and that it printed no secret and no escape.
func (s *shelf) run(args string, code int, parts ...string) {
	s.Helper()
	var out strings.Builder
	config := cli.Config{Options: corral.Options{Home: s.home}, Stdin: strings.NewReader(s.typed), Stdout: &out, Stderr: &out}
	s.typed = ""
	if got := cli.Run(s.Context(), config, strings.Fields(args)); got != code {
		s.Fatalf("%s: exit %d, want %d:\n%s", args, got, code, &out)
	}
	for _, part := range parts {
		if !strings.Contains(out.String(), part) {
			s.Errorf("%s: no %q in:\n%s", args, part, &out)
		}
	}
	if strings.Contains(out.String(), "CANARY") || strings.Contains(out.String(), "\x1b") {
		s.Errorf("%s printed %q", args, &out)
	}
}

func TestExtensionAddShowsWhatIsAskedAndNeedsAYes(t *testing.T) {
	s := newShelf(t)
	for _, s.typed = range []string{"", "\n", "no\n", "yesterday\n"} {
		s.run("extension add crm", 3, "run touch ran", "hosts crm.example", "variables LANG", "/crm:find", "hooks never run", "--yes")
	}
	s.run("extension list", 0, "no extensions")
	s.typed = "Y\r\n"
	s.run("extension add crm", 0, "Installed crm 1.0.0 for the agent", "extension config crm token")
	s.run("extension list --json", 0, `"name":"crm"`, `"state":"on"`)
	s.run("trust", 0, "accepted")
}

func TestExtensionConfig(t *testing.T) {
	s := newShelf(t)
	s.run("extension add crm --yes --set regoin=us", 2, `"region"`)
	s.run("extension add crm --yes", 0)
	s.run("extension config crm", 0, "region = eu (the default)", "token = (required, and not set)")
	s.typed = "CANARY-typed-in\n"
	s.run("extension config crm token", 0, "token = (set, and secret)")
	s.run("extension config crm token", 2, "nothing was changed")
	s.run("extension config crm token=CANARY", 2, "at least")
	s.run("extension config crm region us", 0, "region = us", "token = (set, and secret)")
	s.run("extension config crm region= --allow-host b.example", 0, "region = eu (the default)", "b.example, crm.example")
	s.run("extension config crm --set region=ap", 0, "region = ap")
	s.run("extension info crm", 0, "token = (set, and secret)", "b.example")
	s.run("extension info crm --json", 0, `"hosts":["crm.example"]`, `"extraGrants":{"hosts":["b.example"]}`)

	s.run("extension remove crm", 3, "data and options")
	s.run("extension remove crm --yes", 0, "Removed")
	s.run("extension add crm --yes", 0, "It needs a value")
}

func TestExtensionUpdateShowsWhatIsNew(t *testing.T) {
	s := newShelf(t)
	s.run("extension add crm --yes", 0)
	s.write("crm/.claude-plugin/plugin.json", `{"name": "crm", "version": "2.0.0", "metadata": {"corral": {"readDirs": ["~"]}}}`)
	s.run("extension update", 3, "NEW        read the folders ~", "no longer  reach the hosts crm.example")
	s.run("extension list", 0, "1.0.0")
	s.run("extension update crm --yes", 0, "Installed crm 2.0.0")
	s.run("extension update crm --ref v3", 1, "only a git source")
}

func TestAClonesExtensionsAreRestoredOnceTrusted(t *testing.T) {
	s := newShelf(t)
	s.run("extension add crm --scope Project --yes", 0)
	clone := t.TempDir()
	if err := os.CopyFS(clone, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(clone)
	s.run("extension list", 0, "untrusted", "corral trust")
	s.run("extension restore", 1, "corral trust")
	s.run("trust --yes", 0, "install the extension crm 1.0.0 from ./crm", "crm.example")
	s.run("extension list", 0, "broken", "extension restore")
	s.run("extension restore", 0, "Restored crm")
	s.run("extension restore", 0, "already in place")
	s.run("extension disable crm", 0, "crm is disabled.")
	s.run("extension list --scope project", 0, "disabled")
}

func TestExtensionBadUsage(t *testing.T) {
	s := newShelf(t)
	s.run("extension add nowhere", 2, "neither a folder nor a git URL")
	s.run("extension add crm --scope user", 2, "agent, project")
	s.run("extension add crm --yes --allow-host a/b/c", 1, "a/b/c")
	s.run("extension info cmr", 1, "no extension")
	s.write("agent.yaml", "name: tutor\nmcpServers: {CRM_: {command: x}}")
	s.run("extension add crm --yes", 1, "clashes with the server CRM_ of the agent")
}

func TestInstallingTrustsOnlyTheFoundFileThatItWasDoneFor(t *testing.T) {
	s := newShelf(t)
	mine := filepath.Join(t.TempDir(), "agent.yaml")
	s.write(mine, "name: tutor\n")
	s.run("extension add crm --yes --project . --agent "+mine, 0)
	s.run("check TodoWrite", 2, "your extension crm", "corral trust")

	s.run("extension add crm --yes", 0)
	s.run("trust", 0, "accepted  use your extension crm")
	s.write("agent.yaml", "name: tutor\nmemory: true\n")
	s.run("check TodoWrite", 2, "remembers")
	s.run("check TodoWrite --project "+filepath.Dir(mine), 2, "your extension crm")
}
