package claudecode

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/engine"
)

// server is the name under which the CLI knows Corral's tools.
const server = "corral"

// arguments returns the command line. TestPins shows what each flag and environment variable is for.
func arguments(model, transcript string) []string {
	args := []string{
		"--input-format=stream-json", "--output-format=stream-json", "--verbose", "--include-partial-messages",
		"--tools=",
		"--setting-sources=",
		"--strict-mcp-config",
		"--disable-slash-commands",
		"--no-session-persistence",
		"--allowedTools=mcp__" + server, // the guard has judged a call before the CLI gets its result
		"--permission-mode=default",
		"--model=" + model,
	}
	if transcript != "" {
		args = append(args, "--resume="+transcript)
	}
	return args
}

// environment returns all that the CLI gets. Everything that it writes goes to dir.
func environment(to engine.Endpoint, settings engine.Settings, dir string, textOnly bool) []string {
	env := []string{
		"HOME=" + dir, "USERPROFILE=" + dir,
		"CLAUDE_CONFIG_DIR=" + filepath.Join(dir, "config"),
		"CLAUDE_CODE_TMPDIR=" + dir,
		"CLAUDE_AGENT_SDK_MCP_NO_PREFIX=1",
		"CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS=1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1",
		"CLAUDE_CODE_DISABLE_ATTACHMENTS=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH=10000000",
		"CLAUDE_CODE_MAX_RETRIES=5",
		"DISABLE_COMPACT=1",
	}
	if textOnly {
		env = append(env, `CLAUDE_CODE_EXTRA_BODY={"tool_choice":{"type":"none"}}`)
	}
	set := func(name, value string) {
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	set(to.Provider.URL, to.URL)
	for _, name := range to.Provider.Credentials() {
		set(name, to.Credentials[name])
	}
	set("CLAUDE_CODE_EFFORT_LEVEL", settings.Effort)
	if settings.OutputTokens > 0 {
		set("CLAUDE_CODE_MAX_OUTPUT_TOKENS", strconv.FormatInt(settings.OutputTokens, 10))
	}
	for _, name := range []string{
		"SystemRoot", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy",
		"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR",
	} {
		set(name, os.Getenv(name))
	}
	// As in Go's own client, a model on this machine is never reached through a proxy.
	set("NO_PROXY", strings.Trim(os.Getenv("NO_PROXY")+",localhost,127.0.0.1,::1,"+os.Getenv("no_proxy"), ","))
	return env
}
