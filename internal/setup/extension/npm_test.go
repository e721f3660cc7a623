package extension

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corral/corral/spec"
	"github.com/corral/corral/test/testneed"
)

func TestParseNPX(t *testing.T) {
	for line, want := range map[string]string{
		"-y @a/b@1.2.3 --port 1": "{@a/b@1.2.3  [--port 1]}",
		"b@latest":               "{b@latest  []}",
		"-p a@^1 b c":            "{a@^1 b [c]}",
		"--package=a -- b":       "{a b []}",
		"-y":                     "", "-p": "", "-c x": "", "--registry=x a": "", "-p a -p b c": "",
		"./a": "", "a/b": "", "a.tgz": "", "a@file:.": "", "a@..": "", "git+ssh://x/y": "", "${PACKAGE}": "",
	} {
		got := ""
		if call, err := parseNPX(spec.MCPServer{Command: "npx", Args: strings.Fields(line)}); err == nil {
			got = fmt.Sprint(*call)
		}
		if got != want {
			t.Errorf("npx %s gave %q, want %q", line, got, want)
		}
	}
}

// registry is an npm registry on loopback.
type registry struct {
	*httptest.Server
	sync.Mutex
	versions, times map[string][]string // by package, as JSON members
	latest          map[string]string
	tarballs        map[string][]byte
}

func newRegistry(t *testing.T) *registry {
	r := &registry{versions: map[string][]string{}, times: map[string][]string{}, latest: map[string]string{}, tarballs: map[string][]byte{}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.Lock()
		defer r.Unlock()
		if name := request.URL.Path[1:]; r.latest[name] != "" {
			fmt.Fprintf(w, `{"name": %q, "dist-tags": {"latest": %q}, "versions": {%s}, "time": {%s}}`,
				name, r.latest[name], strings.Join(r.versions[name], ","), strings.Join(r.times[name], ","))
		} else if tarball, found := r.tarballs[name]; found {
			_, _ = w.Write(tarball)
		} else {
			http.NotFound(w, request)
		}
	}))
	t.Cleanup(r.Close)
	t.Setenv("npm_config_registry", r.URL)
	t.Setenv("NPM_CONFIG_REGISTRY", r.URL)
	t.Setenv("npm_config_userconfig", filepath.Join(t.TempDir(), "npmrc"))
	t.Setenv("npm_config_cache", t.TempDir())
	t.Setenv("npm_config_noproxy", "127.0.0.1")
	return r
}

func (r *registry) publish(t *testing.T, name, version string, at time.Time, more string) {
	members := fmt.Sprintf(`"name": %q, "version": %q%s`, name, version, more)
	var tarball bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(zipped)
	must(t, archive.AddFS(os.DirFS(files{"package/package.json": "{" + members + "}", "package/cli.js": version}.write(t, t.TempDir()))))
	must(t, archive.Close())
	must(t, zipped.Close())
	r.Lock()
	defer r.Unlock()
	r.latest[name], r.tarballs[name+version+".tgz"] = version, tarball.Bytes()
	r.versions[name] = append(r.versions[name], fmt.Sprintf(`%q: {%s, "dist": {"tarball": "%s/%s%s.tgz"}}`, version, members, r.URL, name, version))
	r.times[name] = append(r.times[name], fmt.Sprintf("%q: %q", version, at.Format(time.RFC3339)))
}

func TestNPXIsFetchedAtInstallWithScriptsOff(t *testing.T) {
	testneed.Program(t, "npm")
	r, marker := newRegistry(t), filepath.Join(t.TempDir(), "ran")
	scripts := fmt.Sprintf(`, "hasInstallScript": true, "scripts": {"postinstall": "touch %s"}`, marker)
	r.publish(t, "part", "1.0.0", time.Now().Add(-time.Hour), scripts)
	r.publish(t, "tool", "1.0.0", time.Now().Add(-time.Hour), `, "bin": {"other-name": "cli.js"}, "dependencies": {"part": "^1"}`+scripts)
	installed := install(t, newStore(t), ForProject, files{
		".mcp.json":    `{"s": {"command": "npx", "args": ["-y", "tool@latest", "--flag"]}}`,
		".npmrc":       "ignore-scripts=false\nregistry=" + r.URL + "/elsewhere/\n",
		"package.json": `{"name": "p"` + scripts + `}`,
	})
	if _, err := os.Stat(marker); err == nil {
		t.Error("a script ran")
	}
	launch, err := installed.Prepare(noVariables)
	must(t, err)
	script := filepath.Join(installed.CodeDir(), modulesDir("tool@latest"), "tool", "cli.js")
	if server := launch.Ready["s"]; server.Command != "node" || !slices.Equal(server.Args, []string{script, "--flag"}) {
		t.Errorf("would run %+v", server)
	}
	must(t, os.WriteFile(script, []byte("1.0.1"), 0o600))
	wantError(t, installed.verify(), "have changed")

	r.publish(t, "part", "1.1.0", time.Now().Add(time.Hour), "")
	r.publish(t, "tool", "2.0.0", time.Now().Add(time.Hour), "")
	t.Setenv("npm_config_cache", t.TempDir())
	if _, err := installed.Restore(t.Context(), quiet); err != nil {
		t.Errorf("newer releases got in the way of a restore: %v", err)
	}
}

func TestADependencyFromGitIsRefusedUnbuilt(t *testing.T) {
	testneed.Program(t, "npm")
	r, store, marker := newRegistry(t), newStore(t), filepath.Join(t.TempDir(), "ran")
	part := newRepository(t, files{"package.json": `{"name": "part", "version": "1.0.0", "scripts": {"prepare": "touch ` + marker + `"}}`})
	r.publish(t, "tool", "1.0.0", time.Now(), `, "bin": "cli.js", "dependencies": {"part": "git+file://`+part.dir+`"}`)
	dir := files{".mcp.json": `{"s": {"command": "npx", "args": ["tool"]}}`}.write(t, t.TempDir())
	_, err := tryInstall(t, store, ForAgent, Source{Folder: dir})
	wantError(t, err, "fetching tool")
	wantNothingStored(t, store)
	if _, err := os.Stat(marker); err == nil {
		t.Error("its prepare script ran")
	}
}
