package cli_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
)

// folder is a project in which a test types commands.
type folder struct {
	t         *testing.T
	dir, home string
	typed     string
}

func newFolder(t *testing.T, files map[string]string) *folder {
	f := &folder{t: t, dir: t.TempDir(), home: t.TempDir()}
	for name, text := range files {
		f.put(name, text)
	}
	return f
}

func (f *folder) put(name, text string) {
	path := filepath.Join(f.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		f.t.Fatal(err)
	}
}

func (f *folder) text(name string) string {
	data, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(data)
}

// expect runs a command, and returns all that it printed if that holds the parts.
func (f *folder) expect(code int, args []string, parts ...string) string {
	f.t.Helper()
	var out strings.Builder
	options := corral.Options{Home: f.home, Project: f.dir, Endpoint: corral.Endpoint{Key: "a-dummy-key"}}
	if got := cli.Run(f.t.Context(), cli.Config{Options: options, Stdin: strings.NewReader(f.typed), Stdout: &out, Stderr: &out}, args); got != code {
		f.t.Errorf("%q exited %d, want %d:\n%s", args, got, code, &out)
	}
	for _, part := range parts {
		if !strings.Contains(out.String(), part) {
			f.t.Errorf("%q did not print %q:\n%s", args, part, &out)
		}
	}
	return out.String()
}

func TestANewAgentPassesItsOwnChecklistAndTests(t *testing.T) {
	for name, typed := range map[string]string{
		"defaults": "\n\n\n\n",
		"answers":  "no good\nyes\r\nSay: \"hi\" # {name}\n..\nmis apuntes: año\nmis apuntes: año/out\n[out]\n",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, map[string]string{".gitignore": "build\r\n.env"})
			f.typed = typed
			f.expect(0, []string{"init"})
			f.expect(0, []string{"doctor"}, "No problems.")
			f.expect(0, []string{"test"}, "6 passed, 0 failed")
			if got := f.text(".gitignore"); got != "build\r\n.env\r\n.env.*\r\n!.env.example\r\n!.env.sample\r\n!.env.template\r\n" {
				t.Errorf(".gitignore is %q", got)
			}
		})
	}
}

func TestInitAddsOnlyTheIgnoreLinesThatAreMissing(t *testing.T) {
	for before, added := range map[string]string{
		"# .env is for keys\n!.env.example\n": ".env\n.env.*\n!.env.example\n!.env.sample\n!.env.template\n",
		"\ufeff.env\r\n.env.*\r\n":            "",
	} {
		f := newFolder(t, map[string]string{".gitignore": before})
		f.expect(0, []string{"init", "--yes"})
		if got := f.text(".gitignore"); got != before+added {
			t.Errorf("%q became %q", before, got)
		}
	}
}

func TestInitOverwritesNothingAndWritesNothingUnanswered(t *testing.T) {
	f := newFolder(t, map[string]string{"agent.test.yaml": "mine"})
	f.expect(1, []string{"init", "--yes"}, "agent.test.yaml")
	unanswered := newFolder(t, nil)
	unanswered.expect(2, []string{"init"}, "--yes")
	if f.text("agent.test.yaml") != "mine" || f.text("agent.yaml")+unanswered.text("agent.yaml") != "" {
		t.Error("a file was written")
	}
}

const guardedAgent = `name: trial
extraWritableDirs: [drafts]
deniedPaths:
  - drafts/old
  - drafts/private
askTools: [Edit]
subagents:
  reader: {description: Reads., tools: [Read]}
`

func TestCheckGivesTheVerdictItsRuleAndItsLine(t *testing.T) {
	f := newFolder(t, map[string]string{"agent.yaml": guardedAgent})
	const write = `{"file_path":"drafts/b.md","content":"x"}`
	f.expect(0, []string{"check", "Write", write}, "allow")
	f.expect(3, []string{"check", "Read", `{"file_path":"drafts/private/a"}`}, "deny (file-scope", "agent.yaml:5")
	f.expect(4, []string{"check", "--json", "Edit", `{"file_path":"drafts/a","old_string":"a","new_string":"b"}`}, `"rule":"approval"`, "agent.yaml:6")
	f.expect(3, []string{"check", "--as", "reader", "Write", write}, "tool-set", "agent.yaml:8")
	f.expect(3, []string{"check", "--mode", "Plan", "Write", write}, "plan")
	f.expect(3, []string{"check", "Read"}, "input")
	f.expect(2, []string{"check", "--as", "raeder", "Read"}, `"reader"`)
	f.expect(2, []string{"check", "Read", "{oops"}, "not JSON")
	f.expect(0, []string{"check"}, "trial\n  reads    drafts\n  writes   drafts\n", "reader\n  reads    drafts\n  writes   nothing\n")
	for _, dir := range []string{filepath.Join(f.dir, "drafts"), filepath.Join(f.home, "agents")} {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("check created %s", dir)
		}
	}
}

func TestTheTableFailsWhereAVerdictDiffers(t *testing.T) {
	f := newFolder(t, map[string]string{"agent.yaml": guardedAgent})
	f.expect(2, []string{"test"}, "no table")
	for table, want := range map[string]string{
		"cases: []":                           "nothing would be tested",
		"cases:\n- {tool: Read, expect: dny}": `agent.test.yaml:2: cases.0.expect: unknown verdict "dny"; did you mean "deny"?`,
	} {
		f.put("agent.test.yaml", table)
		f.expect(2, []string{"test"}, want)
	}
	f.put("agent.test.yaml", `cases:
- {tool: Read, input: {file_path: drafts/private/a}, expect: Deny}
- {name: open, tool: Read, input: {file_path: drafts/a}, expect: deny}
- {name: a slip, tool: Read, input: {path: drafts/private/a}, expect: deny}
- {tool: Write, as: reader, expect: deny, rule: tool-set}
- {tool: Read, input: {file_path: drafts/a}, mode: interactive, expect: ask, rule: step}
`)
	f.expect(1, []string{"test"}, "agent.test.yaml:3: open", "agent.test.yaml:4: a slip", "3 passed, 2 failed")
}

func TestDoctorPrintsFindingsAndNoSecret(t *testing.T) {
	f := newFolder(t, map[string]string{"agent.yaml": "name: a\nextraWritableDirs: [drafts]\nprompt: Never send CANARY-value to anyone; never delete CANARY-value.\n", "keys": "CRM_TOKEN=CANARY-value\n"})
	out := f.expect(1, []string{"doctor", "--env-file", filepath.Join(f.dir, "keys")}, "agent.yaml:3: problem (prompt)", "Fix: Add CRM_TOKEN to secrets")
	if strings.Contains(out, "CANARY") {
		t.Errorf("a secret was printed:\n%s", out)
	}
	f.put("agent.yaml", "name: a\nsettingSources: [user, project]\n")
	f.expect(2, []string{"doctor", "--json"}, `"level":"problem"`, "agent.yaml:2: settingSources")
}

func TestEveryCommandHasAnExample(t *testing.T) {
	f := newFolder(t, nil)
	f.expect(0, []string{"--version"}, "corral version")
	f.expect(0, []string{"completion", "bash"}, "corral")
	var visit func(path []string)
	visit = func(path []string) {
		_, commands, grouped := strings.Cut(f.expect(0, append(path, "--help")), "Available Commands:\n")
		if !grouped {
			f.expect(0, append(path, "--help"), "Examples:")
		}
		commands, _, _ = strings.Cut(commands, "\n\n")
		for line := range strings.Lines(commands) {
			if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
				visit(append(slices.Clip(path), name))
			}
		}
	}
	visit(nil)
}
