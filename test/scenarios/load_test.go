package scenarios

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/setup/agentfile"
)

func loadText(t testing.TB, text string) (*corral.Agent, error) {
	dir := t.TempDir()
	file := filepath.Join(dir, "agent.yaml")
	if err := errors.Join(os.WriteFile(file, []byte(text), 0o644), os.Mkdir(filepath.Join(dir, "rubrics"), 0o755)); err != nil {
		t.Fatal(err)
	}
	return corral.Load(file, corral.Options{Home: t.TempDir(), Vouch: true})
}

func TestLoadNamesTheLineTheWordAndTheFix(t *testing.T) {
	for text, want := range map[string][]string{
		"deniedPath: [x]":                                        {":2:", `"deniedPath"`, `"deniedPaths"`},
		"DeniedPaths: [x]":                                       {":2:", `"deniedPaths"`},
		"limits:\n  maxTurn: 3":                                  {":3:", "limits.maxTurn", `"maxTurns"`},
		"mode: autonomus":                                        {":2:", `"autonomus"`, `"autonomous"`},
		"settingSources: [user]":                                 {":2:", `"user"`, "project"},
		"disallowedTools:\n- Read\n- Wirte":                      {":4:", `"Wirte"`, `"Write"`},
		"tools: [read]":                                          {":2:", `"Read"`},
		"askTools: [Wirte*]":                                     {":2:", "Wirte*"},
		"allowedTools: ['Bash(git:*)']":                          {":2:", "whole tool"},
		"subagents:\n  a: {description: x, tools: [Bsh]}":        {":3:", `"Bash"`},
		"subagents:\n  a: {tools: [Read]}":                       {":3:", "description"},
		"tools:":                                                 {":2:", "write []"},
		"extraWritableDirs: drafts":                              {":2:", "takes a list"},
		"extraWritableDirs: ['']":                                {":2:", "needs a name"},
		"extraWritableDirs: [agent.yaml]":                        {":2:", "is a file"},
		"extraReadableDirs: [rubric]":                            {":2:", `"rubrics"`},
		"extraReadableDirs: [~]":                                 {":2:", `"~"`},
		"sources: sources":                                       {":2:", "{dir:"},
		"sources: {}":                                            {":2:", "needs a name"},
		"deniedPaths:\n- !.env":                                  {":3:", "quotes"},
		"deniedPaths:\n- **/*.key":                               {":3:", "quotes"},
		"deniedPaths: [a]\ndeniedPaths: [b]":                     {":3:", "twice", "line 2"},
		"---\ndeniedPaths: [a]":                                  {":3:", "second"},
		"memory: perhaps":                                        {":2:", "true or false"},
		"limits: {maxTurns: 1.5}":                                {":2:", "whole number"},
		"limits: {maxSubagents: 0}":                              {":2:", "-1"},
		"limits: {approvalTimeout: 30}":                          {":2:", "unit"},
		"prompt: a\npromptFile: b":                               {":3:", "keep one"},
		"promptFile: agent.yml":                                  {":2:", `"agent.yaml"`},
		"mcpServers:\n  a: {command: x, url: 'http://a.test'}":   {":3:", "not both"},
		"mcpServers:\n  a__b: {command: x}":                      {":3:", "underscores"},
		"shell: {env: [ANTHROPIC_API_KEY]}":                      {":2:", "credential"},
		"web: {search: true}":                                    {":2:", "allowedDomains"},
		"sandbox: reduced\nshell: {allowedHosts: [example.com]}": {":3:", "sandbox: full"},
		"limits: {approvalTimeout: 2d}":                          {":2:", `"2d"`, "48h"},
		"shell: &s {}\nweb:\n  <<: *s":                           {":4:", "write the keys out"},
		"deniedPaths: [$HOME/diary]":                             {":2:", "not expanded"},
		"untrusted: {paths: ['%APPDATA%\\mail']}":                {":2:", "not expanded"},
		"prompt:\u00a0a\nmode: plan":                             {"no-break"},
		"prompt: caf\xe9":                                        {"UTF-8"},
	} {
		t.Run(text, func(t *testing.T) {
			_, err := loadText(t, "name: trial\n"+text+"\n")
			if !errors.Is(err, corral.ErrInvalid) {
				t.Fatalf("got %v, want ErrInvalid", err)
			}
			holds(t, err.Error(), append(want, "agent.yaml:")...)
		})
	}
}

func TestLoadNeedsANameThatIsNoPath(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "name: ../other\n", "- a\n"} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), "agent.yaml:1") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAValueInPlaceOfASecretsNameIsNotQuoted(t *testing.T) {
	_, err := loadText(t, "name: trial\nsecrets: [TOKEN=hunter2-hunter2]\n")
	if err == nil {
		t.Fatal("it loaded")
	}
	lacks(t, err.Error(), "hunter2")
}

func TestAFileAsPeopleSaveItLoadsLikeACleanOne(t *testing.T) {
	const clean = "deniedPaths: [drafts/private]\nname: trial\nmode: plan\nsandbox: off\nprompt: |\n  Año\n  nuevo\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want, err := loadText(t, clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       utf16,
		"letter case":  strings.NewReplacer("plan", "Plan", "off", "OFF").Replace(clean),
		"markers":      "---\n" + clean + "askTools:\n#  - Write\n---\n",
		"JSON":         "{\n\t\"name\": \"trial\", \"mode\": \"plan\", \"sandbox\": \"off\",\n\t\"deniedPaths\": [\"drafts\\/private\"], \"prompt\": \"A\\u00f1o\\nnuevo\\n\"}",
	} {
		got, err := loadText(t, text)
		if err != nil || !reflect.DeepEqual(got.Spec(), want.Spec()) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAFilePastedWithItsFenceIsToldSo(t *testing.T) {
	if _, err := loadText(t, "```yaml\nname: trial\n```\n"); err == nil || !strings.Contains(err.Error(), "remove the ```") {
		t.Errorf("got %v", err)
	}
}

func TestAnEmojiInJSONLoads(t *testing.T) {
	agent, err := loadText(t, `{"name": "trial", "prompt": "\ud83d\uDE00 \\ud83d\\ude00 \\\ud83d\ude00"}`)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "prompt", agent.Spec().Prompt, `😀 \ud83d\ude00 \😀`)
}

func TestASpecSurvivesSavingAndLoading(t *testing.T) {
	for _, spec := range []corral.Spec{
		{Name: "bare"},
		{
			Name: "none", Tools: corral.List{}, SettingSources: corral.List{},
			MCPServers: map[string]corral.MCPServer{"crm": {Command: "crm", Tools: corral.List{}}},
			Limits:     corral.Limits{MaxTurns: corral.NoLimit, ApprovalTimeout: corral.Duration(90 * time.Second)},
		},
		{Name: "patient", Sandbox: corral.SandboxOff, DeniedPaths: []string{"!.env", "**/*.key"}, Limits: corral.Limits{ApprovalTimeout: corral.NoLimit}},
	} {
		for _, marshal := range []func(any) ([]byte, error){json.Marshal, yaml.Marshal} {
			text, err := marshal(spec)
			if err != nil {
				t.Fatal(err)
			}
			agent, err := loadText(t, string(text))
			if err != nil || !reflect.DeepEqual(agent.Spec(), spec) {
				t.Errorf("%s came back as %+v, %v", text, agent, err)
			}
		}
	}
}

func TestAliasesCannotMultiplyAFile(t *testing.T) {
	var text strings.Builder
	text.WriteString("name: a\naskTools: &many [" + strings.Repeat("Read,", 5000) + "]\nsubagents:\n")
	for i := range 5000 {
		text.WriteString("  s" + strings.Repeat("x", i%50) + string(rune('a'+i/50%26)) + string(rune('a'+i/1300)) + ": {description: x, tools: *many}\n")
	}
	if _, err := loadText(t, text.String()); err == nil || !strings.Contains(err.Error(), "expands") {
		t.Errorf("got %.200v", err)
	}
}

func TestNewRefusesAToolThatIsUnfit(t *testing.T) {
	run := func(context.Context, nothing) (string, error) { return "", nil }
	for want, unfit := range map[string]corral.Tool{
		"taken":      corral.NewTool(corral.ToolInfo{Name: "bash"}, run),
		"mcp__crm":   corral.NewTool(corral.ToolInfo{Name: "mcp__crm__send"}, run),
		"not a name": corral.NewTool(corral.ToolInfo{Name: "send mail"}, run),
		"both":       corral.NewTool(corral.ToolInfo{Name: "x", ReadOnly: true, Destructive: true}, run),
		"struct":     corral.NewTool(corral.ToolInfo{Name: "x"}, func(context.Context, int) (int, error) { return 0, nil }),
		"NewTool":    {},
	} {
		if _, err := corral.New(corral.Spec{Name: "a"}, corral.Options{Tools: []corral.Tool{unfit}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a word of %q", err, want)
		}
	}
}

func FuzzAgentFile(f *testing.F) {
	f.Add("name: a\nsubagents: {b: &b {description: x, tools: [Read]}, c: *b}\nlimits: {approvalTimeout: 1h}\ndeniedPaths: ['!.env']")
	f.Add(`{"name":"a","web":{"allowedDomains":["*.a.test"]},"mcpServers":{"x":{"env":{"A":1}}}}`)
	f.Add("&a {subagents: *a, ? [x] : y}\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		var spec corral.Spec
		if _, err := agentfile.Decode("agent.yaml", text, &spec); err != nil {
			holds(t, err.Error(), "agent.yaml:")
			return
		}
		agent, err := corral.New(spec, corral.Options{Home: "unused"})
		if err != nil {
			return
		}
		var again corral.Spec
		saved, _ := yaml.Marshal(agent.Spec())
		if _, err := agentfile.Decode("saved.yaml", string(saved), &again); err != nil || (again.Tools == nil) != (spec.Tools == nil) {
			t.Errorf("saved as %q, which gives %+v, %v", saved, again, err)
		}
	})
}

func TestADeniedPathWrittenAsInAGitignoreHolds(t *testing.T) {
	s := newStage(t, readTurn("drafts/private/a"), readTurn("drafts/a.key"), readTurn("a.pem"), readTurn("drafts/a.pem"))
	s.spec.ExtraReadableDirs, s.spec.DeniedPaths = []string{"."}, []string{"/drafts/private/", "/drafts/*.key", "/*.pem"}
	for _, name := range []string{"drafts/private/a", "drafts/a.key", "a.pem"} {
		s.write(name, "CANARY")
	}
	same(t, "verdicts", s.run("go").verdicts(), "file-scope file-scope file-scope allow")
	lacks(t, s.model.Text(), "CANARY")
}
