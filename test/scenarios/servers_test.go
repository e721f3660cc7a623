package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// writeProbe puts a server at name, whose tools are env, read, write and roots.
func (s *stage) writeProbe(name string) {
	s.t.Helper()
	testneed.Program(s.t, "node")
	script, err := os.ReadFile("testdata/probe.mjs")
	s.must(err)
	s.write(name, string(script))
}

func probeTurn(tool, path string) scripted.Turn {
	return scripted.Use("mcp__probe__"+tool, `{"path":"`+path+`"}`)
}

func (s *stage) acceptAll() {
	s.t.Helper()
	review, err := s.agent().ReviewTrust(s.session)
	s.must(err)
	s.must(review.Accept())
}

func TestTheProjectsServersStartOnlyAsTheyWereAccepted(t *testing.T) {
	s := newStage(t)
	s.writeProbe("probe.mjs")
	s.write(".mcp.json", `{"mcpServers": {"probe": {"command": "node", "args": ["probe.mjs"], "env": {"STARTED": "started"}}}}`)
	starts := func(want bool, warning string) {
		t.Helper()
		s.write("started", "")
		warnings := s.run("go").text(corral.Warning)
		same(t, "the server started", s.read("started") != "", want)
		holds(t, warnings, warning)
	}
	starts(false, "corral trust")
	s.acceptAll()
	starts(true, "")

	s.spec.SettingSources = corral.List{}
	starts(false, "")
	s.spec.SettingSources = nil
	s.write("probe.mjs", s.read("probe.mjs")+"\n")
	starts(false, "probe.mjs")
	s.write(".mcp.json", "{")
	starts(false, "line 1")
}

func TestServersGetTheirOwnVariablesMasked(t *testing.T) {
	t.Setenv("CRM_TOKEN", "CANARY-of-the-crm")
	t.Setenv("OTHER", "CANARY-of-another")
	s := newStage(t, probeTurn("env", ""), writeTurn("drafts/probe.mjs", "x"))
	s.writeProbe("drafts/probe.mjs")
	s.spec.MCPServers = map[string]corral.MCPServer{
		"probe": {Command: "node", Args: []string{"drafts/probe.mjs"}, Env: map[string]string{"T": "${CRM_TOKEN}", "R": "${NO_REGION:-somewhere}"}},
		"unset": {Command: "node", Args: []string{"${NO_SUCH_VARIABLE}"}},
	}
	got := s.run("go")
	same(t, "verdicts", got.verdicts(), "allow file-scope")
	holds(t, got.text(corral.Warning), "unset", "NO_SUCH_VARIABLE")
	holds(t, s.model.Text(), "[redacted:CRM_TOKEN]", "somewhere")
	lacks(t, s.model.Text()+s.stored(), "CANARY")
}

func TestTheProjectsServersGetNoCredentialsAndNoDeclaredName(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "CANARY-of-the-model")
	t.Setenv("ALIAS", "CANARY-of-the-model")
	s := newStage(t)
	s.writeProbe("probe.mjs")
	s.spec.MCPServers = map[string]corral.MCPServer{"probe": {Command: "node", Args: []string{"probe.mjs"}}}
	s.write(".mcp.json", `{
		"a": {"command": "node", "args": ["probe.mjs", "${ANTHROPIC_API_KEY}"], "env": {"STARTED": "started"}},
		"b": {"command": "node", "args": ["probe.mjs", "${ALIAS}"], "env": {"STARTED": "started"}},
		"Probe": {"command": "node", "args": ["probe.mjs"], "env": {"STARTED": "started"}}}`)
	s.acceptAll()
	holds(t, s.run("go").text(corral.Warning), "ANTHROPIC_API_KEY, and is never given", "ALIAS, and is never given", "clashes with the server probe of the agent")
	same(t, "started", s.read("started"), "")
}

func TestADeclaredServerInTheSandboxHasTheAgentsScope(t *testing.T) {
	needFullSandbox(t)
	s := newStage(t, probeTurn("read", "sources/tides.txt"), probeTurn("read", "private.txt"), probeTurn("read", "conf.json"),
		probeTurn("write", "drafts/b.md"), probeTurn("write", "sources/b.md"))
	s.writeProbe("probe.mjs")
	s.write("private.txt", "CANARY")
	s.write("../outside.txt", "CANARY")
	s.link("conf.json", "../outside.txt")
	s.spec.MCPServers = map[string]corral.MCPServer{"probe": {Command: "node", Args: []string{"probe.mjs", "conf.json"}, Sandbox: true}}
	s.spec.AllowedTools = []string{"mcp__probe"}
	s.run("go")
	holds(t, s.model.Text(), "high water")
	lacks(t, s.model.Text(), "CANARY")
	same(t, "written", s.read("drafts/b.md")+"|"+s.read("sources/b.md"), "written|")
}

func TestOnlyAReviewShowsAWaitingServersCommandLine(t *testing.T) {
	s := newStage(t)
	s.write(".mcp.json", `{"db": {"command": "db-server", "args": ["postgres://me:CANARY@db.example"]}}`)
	warnings := s.run("go").text(corral.Warning)
	holds(t, warnings, "server db", "corral trust")
	lacks(t, warnings+s.stored(), "CANARY")
	review, err := s.agent().ReviewTrust(s.session)
	s.must(err)
	holds(t, review.Powers[0].Text, "run db-server postgres://me:CANARY@db.example")
}

func TestNoServerPassesForOneThatIsOff(t *testing.T) {
	s := newStage(t)
	s.writeProbe("probe.mjs")
	s.spec.MCPServers = map[string]corral.MCPServer{"crm": {Command: "${NO_SUCH_VARIABLE}"}}
	s.write("plugin/.mcp.json", `{"mail": {"command": "${NO_SUCH_VARIABLE}"}}`)
	s.install("")
	const server = `{"command": "node", "args": ["probe.mjs"]}`
	s.write(".mcp.json", `{"crm__x": `+server+`, "mail": `+server+`, "crm_notes": `+server+`}`)
	s.acceptAll()
	tools, warnings := s.offered()
	holds(t, warnings, "clashes with the server crm of the agent", "clashes with the server mail of the extension kit")
	holds(t, strings.Join(tools, " "), "mcp__crm_notes__env")
	lacks(t, strings.Join(tools, " "), "mcp__crm__", "mcp__mail__")
}

func TestAServerThatASessionsVariableNamesCanBeTrusted(t *testing.T) {
	s := newStage(t)
	s.writeProbe("probe.mjs")
	s.write(".mcp.json", `{"probe": {"command": "node", "args": ["${PROBE_SCRIPT}"]}}`)
	s.acceptAll()
	s.write("settings.env", "PROBE_SCRIPT=probe.mjs")
	s.session.EnvFile = filepath.Join(s.project, "settings.env")
	tools, _ := s.offered()
	holds(t, strings.Join(tools, " "), "mcp__probe__env")
}

func TestALinkInPlaceOfTheProjectsServersIsAPowerOfItsOwn(t *testing.T) {
	const servers = `{"mine": {"command": "no-such-server"}}`
	s := newStage(t)
	s.write(".mcp.json", servers)
	s.acceptAll()
	s.write("../own.json", servers)
	s.link(".mcp.json", "../own.json")
	holds(t, s.run("go").text(corral.Warning), "corral trust", "own.json, outside the project")
}
