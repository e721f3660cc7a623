//go:build linux

package shell

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/test/testledger"
	"github.com/corral/corral/test/testneed"
)

const secret = "s3cr3t-value-of-the-token"

type stage struct {
	testing.TB
	*Shell
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newConfig gives a project in which the folder work may be written.
func newConfig(t testing.TB) Config {
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	config := Config{Project: t.TempDir(), StateDir: t.TempDir(), Env: []string{"TOKEN=" + secret}}
	must(t, os.Mkdir(filepath.Join(config.Project, "work"), 0o755))
	must(t, os.WriteFile(filepath.Join(config.Project, "work", ".env"), []byte("CANARY"), 0o644))
	grant(t, &config, "work")
	return config
}

func grant(t testing.TB, config *Config, writable string) {
	var err error
	config.Scope, err = scope.New(scope.Config{Project: config.Project, Writable: []string{writable}, Knowledge: "work/notes", Private: []string{config.StateDir}})
	must(t, err)
}

func open(t testing.TB, config Config) *stage {
	s := &stage{TB: t, Shell: New(config)}
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (s *stage) call(in input) (tool.Result, error) {
	mask, err := redact.New([]redact.Secret{{Name: "TOKEN", Value: secret}})
	must(s, err)
	encoded, err := json.Marshal(in)
	must(s, err)
	must(s, s.Tools()[0].Schema.Validate(encoded))
	files := tool.NewFiles(tool.FilesConfig{Ledger: testledger.Direct{}, Context: s.Context(), Scope: s.config.Scope, Mask: mask})
	return s.Tools()[0].Run(s.Context(), &tool.Call{Input: encoded, Mask: mask, Files: files, Warn: func(string) {}})
}

func (s *stage) expect(command, want string) {
	s.Helper()
	if result, err := s.call(input{Command: command, Timeout: 600_000}); err != nil || strings.TrimSpace(result.Text) != want {
		s.Errorf("%s\ngot %q, %v\nwant %q", command, result.Text, err, want)
	}
}

func TestOutputAndStatus(t *testing.T) {
	for _, level := range []sandbox.Level{sandbox.Full, sandbox.Reduced, sandbox.Off} {
		config := newConfig(t)
		config.Level = level
		s := open(t, config)
		s.expect("echo a; echo b >&2; echo c", "a\nb\nc")
		s.expect("pwd", s.config.Project)
		s.expect("cat; read line || true", "(no output)")
		s.expect(`printf 'a\xffb'`, "a\uFFFDb")
		if result, err := s.call(input{Command: "echo kept; exit 3"}); result.Text != "kept\n" || err == nil || !strings.Contains(err.Error(), "status 3") {
			t.Errorf("%s: %q, %v", level, result.Text, err)
		}
	}
}

func TestAskingForNoSandboxChangesNothing(t *testing.T) {
	s := open(t, newConfig(t))
	result, _ := s.call(input{Command: "cat work/.env; echo done", Unconfined: true})
	if !strings.Contains(result.Text, "done") || strings.Contains(result.Text, "CANARY") {
		t.Errorf("got %q", result.Text)
	}
}

func TestBadInput(t *testing.T) {
	for want, in := range map[string]input{
		"empty": {Command: " \n"}, "longer": {Command: strings.Repeat("x", maxCommandBytes+1)},
		"NUL": {Command: "a\x00"}, "negative": {Command: "true", Timeout: -1},
	} {
		if _, err := claim(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if got := (input{Timeout: 1e300}).timeout(); got != maxTimeout {
		t.Errorf("got %v", got)
	}
	open(t, newConfig(t)).expect("#"+strings.Repeat("x", maxCommandBytes-1), "(no output)")
}

func TestATimeOutKeepsTheOutput(t *testing.T) {
	s := open(t, newConfig(t))
	// A slow machine may need a longer time-out to get as far as the echo.
	for timeout := 200.0; timeout < 60_000; timeout *= 4 {
		result, err := s.call(input{Command: "trap '' TERM; echo began; setsid sleep 600 & sleep 600", Timeout: timeout})
		if err == nil || !strings.Contains(err.Error(), "timed out") {
			t.Fatalf("got %v", err)
		}
		if result.Text == "began\n" {
			return
		}
	}
	t.Error("the output was lost")
}

func TestATimeOutDuringTheStartIsNamed(t *testing.T) {
	_, err := open(t, newConfig(t)).call(input{Command: "sleep 600", Timeout: 0.001})
	if err == nil || !strings.Contains(err.Error(), "timed out") {
		t.Errorf("got %v", err)
	}
}

func TestEndlessOutputIsStopped(t *testing.T) {
	result, err := open(t, newConfig(t)).call(input{Command: "yes é", Timeout: 600_000})
	if err == nil || !strings.Contains(err.Error(), "MiB") || len(result.Text) > 2*keptBytes+500 || !utf8.ValidString(result.Text) {
		t.Errorf("%d bytes, %v", len(result.Text), err)
	}
}

func TestNoCutSplitsASecret(t *testing.T) {
	pad := fmt.Sprintf("head -c %d /dev/zero | tr '\\0' .", keptBytes-len(secret)/2)
	result, err := open(t, newConfig(t)).call(input{Command: "printf '<'; " + pad + "; echo $TOKEN; seq 9999; echo $TOKEN;" + pad + "; printf '>'"})
	must(t, err)
	if text := result.Text; strings.Contains(text, secret[:6]) || strings.Contains(text, secret[len(secret)-6:]) ||
		text[0] != '<' || !strings.HasSuffix(text, ">") || !strings.Contains(text, "bytes left out") {
		t.Errorf("got %q", strings.ReplaceAll(text, ".", ""))
	}
}

func TestWhatLasts(t *testing.T) {
	config := newConfig(t)
	const list = "cat ~/f $TMPDIR/f $XDG_CACHE_HOME/f 2>/dev/null | xargs echo has"
	first := open(t, config)
	first.expect("echo home > ~/f; echo tmp > /tmp/f; echo cache > $XDG_CACHE_HOME/f; mkdir -p ~/a/b; chmod 500 ~/a", "(no output)")
	open(t, config).expect(list, "has cache")
	first.expect(list, "has home tmp cache")

	otherProject, otherHome := newConfig(t), config
	otherProject.StateDir, otherHome.StateDir = config.StateDir, t.TempDir()
	open(t, otherProject).expect(list, "has")
	open(t, otherHome).expect(list, "has")

	session := first.folders.session
	must(t, first.Close())
	if _, err := os.Stat(session); err == nil {
		t.Error("the session's folder is still there")
	}
}

func TestAbandonedFoldersAreRemoved(t *testing.T) {
	config := newConfig(t)
	crashed := open(t, config)
	crashed.expect("true", "(no output)")
	must(t, crashed.folders.lock.Close())
	open(t, config).Sweep(func(string) bool { return false })
	if _, err := os.Stat(crashed.folders.session); err == nil {
		t.Error("the folder is still there")
	}
}

func TestHints(t *testing.T) {
	tools := t.TempDir()
	must(t, os.WriteFile(filepath.Join(tools, "own-tool"), []byte("#!/bin/sh\necho ran"), 0o755))
	t.Setenv("PATH", os.Getenv("PATH")+":"+tools)
	config := newConfig(t)
	must(t, os.Mkdir(filepath.Join(config.Project, "work", "notes"), 0o755))
	s := open(t, config)
	for command, want := range map[string]string{
		"touch new":     "extraWritableDirs (work)",
		"cat README.md": "extraReadableDirs",
		"cat work/.env": "deniedPaths",
		"rm work/.e*":   "cannot be changed",
		"own-tool":      "shell.toolchainDirs",
		"echo Could not resolve host >&2; exit 6": "shell.allowedHosts",
		"touch new | tail":                        "extraWritableDirs (work)",
		"touch /elsewhere/new":                    "extraWritableDirs (work)",
		"/elsewhere/tool":                         "shell.toolchainDirs",
		"cat ./work/.e*":                          "work/.env is denied",
		"cat $PWD/work/notes/page":                "knowledge_*",
		"set -u; echo $UNLISTED":                  "shell.env",
		"echo > /dev/tcp/127.0.0.1/9":             "shell.allowedHosts",
		"cd work; cat absent.txt":                 "",
		"ls -d * work/*.txt 2>/dev/null":          "",
		"cat work/absent":                         "",
		"no-such-tool":                            "",
		"echo Permission denied":                  "",
	} {
		result, _ := s.call(input{Command: command})
		if _, hint, _ := strings.Cut(result.Text, "[sandbox]"); !strings.Contains(hint, want) || want == "" && hint != "" {
			t.Errorf("%s: got %q, want %q", command, result.Text, want)
		}
	}
	config.ToolchainDirs = []string{tools}
	open(t, config).expect("own-tool", "ran")
}

func TestAToolchainComesFirstAndKeepsItsPlaceInTheHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	bin := filepath.Join(home, ".kit", "bin")
	must(t, os.MkdirAll(bin, 0o755))
	must(t, os.WriteFile(filepath.Join(bin, "date"), []byte("#!/bin/sh\nls ~/.kit/bin"), 0o755))
	config := newConfig(t)
	config.ToolchainDirs = []string{bin, filepath.Join(bin, "missing", "deep")}
	open(t, config).expect("touch ~/.kit/cache && date", "date")
}

func TestOnlyAListedHostIsReached(t *testing.T) {
	testneed.Program(t, "curl")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	config, address := newConfig(t), server.Listener.Addr().String()
	var err error
	config.Hosts, err = netrule.Parse([]string{address})
	must(t, err)
	s := open(t, config)
	if result, _ := s.call(input{Command: "curl -s " + server.URL}); !strings.Contains(result.Text, "404 page") {
		t.Errorf("%+v", result)
	}
	if result, _ := s.call(input{Command: "curl -s http://unlisted.invalid/"}); !strings.Contains(result.Text, "shell.allowedHosts") {
		t.Errorf("%+v", result)
	}
}
