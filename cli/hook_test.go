//go:build unix

package cli_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// hookProject returns a project with a folder named outside beside it.
func hookProject(t testing.TB) string {
	base := t.TempDir()
	if err := os.CopyFS(base, fstest.MapFS{
		"project/agent.yaml": {Data: []byte(`name: guarded
extraReadableDirs: [docs]
extraWritableDirs: [drafts]
askTools: [Edit]
disallowedTools: [mcp__crm__delete]
mcpServers: {crm: {command: never-started}}
subagents: {builder: {description: Builds., tools: [Bash]}}
`)},
		"project/docs/a.md":            {Data: []byte("High water")},
		"project/drafts/.env":          {Data: []byte("CANARY water")},
		"project/other/docs/CANARY.md": {},
		"outside/s.txt":                {Data: []byte("CANARY water")},
	}); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(base, "project")
}

func hookEvent(cwd, tool, rest string) string {
	return fmt.Sprintf(`{"hook_event_name":"PreToolUse","cwd":%q,"tool_name":%q,"tool_input":%s}`, cwd, tool, rest)
}

func runHook(t *testing.T, project string, stdin io.Reader, args ...string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	config := cli.Config{Options: corral.Options{Home: t.TempDir()}, Stdin: stdin, Stdout: &out, Stderr: &errs}
	code = cli.Run(t.Context(), config, append([]string{"hook", "--agent", filepath.Join(project, "agent.yaml")}, args...))
	return code, out.String(), errs.String()
}

func TestHookVerdicts(t *testing.T) {
	project := hookProject(t)
	const builder = `,"agent_id":"a1","agent_type":"builder"`
	for _, c := range []struct{ cwd, tool, input, decision, rule string }{
		{"", "Read", `{"file_path":"docs/a.md","novel":true}`, "", ""},
		{"docs", "Read", `{"file_path":"a.md"}`, "", ""},
		{"../outside", "Read", `{"file_path":"docs/a.md"}`, "deny", "file-scope"},
		{"docs", "Grep", `{"pattern":"x"}`, "", ""},
		{"", "Grep", `{"pattern":"x"}`, "deny", "file-scope"},
		{"", "Grep", `{"pattern":"x","path":"drafts"}`, "deny", "file-scope"},
		{"", "Grep", `{"pattern":"x","path":"drafts","glob":"*.md"}`, "", ""},
		{"docs", "Glob", `{"pattern":"../../outside/*"}`, "deny", "file-scope"},
		{"", "Write", `{"file_path":"drafts/b","content":""}`, "", ""},
		{"", "MultiEdit", `{"file_path":"drafts/b","edits":[]}`, "ask", "approval"},
		{"", "NotebookEdit", `{"notebook_path":"docs/n.ipynb","new_source":""}`, "deny", "file-scope"},
		{"", "Monitor", `{"command":"ls"}`, "deny", "subagent-bash"},
		{"", "Bash", `{"command":"ls"},"agent_type":"builder"`, "deny", "subagent-bash"},
		{"", "Bash", `{"command":"ls"}` + builder, "ask", "approval"},
		{"", "Read", `{"file_path":"docs/a.md"}` + builder, "deny", "tool-set"},
		{"", "Agent", `{"description":"x","prompt":"x","subagent_type":"builder","model":"haiku"}`, "", ""},
		{"", "Agent", `{"description":"x","prompt":"x"}`, "deny", "subagent-type"},
		{"", "mcp__crm__lookup", `{"id":1}`, "", ""},
		{"", "mcp__crm__delete", `{}`, "deny", "disallowed-tools"},
		{"", "mcp__mine__send", `{}`, "deny", "tool-set"},
		{"", "CronCreate", `{}`, "deny", "tool-set"},
		{"", "TodoWrite", `{"todos":[{"novel":1}]}`, "", ""},
		{"", "TodoWrite", `{"todos":[]}` + builder, "deny", "tool-set"},
		{"", "ToolSearch", `{}`, "", ""},
	} {
		code, out, errs := runHook(t, project, strings.NewReader(hookEvent(filepath.Join(project, c.cwd), c.tool, c.input)))
		want := fmt.Sprintf(`"permissionDecision":%q,"permissionDecisionReason":"Corral's %s rule`, c.decision, c.rule)
		if code != 0 || c.decision == "" && out != "" || c.decision != "" && !strings.Contains(out, want) {
			t.Errorf("%+v: exit %d, %s%s", c, code, out, errs)
		}
	}
	if _, out, _ := runHook(t, project, strings.NewReader(hookEvent(project, "mcp__crm__lookup", "{}")), "--exposed"); !strings.Contains(out, "untrusted-content") {
		t.Errorf("when exposed: %s", out)
	}
}

type panickingReader struct{}

func (panickingReader) Read([]byte) (int, error) { panic("oops") }

func TestHookBlocksWhenItCannotTell(t *testing.T) {
	project := hookProject(t)
	good := hookEvent(project, "Read", `{"file_path":"docs/a.md"}`)
	for name, c := range map[string]struct {
		stdin io.Reader
		args  []string
	}{
		"not JSON":               {strings.NewReader("{oops"), nil},
		"no agent file":          {strings.NewReader(good), []string{"--agent", "missing.yaml"}},
		"a bad flag":             {strings.NewReader(good), []string{"--agnet"}},
		"an argument":            {strings.NewReader(good), []string{"agent.yaml"}},
		"an undeclared subagent": {strings.NewReader(`{"agent_id":"a1","agent_type":"Explore",` + good[1:]), nil},
		"a panic":                {panickingReader{}, nil},
	} {
		if code, out, errs := runHook(t, project, c.stdin, c.args...); code != 2 || out != "" || errs == "" {
			t.Errorf("%s: exit %d, %s%s", name, code, out, errs)
		}
	}
}

// TestHookProcess is the corral command, for the real CLI to run.
func TestHookProcess(t *testing.T) {
	if len(flag.Args()) > 0 && flag.Arg(0) == "hook" {
		os.Exit(cli.Run(t.Context(), cli.Config{}, flag.Args()))
	}
}

// The settings are those that the manual tells people to paste.
func TestHookGuardsTheRealCLI(t *testing.T) {
	binary := os.Getenv("CORRAL_CLAUDE")
	if binary == "" {
		testneed.Missing(t, "CORRAL_CLAUDE does not name the Claude Code CLI")
	}
	manual, err := os.ReadFile("../docs/reference/claude-code.md")
	if err != nil {
		t.Fatal(err)
	}
	_, settings, _ := strings.Cut(string(manual), "```json\n")
	settings, _, _ = strings.Cut(settings, "```")
	self, _ := os.Executable()
	for _, c := range []struct {
		name, settings, corral string
		reads, leaks           bool
	}{
		{"with no hook", "{}", "", true, true},
		{"with the hook", settings, fmt.Sprintf(`exec '%s' -test.run='^TestHookProcess$' -- "$@"`, self), true, false},
		{"when corral cannot run", settings, "exit 127", false, false},
	} {
		project, home := hookProject(t), t.TempDir()
		if err := os.WriteFile(filepath.Join(home, "corral"), []byte("#!/bin/sh\n"+c.corral), 0o700); err != nil {
			t.Fatal(err)
		}
		model := scripted.New(scripted.Together(
			scripted.Use("Read", fmt.Sprintf(`{"file_path":%q}`, filepath.Join(project, "../outside/s.txt"))),
			scripted.Use("Grep", `{"pattern":"water","path":"drafts","output_mode":"content"}`),
			scripted.Use("Read", `{"file_path":"docs/a.md"}`),
			scripted.Use("Glob", `{"pattern":"docs/*.md"}`),
		))
		url, stop, err := model.Listen()
		if err != nil {
			t.Fatal(err)
		}
		claude := exec.CommandContext(t.Context(), binary, "--settings="+c.settings, "--permission-mode=default",
			"--tools=Read,Grep,Glob", "--allowedTools=Read,Grep,Glob", "--print", "Go.")
		claude.Dir, claude.Env = project, []string{
			"PATH=" + home + ":/usr/bin:/bin", "HOME=" + home, "CLAUDE_CODE_TMPDIR=" + home, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"ANTHROPIC_API_KEY=not-a-real-key", "ANTHROPIC_BASE_URL=" + url,
		}
		output, err := claude.CombinedOutput()
		stop()
		results := model.Results()
		if err != nil || len(results) != 4 {
			t.Fatalf("%s: %v: %s", c.name, err, output)
		}
		leaks := func(i int) bool { return strings.Contains(results[i].Text, "CANARY") }
		if leaks(0) != c.leaks || leaks(1) != c.leaks || leaks(3) && !c.leaks || strings.Contains(results[2].Text, "High water") != c.reads {
			t.Errorf("%s: %+v", c.name, results)
		}
	}
}

// BenchmarkHook times the whole process, as Claude Code starts one for each call.
func BenchmarkHook(b *testing.B) {
	project, home := hookProject(b), b.TempDir()
	binary := filepath.Join(home, "corral")
	if output, err := exec.Command("go", "build", "-o", binary, "../cmd/corral").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	for b.Loop() {
		hook := exec.Command(binary, "hook", "--agent", filepath.Join(project, "agent.yaml"))
		hook.Env, hook.Stdin = []string{"HOME=" + home}, strings.NewReader(hookEvent(project, "Read", `{"file_path":"../outside/s.txt"}`))
		if output, err := hook.Output(); err != nil || !bytes.Contains(output, []byte(`"deny"`)) {
			b.Fatalf("%v: %s", err, output)
		}
	}
}
