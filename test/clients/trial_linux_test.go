package clients

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

const (
	dummyKey = "a-dummy-key-that-stays-outside"
	canary   = "CANARY-in-a-project-file"
	patience = 3 * time.Minute
)

// TestMain makes the test binary the corral command, inside the client's sandbox too.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		cli.Main(cli.Config{})
	}
	os.Exit(m.Run())
}

// trial is a project with a failing check, an empty home, and a scripted model on loopback.
type trial struct {
	testing.TB
	project, home string
	model         *scripted.Model
	env           []string
	signedIn      atomic.Bool // a request has come with the key
	provider      string      // its URL
	firstRequest  atomic.Pointer[time.Time]
}

func newTrial(t testing.TB, keys string, turns ...scripted.Turn) *trial {
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	r := &trial{TB: t, project: t.TempDir(), home: t.TempDir(), model: scripted.New(turns...)}
	t.Cleanup(func() { _ = sandbox.RemoveAll(r.home) }) // a killed session leaves layers, in which the kernel makes folders with no permissions
	r.put("agent.yaml", "name: coder\nextraWritableDirs: [app]\nshell: {mainAgent: true}\n"+keys)
	r.put("app/a.txt", "one\n")
	r.put("app/check.sh", "grep -q two app/a.txt && echo check-$((40+2))-passed\n")
	r.put("app/.env", "K="+canary+"\n")
	r.put("app/notes.txt", canary+"\n")
	address, stop, err := r.model.Listen()
	r.must(err)
	t.Cleanup(stop)
	target, _ := url.Parse(address)
	model := httputil.NewSingleHostReverseProxy(target)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("X-Api-Key") == dummyKey || request.Header.Get("Authorization") == "Bearer "+dummyKey {
			r.signedIn.Store(true)
		}
		if request.Method == http.MethodPost {
			r.firstRequest.CompareAndSwap(nil, new(time.Now()))
		}
		if strings.HasSuffix(request.URL.Path, "/responses") {
			speakCodex(model, w, request)
		} else {
			model.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(provider.Close)
	r.provider = provider.URL
	r.env = []string{
		"HOME=" + r.home, "PATH=" + os.Getenv("PATH"), "TERM=xterm", "LANG=C.UTF-8",
		"ANTHROPIC_BASE_URL=" + provider.URL, "ANTHROPIC_API_KEY=" + dummyKey,
		"OPENAI_BASE_URL=" + provider.URL + "/v1", "OPENAI_API_KEY=" + dummyKey,
	}
	return r
}

func (r *trial) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *trial) put(name, text string) {
	path := filepath.Join(r.project, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(text), 0o600))
}

func (r *trial) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.project, name))
	return string(text)
}

// needs passes on the environment variable that names an installed client, and returns its value.
func (r *trial) needs(variable string) string {
	path := os.Getenv(variable)
	if path == "" {
		testneed.Missing(r, variable+" is not set; source .ci/tools.sh")
	}
	r.env = append(r.env, variable+"="+path)
	return path
}

// fakeClaude stands a shell script in for Claude Code.
func (r *trial) fakeClaude(version, script string) string {
	path := filepath.Join(r.TempDir(), "claude")
	r.must(os.WriteFile(path, []byte("#!/bin/bash\n[ \"$1\" = --version ] && exec echo "+version+"\n"+script), 0o700))
	r.env = append(r.env, "CORRAL_CLAUDE="+path)
	return path
}

func (r *trial) program(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	r.Cleanup(cancel)
	command := exec.CommandContext(ctx, name, args...)
	command.Dir, command.Env = r.project, r.env
	return command
}

func (r *trial) self() string {
	self, err := os.Executable()
	r.must(err)
	return self
}

func (r *trial) corral(command string, args ...string) *exec.Cmd {
	return r.program(r.self(), append(strings.Fields(command+" --agent agent.yaml"), args...)...)
}

// output runs a command, and checks its exit code.
func (r *trial) output(code int, command *exec.Cmd) string {
	r.Helper()
	printed, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code {
		r.Fatalf("%q: %v, want exit %d:\n%s\nThe model refused: %q", command.Args[1:], err, code, printed, r.model.Refusals())
	}
	return string(printed)
}

func (r *trial) contains(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("no %q in:\n%.6000s", part, text)
		}
	}
}

func (r *trial) lacks(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			r.Errorf("%q is in:\n%.600s", part, text[max(at-300, 0):])
		}
	}
}

// results returns all that the model was told of its calls.
func (r *trial) results() (all string) {
	for _, result := range r.model.Results() {
		all += result.Text + "\n"
	}
	return all
}

func (r *trial) until(what string, shown func() string, happened func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience / 3); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s after:\n%s", what, shown())
		}
	}
}
