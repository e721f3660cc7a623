package manual

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

// job is a command that a page starts in the background.
type job struct {
	*exec.Cmd
	output bytes.Buffer
}

func startJob(t *testing.T, command *exec.Cmd) *job {
	j := &job{Cmd: command}
	j.Stdout, j.Stderr = &j.output, &j.output
	must(t, j.Start())
	t.Cleanup(func() { _ = j.Wait() }) // the test's context has killed a job that was still running
	return j
}

func (j *job) wait(t *testing.T) (output string) {
	if err := j.Wait(); err != nil {
		t.Fatalf("%s ended with %v:\n%s", j, err, &j.output)
	}
	return j.output.String()
}

// useModule makes the current folder a Go module that imports this checkout, and replaces port 8080 with a free port.
// It stands in for `go mod init` and `go get`, which need a network.
func (n *newcomer) useModule() {
	settings, err := exec.Command(testneed.Program(n, "go"), "env", "GOCACHE", "GOMODCACHE", "GOFLAGS", "CGO_ENABLED").Output()
	must(n.T, err)
	values := strings.Split(string(settings), "\n")
	n.env = append(n.env, "GOCACHE="+values[0], "GOMODCACHE="+values[1], "GOFLAGS="+values[2]+" -vet=off", "CGO_ENABLED="+values[3], "GOPROXY=off", "GOSUMDB=off")
	checkout, err := filepath.Abs(root)
	must(n.T, err)
	n.enter("go telemetry off") // or a process of Go's could still be writing to the home when the test removes it
	// With the checkout's own requirements, Go needs no module that it did not download in order to run this test.
	n.enter("cp '" + checkout + "/go.mod' '" + checkout + "/go.sum' .")
	const library = "github.com/corral/corral"
	n.enter("go mod edit -module example.com/host -require " + library + "@v0.0.0 -replace '" + library + "=" + checkout + "'")
	n.standIns = append(n.standIns, "127.0.0.1:8080", "127.0.0.1:"+testneed.FreePort(n))
}

const forgeToken = "made-up-forge-token-0123456789"

// useForge replaces GitHub with two loopback servers, which both want forgeToken. One serves the repository acme/app,
// with the files of examples/coder/app. The other opens a pull request for a branch that has been pushed.
// The user has signed in: git's credential helper and GH_TOKEN have the token.
func (n *newcomer) useForge() {
	git, repositories := testneed.Program(n, "git"), n.TempDir()
	bare := filepath.Join(repositories, "acme/app.git")
	n.enter("git config --global user.name Tester && git config --global user.email tester@example.com")
	n.enter("git config --global credential.helper '!echo username=tester; echo password=" + forgeToken + "; :'")
	n.enter("git init -q --bare -b main '" + bare + "' && cp -r examples/coder/app first && cd first && " +
		"git init -q -b main && git add . && git commit -qm 'Add slug.sh' && git push -q '" + bare + "' main")
	must(n.T, os.RemoveAll(filepath.Join(n.dir, "first")))

	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + repositories, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=tester"},
	}
	site := serveWithToken(n.T, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // CGI takes no chunks
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, r)
	})
	api := serveWithToken(n.T, func(w http.ResponseWriter, r *http.Request) {
		var pull struct{ Head string }
		if r.URL.Path != "/repos/acme/app/pulls" || json.NewDecoder(r.Body).Decode(&pull) != nil ||
			exec.Command(git, "-C", bare, "show-ref", "--verify", "refs/heads/"+pull.Head).Run() != nil {
			http.Error(w, "no such branch", http.StatusUnprocessableEntity)
			return
		}
		fmt.Fprintf(w, `{"html_url": "%s/acme/app/pull/1"}`, site.URL)
	})
	certificate := filepath.Join(repositories, "certificate.pem") // every httptest server has the same one
	writeFile(n.T, certificate, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})))
	n.env = append(n.env, "SSL_CERT_FILE="+certificate, "GIT_SSL_CAINFO="+certificate, "GH_TOKEN="+forgeToken)
	n.standIns = append(n.standIns, "https://github.com", site.URL, "https://api.github.com", api.URL)
}

func serveWithToken(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != forgeToken && r.Header.Get("Authorization") != "Bearer "+forgeToken {
			w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}
