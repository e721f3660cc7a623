package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

func checkRequest(input string) []string { return []string{"check", "HTTP", input} }

// newClone returns a Go and Node project with a remote, for a user whose git configuration is given.
func newClone(t *testing.T, remote, usersConfig string) *folder {
	testneed.Program(t, "git")
	f := newFolder(t, map[string]string{"go.mod": "module a\n", "package.json": "{}", "go.sum": "\ufeffgo.uber.org/zap v1.0.0 h1:x=\r\n{x}/y v1 h1:x=\r\n"})
	config := filepath.Join(t.TempDir(), "gitconfig")
	if err := os.WriteFile(config, []byte(usersConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	for _, args := range [][]string{{"init"}, {"remote", "add", "origin", remote}} {
		if err := exec.Command("git", append([]string{"-C", f.dir}, args...)...).Run(); err != nil {
			t.Fatal(err)
		}
	}
	f.typed = "y\n"
	return f
}

func TestTheNewCoderInstallsAndAsksToPushButCannotUpload(t *testing.T) {
	f := newClone(t, "https://pat:hunter2@forge.example/acme/app.git", "")
	f.expect(0, []string{"init"}, "https://forge.example/acme/app.git (read, ask to write, with your git login)")
	if strings.Contains(f.text("agent.yaml"), "hunter2") {
		t.Error("the remote's password is in the agent file")
	}
	const allow, deny, ask = 0, 3, 4
	for input, code := range map[string]int{
		`{"url":"https://registry.npmjs.org/left-pad"}`:                      allow,
		`{"url":"https://registry.npmjs.org/left-pad","method":"put"}`:       deny,
		`{"url":"https://proxy.golang.org/github.com/a/b/@v/list"}`:          allow,
		`{"url":"https://proxy.golang.org/go.uber.org/zap/@v/list"}`:         allow,
		`{"url":"https://proxy.golang.org/evil.example/data/@v/list"}`:       ask,
		`{"url":"https://sum.golang.org/lookup/github.com/a/b@v1.0.0"}`:      allow,
		`{"url":"https://sum.golang.org/lookup/evil.example/data@v1.0.0"}`:   ask,
		`{"url":"https://forge.example/acme/app.git","push":"main"}`:         ask,
		`{"url":"https://forge.example/somebody/else.git","push":"agent/x"}`: deny,
		`{"url":"https://unlisted.example/"}`:                                ask,
	} {
		f.expect(code, checkRequest(input))
	}
	f.expect(2, checkRequest(`{"address":"https://forge.example"}`), "HTTP takes url")

	f.put("agent.yaml", strings.Replace(f.text("agent.yaml"), "gitCredentials: true,", "gitCredentials: true, push: [main],", 1))
	f.expect(2, checkRequest(`{"url":"https://forge.example/acme/app.git","push":"main"}`), "corral trust")
}

func TestAnSSHRemoteIsListedOnlyIfGitHasALogin(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helper is a shell command")
	}
	const remote, address = "git@forge.example:acme/app.git", "https://forge.example/acme/app.git"
	newClone(t, remote, "[credential]\nhelper = \"!echo username=pat; echo password=hunter2; :\"\n").expect(0, []string{"init"}, address)
	if out := newClone(t, remote, "").expect(0, []string{"init"}, "!git push"); strings.Contains(out, address) {
		t.Error(out)
	}
}

func TestAFaultUnderShellHTTPStopsTheLoad(t *testing.T) {
	for shell, want := range map[string]string{
		`{allowedHosts: ["*.example.com"], http: [{url: "https://a.example.com/x"}]}`:        "only one of the two",
		`{env: [T], http: [{url: "https://a.example", token: T}]}`:                           "real value",
		`{http: [{url: "https://a.example", token: ANTHROPIC_API_KEY}]}`:                     "model's credential",
		`{http: [{url: "https://a.example", token: "a b"}]}`:                                 "never its value",
		`{http: [{url: "https://a.example", token: ghp_` + strings.Repeat("aB3", 12) + `}]}`: "never the token itself",
		`{http: [{url: a.example}]}`:                                                         "agent.yaml:2",
		"{http: [{url: https://a.example}]}\nsandbox: reduced":                               "no network",
	} {
		newFolder(t, map[string]string{"agent.yaml": "name: a\nshell: " + shell + "\n"}).expect(2, []string{"check"}, want)
	}
}

func TestDoctorPointsToShellHTTP(t *testing.T) {
	f := newFolder(t, map[string]string{"agent.yaml": "name: a\nsecrets: [NPM_TOKEN]\nshell: {mainAgent: true, allowedHosts: [\"*.npmjs.org\"], env: [NPM_TOKEN]}\n"})
	f.expect(0, []string{"trust", "--yes"})
	f.expect(1, []string{"doctor"}, "{url: https://registry.npmjs.org}", "token: NPM_TOKEN")
}
