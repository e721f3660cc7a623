package scenarios

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// startOAuthServer returns the address of a server that is made of the MCP TypeScript SDK.
func (s *stage) startOAuthServer() string {
	modules := os.Getenv("CORRAL_TEST_NODE_MODULES")
	if _, err := os.Stat(filepath.Join(modules, "@modelcontextprotocol", "sdk")); modules == "" || err != nil {
		testneed.Missing(s.t, "CORRAL_TEST_NODE_MODULES names no folder with @modelcontextprotocol/sdk")
	}
	server := exec.CommandContext(s.t.Context(), testneed.Program(s.t, "node"), "testdata/oauth.mjs")
	server.Stderr = s.t.Output()
	output, err := server.StdoutPipe()
	s.must(err)
	s.must(server.Start())
	s.t.Cleanup(func() { _ = server.Wait() })
	address, err := bufio.NewReader(output).ReadString('\n')
	s.must(err)
	return strings.TrimSpace(address)
}

func (s *stage) get(address string) string {
	response, err := http.Get(address)
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	return string(body)
}

// login follows the address that `corral mcp login` shows, as a browser would.
func (s *stage) login(name string) {
	shown, stdout := io.Pipe()
	var stderr strings.Builder
	config := cli.Config{Spec: &s.spec, Options: corral.Options{Home: s.home, Project: s.project}, Stdin: strings.NewReader(""), Stdout: stdout, Stderr: &stderr}
	go func() {
		cli.Run(s.t.Context(), config, []string{"mcp", "login", name})
		stdout.Close()
	}()
	lines := bufio.NewScanner(shown)
	if lines.Scan() {
		holds(s.t, lines.Text(), "code_challenge_method=S256")
		holds(s.t, s.get(lines.Text()), "close this page")
	}
	if !lines.Scan() || !strings.HasPrefix(lines.Text(), "Signed in") {
		s.t.Fatalf("the sign-in failed: %s", &stderr)
	}
}

func TestSignInExpiryAndRefresh(t *testing.T) {
	whoami := scripted.Use("mcp__wiki__whoami", "")
	s := newStage(t, whoami, scripted.Say("one"), whoami, scripted.Say("two"), whoami)
	address := s.startOAuthServer()
	s.spec.MCPServers = map[string]corral.MCPServer{"wiki": {URL: address, ReadOnlyTools: []string{"whoami"}}}
	holds(t, s.command("mcp", "list"), "needs-login", "corral mcp login wiki")
	s.login("wiki")
	holds(t, s.command("mcp", "list", "--json"), `"state":"connected","signedIn":true`)

	session := s.start()
	call := func() string { return send(t.Context(), session, "go").text(corral.ToolResult) }
	holds(t, call(), "has [redacted:MCP_TOKEN]")
	s.get(address + "/expire")
	holds(t, call(), "has [redacted:MCP_TOKEN]")
	s.get(address + "/expire")
	s.get(address + "/revoke")
	holds(t, call(), "has expired", "corral mcp login wiki")
	s.must(session.Close())

	tokens := strings.Fields(s.get(address + "/issued"))
	same(t, "tokens of one sign-in and one refresh", len(tokens), 4)
	files, _ := filepath.Glob(filepath.Join(s.home, "agents/trial/oauth/*.json"))
	if info, err := os.Stat(files[0]); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token file is %v, %v", info, err)
	}
	holds(t, s.stored(), tokens[2:]...)
	holds(t, s.command("mcp", "logout", "wiki"), "Signed out")
	holds(t, s.stored(), "has [redacted:MCP_TOKEN]")
	lacks(t, s.stored()+s.model.Text(), tokens...)
}

func TestAPluginsOAuthKeyNamesTheClient(t *testing.T) {
	s := newStage(t, scripted.Use("mcp__wiki__whoami", ""))
	s.write("plugin/.mcp.json", `{"wiki": {"url": "`+s.startOAuthServer()+`", "oauth": {"clientId": "known-client"}}}`)
	s.install("")
	s.login("wiki")
	holds(t, s.command("mcp", "list"), "allowedTools: [mcp__wiki__whoami]")
	s.spec.AllowedTools = []string{"mcp__wiki__whoami"}
	holds(t, s.run("go").text(corral.ToolResult), "known-client has [redacted:MCP_TOKEN]")
}
