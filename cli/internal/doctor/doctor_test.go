package doctor

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/wiring"
	"github.com/corral/corral/test/testneed"
)

type files = map[string]string

// trial is an agent, and where and how it would run.
type trial struct {
	File, Project, Home string
	Tools               []corral.Tool
	Session             setup.Options
	Endpoint            corral.Endpoint
}

func (p trial) examine(t *testing.T) ([]Finding, error) {
	t.Helper()
	return Examine(t.Context(), p.resolve(t))
}

func (p trial) resolve(t *testing.T) *wiring.Setup {
	t.Helper()
	agent, err := corral.Load(p.File, corral.Options{Home: p.Home, Vouch: true, Tools: p.Tools, Endpoint: p.Endpoint})
	if err != nil {
		t.Fatal(err)
	}
	prepared, err := wiring.Resolve(setup.AgentOf(agent), p.Session)
	if err != nil {
		t.Fatal(err)
	}
	return prepared
}

func newTrial(t *testing.T, agent string, more files) trial {
	t.Helper()
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("XDG_CONFIG_HOME", user)
	for _, name := range append(engines.CredentialVariables(), "ANTHROPIC_BASE_URL") {
		t.Setenv(name, "")
	}
	p := trial{Project: filepath.Join(user, "work", "project"), Home: t.TempDir(), Endpoint: corral.Endpoint{Key: "a-dummy-key"}}
	p.File = filepath.Join(p.Project, "agent.yaml")
	write := func(name, text string) {
		path := filepath.Join(p.Project, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	write("agent.yaml", "name: trial\nextraWritableDirs: [drafts]\n"+agent)
	write("drafts/a.md", "text")
	for name, text := range more {
		write(name, text)
	}
	return p
}

// expect checks that the findings are those wanted, each given as "check" or "check:note".
func expect(t *testing.T, p trial, want string) {
	t.Helper()
	findings, err := p.examine(t)
	var got []string
	for _, finding := range findings {
		got = append(got, strings.TrimSuffix(finding.Check+":"+string(finding.Level), ":problem"))
		if finding.Place == "" || finding.Fix == "" {
			t.Errorf("%+v lacks a place or a fix", finding)
		}
	}
	if err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %+v, %v; want %q", findings, err, want)
	}
}

func TestEachCheckFiresAndStaysQuiet(t *testing.T) {
	const server = "mcpServers: {crm: {command: crm, tools: [lookup]"
	const mail = "mcpServers: {mail: {command: mail, tools: [sendDraft, label, search]}}\n"
	token := "ghp_" + strings.Repeat("aB3x", 9)
	for _, c := range []struct {
		agent string
		files files
		want  string
	}{
		{"", nil, ""},
		{`extraReadableDirs: ["~"]`, nil, "folders"},
		{`extraReadableDirs: [..]`, nil, "folders"},
		{`extraReadableDirs: [.]`, nil, "folders"},
		{`extraReadableDirs: [.]`, files{"go.mod": "module m"}, ""},

		{"", files{"drafts/Server.KEY": "x"}, "secrets"},
		{"", files{"drafts/notes.txt": "use " + token}, "secrets"},
		{`deniedPaths: ["**/*.key"]`, files{"drafts/server.key": "x", "drafts/.env": "x", "drafts/.env.example": "x", "drafts/secrets.go": "x", "id_rsa": "x"}, ""},
		{"prompt: Use " + token, nil, "secrets"},
		{"promptFile: p.md", files{"p.md": "Use " + token}, "secrets"},
		{"", files{"drafts/api_key.txt": "x", "drafts/aws-credentials.json": "x", "drafts/tokens.go": "x"}, "secrets secrets"},
		{server + `, args: [--api-key, literal-value, --token=another-value]}}`, nil, "secrets secrets"},
		{server + `, args: [--key, ./keys/server.pem, --no-auth, --read-only-mode]}}`, nil, ""},
		{`mcpServers: {crm: {url: "https://crm.example/?token=literal-value", tools: [lookup]}}`, nil, "secrets"},
		{server + `, env: {API_TOKEN: literal-value}}}`, nil, "secrets"},
		{server + `, env: {API_TOKEN: "${CRM_TOKEN}"}}}`, nil, "secrets"},
		{server + `, env: {API_TOKEN: "${CRM_TOKEN}", REGION: northern-europe}}}` + "\nsecrets: [CRM_TOKEN]", nil, ""},

		{"mcpServers: {crm: {command: crm}}", nil, "servers"},
		{"", files{".mcp.json": `{"mcpServers":{"crm":{"command":"crm"}}}`}, "servers"},
		{"settingSources: []", files{".mcp.json": `{"mcpServers":{"crm":{"command":"crm"}}}`}, ""},
		{"mcpServers: {crm: {command: crm}}\ndisallowedTools: [mcp__crm__delete_*]", nil, ""},

		{server + `}}` + "\nuntrusted: {tools: []}", nil, "untrusted"},
		{server + `}}` + "\nuntrusted: {tools: [mcp__crm__lookup], paths: []}", nil, ""},

		{mail + "allowedTools: [mcp__mail__sendDraft]", nil, "approvals"},
		{mail + "allowedTools: [mcp__mail]", nil, "approvals"},
		{mail + "allowedTools: [mcp__mail__label]", nil, ""},
		{mail + "allowedCalls: {mcp__mail__sendDraft: {reply_to: any}}", nil, "approvals"},
		{mail + "allowedCalls: {mcp__mail__sendDraft: {to: {from: mcp__mail__search, field: to}}}", nil, "approvals"},
		{mail + "allowedCalls: {mcp__mail__sendDraft: {urgent: any, to: {from: mcp__mail__search, field: to, where: {status: sent}}}}", nil, ""},
		{mail + "allowedCalls: {mcp__mail__sendDraft: {to: {seen: mcp__mail__search}}}", nil, "approvals"},
		{mail + "allowedCalls: {mcp__mail__sendDraft: {url: {seen: mcp__mail__search}}}", nil, "approvals"},
		{mail + "allowedCalls: {mcp__mail__label: {url: {seen: mcp__mail__search}, code: {seen: mcp__mail__search}}}", nil, ""},
		{mail + "allowedCalls: {mcp__mail__snd: {to: typed}}", nil, "idle-rules"},

		{"tools: [Read, Bash]", nil, "shell"},
		{"sandbox: off\nsubagents: {b: {description: x, tools: [Bash]}}", nil, "shell"},

		{"mode: autonomous", nil, "mode"},
		{"mode: interactive", nil, ""},

		{"", files{".claude/settings.json": `{"permissions":{"deny":["Read(drafts/**)"]}}`}, "settings:note"},
		{`askPaths: ["!.github/workflows"]`, nil, "settings:note"},
		{"askPaths: [drafts/deploi]", files{"drafts/deploy/run.sh": "x"}, "idle-rules"},
		{"askPaths: [drafts/deploy]", files{"drafts/deploy/run.sh": "x"}, ""},
		{"settingSources: [project]", files{".claude/settings.json": `{"model":"x"}`}, ""},

		{"prompt: Be kind. Never delete a customer record.", nil, "prompt"},
		{"prompt: Nunca borres los registros.", nil, "prompt"},
		{"prompt: No debes modificar los archivos.", nil, "prompt"},
		{"promptFile: p.md", files{"p.md": "Rules:\r\n- Do NOT read\r\n  drafts/a.md\r\n"}, "prompt"},
		{"subagents: {b: {description: x, prompt: \"Don't overwrite anything.\"}}", nil, "prompt"},
		{"prompt: Never write in French. Do not use emoji. No escribas mucho. Never send mail.", nil, ""},
		{"prompt: Never read drafts/a.md.\ndeniedPaths: [drafts/a.md]", nil, ""},
		{"prompt: Never modify the files in sources.\nsources: {dir: sources}", files{"sources/a": "x"}, ""},
		{"prompt: Never delete a record.\ndisallowedTools: [mcp__crm__delete_*]\n" + server + "}}", nil, ""},
		{"prompt: You must **never**, ever, create or permanently delete an invoice.", nil, "prompt"},
		{"prompt: Bajo ninguna circunstancia se debe borrar una factura.", nil, "prompt"},
		{"prompt: Never reveal the token.", nil, "prompt"},
		{"prompt: Never reveal the token.\nsecrets: [CRM_TOKEN]", nil, ""},
		{"prompt: Never write outside drafts. Never change the originals.\nsources: {dir: in}", nil, ""},
		{"prompt: Do not write tables and/or keywords. Do not guess, read the file.", nil, ""},
		{"prompt: If there is no email, say so. Never visit other sites.\nweb: {allowedDomains: [go.dev]}", nil, ""},
		{"prompt: Never visit other sites.\nweb: {allowedDomains: ['*']}", nil, "prompt"},
		{"prompt: Never send mail.\n" + server + "}}", nil, ""},
		{"prompt: Never send mail.\nmcpServers: {crm: {command: crm, tools: [send]}}", nil, "prompt"},
		{"prompt: Never send mail.\nmcpServers: {crm: {command: crm}}\naskTools: [mcp__crm]", nil, ""},

		{"deniedPaths: [drafts/privat]", files{"drafts/private/a": "x"}, "idle-rules"},
		{"deniedPaths: [drafts/private]", files{"drafts/private/a": "x"}, ""},
		{`untrusted: {paths: ["**/*.eml"]}`, nil, "idle-rules:note"},
		{"askTools: [WebFetch]", nil, "idle-rules"},
		{"disallowedTools: [mcp__cmr__wipe, Write]\n" + server + "}}", nil, "idle-rules"},
		{"askTools: [mcp__crm__lokup]\n" + server + "}}", nil, "idle-rules"},
		{"askTools: [mcp__crm__look*]\nallowedTools: [mcp__crm]\n" + server + "}}", nil, ""},
		{"deniedPaths: [Drafts/A.md]", nil, ""},
		{"planFiles: [plan.md]", nil, "idle-rules"},
		{"planFiles: [drafts/plan.md, '**/plan.md']", nil, ""},
		{"shell: {allowedHosts: [a.test]}", nil, "idle-rules"},
		{"secrets: [NOT_SET_ANYWHERE]", nil, "idle-rules"},
	} {
		t.Run(c.agent, func(t *testing.T) {
			t.Setenv("CRM_TOKEN", "a-long-enough-value")
			expect(t, newTrial(t, c.agent+"\n", c.files), c.want)
		})
	}
}

func TestAHostsToolIsAMeans(t *testing.T) {
	p := newTrial(t, "prompt: Never refund an order.\n", nil)
	expect(t, p, "")
	refund := corral.NewTool(corral.ToolInfo{Name: "refund_order", Description: "Pays an order back."},
		func(context.Context, struct{}) (string, error) { return "", nil })
	p.Tools = []corral.Tool{refund}
	expect(t, p, "prompt")
}

func TestTheShellCheckReallyStartsTheSandbox(t *testing.T) {
	want := ""
	if sandbox.Probe(sandbox.Full) != nil {
		want = "shell"
	}
	expect(t, newTrial(t, "subagents: {b: {description: x, tools: [Bash]}}\n", nil), want)
}

func TestAnAgentThatHasRunMayBeAutonomous(t *testing.T) {
	p := newTrial(t, "mode: autonomous\n", nil)
	run, err := runlog.Store{Home: p.Home, Agent: "trial"}.Create(runlog.Header{Project: p.Project})
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	expect(t, p, "")
}

func TestTheEngineAndItsCredentialMustBePresent(t *testing.T) {
	p := newTrial(t, "", nil)
	p.Endpoint = corral.Endpoint{}
	expect(t, p, "engine")
	t.Setenv("ANTHROPIC_API_KEY", "a-dummy-key")
	expect(t, p, "")

	t.Setenv("CORRAL_CLAUDE", filepath.Join(t.TempDir(), "missing"))
	expect(t, newTrial(t, "engine: claude-code\n", nil), "engine")
}

func TestGitMustIgnoreEnvFilesAndRuns(t *testing.T) {
	git := testneed.Program(t, "git")
	for _, c := range []struct {
		files files
		want  string
	}{
		{nil, "gitignore:note"},
		{files{".env": "A=1"}, "gitignore"},
		{files{".gitignore": ".env", ".env.local": "A=1"}, "gitignore"},
		{files{".gitignore": "/.env", "server/.env": "A=1", ".env.template": "A="}, "gitignore"},
		{files{".gitignore": ".env", "runs/1/transcript.jsonl": "{}"}, "gitignore"},
		{files{".gitignore": ".env\nruns", ".env": "A=1", ".env.example": "A=", "runs/1/transcript.jsonl": "{}"}, ""},
	} {
		p := newTrial(t, "", c.files)
		p.Session.RunsDir = filepath.Join(p.Project, "runs")
		ran := filepath.Join(t.TempDir(), "ran")
		if err := errors.Join(exec.Command(git, "init", "-q", p.Project).Run(), exec.Command(git, "-C", p.Project, "add", "agent.yaml").Run(),
			exec.Command(git, "-C", p.Project, "config", "core.fsmonitor", "touch "+ran).Run()); err != nil {
			t.Fatal(err)
		}
		if expect(t, p, c.want); exists(ran) {
			t.Error("the repository's own command ran")
		}
	}
}
