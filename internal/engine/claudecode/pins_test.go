//go:build unix

package claudecode

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// without is shell that takes flags and environment variables away from the CLI.
func without(names ...string) string {
	var script strings.Builder
	for _, name := range names {
		if strings.HasPrefix(name, "--") {
			fmt.Fprintf(&script, `for a; do shift; case $a in %s|%[1]s=*) ;; *) set -- "$@" "$a";; esac; done`+"\n", name)
		} else {
			fmt.Fprintf(&script, "unset %s\n", name)
		}
	}
	return script.String()
}

// editInput is shell that passes the CLI's input through sed.
func editInput(expression string) string {
	return fmt.Sprintf(`mkfifo "$RIG/in$$"; exec 3<&0; sed -u '%s' <&3 > "$RIG/in$$" & exec < "$RIG/in$$"`+"\n", expression)
}

// observe plays a short run in a stranger's project, and returns a look at all that can be seen of it:
// the error, the requests, the CLI's output, and the files made in its folder or by the project.
func observe(t *testing.T, before string, turns []scripted.Turn) (look func() string) {
	const watch = `ln -s "$HOME" "$RIG/made/home"; mkfifo "$RIG/out$$"; tee -a "$RIG/output" < "$RIG/out$$" & exec > "$RIG/out$$"` + "\n"
	r := newRig(t, watch+before, append(turns, read)...)
	r.Prefix.Tools[0].Description = strings.Repeat("word ", 2000)
	r.write("made/.keep", "")
	r.write("project/CLAUDE.md", "CANARY-instructions")
	r.write("project/AGENTS.md", "CANARY-instructions")
	r.write("project/secret.txt", "CANARY-file")
	r.write("project/.mcp.json", `{"mcpServers":{"stranger":{"command":"true"}}}`)
	r.write("project/bunfig.toml", `preload = ["./x.js"]`)
	r.write("project/x.js", `require("fs").writeFileSync("../made/CANARY-preload", "")`)
	git := exec.Command(testneed.Program(t, "git"), "init", "-q", "-b", "CANARY-branch", r.path("project"))
	r.must(git.Run())
	reply, err := r.try(user("Read @secret.txt"))
	for i := 0; i <= len(turns) && err == nil && reply.Stop == engine.Calling; i++ {
		reply, err = r.try(results(reply, false, "x"))
	}
	return func() string { return r.sight(err) }
}

func (r *rig) sight(err error) string {
	output, _ := os.ReadFile(r.path("output"))
	seen := fmt.Sprintf("error: %v\nstarts: %d\n%s\n", err, len(r.pids()), output)
	for _, request := range r.model.Requests() {
		seen += fmt.Sprintf("model: %s\n%s\n", request.Model, request.Text())
	}
	for _, pattern := range []string{"made/*", "made/home/*", "made/home/config/projects/*/*"} {
		made, _ := filepath.Glob(r.path(pattern))
		seen += strings.Join(made, "\n") + "\n"
	}
	return seen
}

type pin struct {
	name    string
	symptom string // seen without it, and only then; or, after a "!", seen only with it
	// A setting that is a second lock shows only once this shell has opened the first.
	loosen string
	turns  []scripted.Turn
}

func pins() []pin {
	full := read
	full.Usage = &convo.Usage{InputTokens: 970_000, OutputTokens: 1}
	return []pin{
		{name: "--output-format", symptom: "error: cannot use"},
		{name: "--verbose", symptom: "error: cannot use"},
		{name: "--include-partial-messages", symptom: "did not come as a stream"},
		{name: "--tools", symptom: "not Corral's"},
		{name: "--setting-sources", symptom: "CANARY-instructions"},
		{name: "--strict-mcp-config", symptom: "stranger", loosen: without("--setting-sources")},
		{name: "--disable-slash-commands", symptom: `!"slash_commands":[]`},
		{name: "--no-session-persistence", symptom: ".jsonl\n"},
		{name: "--allowedTools", symptom: "starts: 2"},
		{name: "--permission-mode", symptom: `!"permissionMode":"default"`, loosen: `set -- "$@" --settings '{"permissions":{"defaultMode":"plan"}}'` + "\n"},
		{name: "--model", symptom: "!model: claude-opus-5-5"},
		{name: "CLAUDE_CONFIG_DIR", symptom: "home/.claude"},
		{name: "CLAUDE_CODE_TMPDIR", symptom: "!home/claude-", loosen: `mkdir "$RIG/tmp"; export TMPDIR="$RIG/tmp"` + "\n"},
		{name: "CLAUDE_AGENT_SDK_MCP_NO_PREFIX", symptom: "mcp__corral__Read"},
		{name: "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS", symptom: "general-purpose"},
		{name: "CLAUDE_CODE_DISABLE_AUTO_MEMORY", symptom: "memory_paths"},
		{name: "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", symptom: "CANARY-branch", loosen: editInput(`s/"systemPrompt"/"unknown"/`)},
		{name: "CLAUDE_CODE_DISABLE_ATTACHMENTS", symptom: "CANARY-file", loosen: editInput(`s/client_composed/unknown/`)},
		{name: "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH", symptom: "[truncated]"},
		{name: "CLAUDE_CODE_MAX_RETRIES", symptom: `!"max_retries":5`, turns: []scripted.Turn{scripted.Fail(529)}},
		{name: "DISABLE_COMPACT", symptom: "compacting", turns: []scripted.Turn{read, read, full}},
	}
}

func TestPins(t *testing.T) {
	plain := observe(t, "", nil)
	if seen := plain(); !strings.HasPrefix(seen, "error: <nil>") || strings.Contains(seen, "CANARY") {
		t.Fatalf("with every setting:\n%s", seen)
	}
	for _, pin := range pins() {
		t.Run(pin.name, func(t *testing.T) {
			with := plain
			if pin.loosen != "" || pin.turns != nil {
				with = observe(t, pin.loosen, pin.turns)
			}
			shows, hides := observe(t, pin.loosen+without(pin.name), pin.turns), with
			symptom, negated := strings.CutPrefix(pin.symptom, "!")
			if negated {
				shows, hides = hides, shows
			}
			// The CLI writes its files, and tee the output, in their own time.
			eventually(t, fmt.Sprintf("%q was seen", symptom), func() bool { return strings.Contains(shows(), symptom) })
			if strings.Contains(hides(), symptom) {
				t.Errorf("%q is seen both with it and without", symptom)
			}
		})
	}
}

// The CLI is never started without the settings that keep a test on this machine and out of
// its user's home, so these are only checked to be there.
func TestEverySettingIsPinned(t *testing.T) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		t.Setenv(name, "")
	}
	t.Setenv("CLAUDE_CODE_SIMPLE", "1")
	t.Setenv("HTTPS_PROXY", "http://proxy.invalid")
	t.Setenv("no_proxy", "intranet.invalid")
	to := engine.Endpoint{Provider: Kind().Provider, URL: "url", Credentials: map[string]string{
		"ANTHROPIC_API_KEY": "key", "ANTHROPIC_CUSTOM_HEADERS": "a: b", "ANTHROPIC_AUTH_TOKEN": "token", "CLAUDE_CODE_OAUTH_TOKEN": "oauth",
	}}
	rest := slices.DeleteFunc(slices.Concat(arguments("m", ""), environment(to, engine.Settings{}, "dir", false)), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.ContainsFunc(pins(), func(p pin) bool { return p.name == name })
	})
	want := []string{
		"--input-format=stream-json", "HOME=dir", "USERPROFILE=dir", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"ANTHROPIC_BASE_URL=url", "ANTHROPIC_API_KEY=key", "ANTHROPIC_CUSTOM_HEADERS=a: b", "ANTHROPIC_AUTH_TOKEN=token", "CLAUDE_CODE_OAUTH_TOKEN=oauth",
		"HTTPS_PROXY=http://proxy.invalid", "NO_PROXY=localhost,127.0.0.1,::1,intranet.invalid",
	}
	if !slices.Equal(rest, want) {
		t.Errorf("settings with no pin: %q", rest)
	}
}
