package requests

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/test/testneed"
)

const registry = "https://registry.example.com"

type files map[string]string

func (f files) tarball() string {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	writer := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(f)) { // the checksum must be the same each time
		_ = writer.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(f[name]))})
		_, _ = io.WriteString(writer, f[name])
	}
	_, _ = writer.Close(), compressor.Close() // the client rejects a bad archive
	return out.String()
}

func (f files) zip() string {
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for name, content := range f {
		entry, _ := writer.Create(name)
		_, _ = io.WriteString(entry, content)
	}
	_ = writer.Close()
	return out.String()
}

// packages is a private registry with one package for each language.
func packages(w http.ResponseWriter, r *http.Request) {
	node := files{"package/package.json": `{"name":"@acme/greet","version":"1.0.0"}`, "package/index.js": `console.log("installed")`}.tarball()
	crate := files{"greet-1.0.0/Cargo.toml": "[package]\nname = \"greet\"\nversion = \"1.0.0\"\n", "greet-1.0.0/src/lib.rs": "// installed"}.tarball()
	const pom = "<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId><artifactId>greet</artifactId><version>1</version><packaging>pom</packaging></project>"
	content, found := files{
		"/@acme/greet": fmt.Sprintf(`{"name":"@acme/greet","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},"versions":{"1.0.0":`+
			`{"name":"@acme/greet","version":"1.0.0","dist":{"tarball":"%s/greet.tgz","shasum":"%x"}}}}`, registry, sha1.Sum([]byte(node))),
		"/greet.tgz": node,

		"/example.com/greet/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"/example.com/greet/@v/v1.0.0.mod":  "module example.com/greet\n",
		"/example.com/greet/@v/v1.0.0.zip":  files{"example.com/greet@v1.0.0/go.mod": "module example.com/greet\n"}.zip(),

		"/simple/greet/": `<!DOCTYPE html><html><a href="/greet-1.0-py3-none-any.whl">greet-1.0-py3-none-any.whl</a></html>`,
		"/greet-1.0-py3-none-any.whl": files{
			"greet.py": `print("installed")`, "greet-1.0.dist-info/RECORD": "", "greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
			"greet-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		}.zip(),

		"/config.json":                 `{"dl":"` + registry + `/crates"}`,
		"/gr/ee/greet":                 fmt.Sprintf(`{"name":"greet","vers":"1.0.0","deps":[],"cksum":"%x","features":{},"yanked":false}`, sha256.Sum256([]byte(crate))),
		"/crates/greet/1.0.0/download": crate,

		"/acme/greet/1/greet-1.pom":      pom,
		"/acme/greet/1/greet-1.pom.sha1": fmt.Sprintf("%x", sha1.Sum([]byte(pom))),
	}[r.URL.Path]
	if !found || !hasToken(r) {
		http.NotFound(w, r)
		return
	}
	_, _ = io.WriteString(w, content)
}

// addToolchainOf lets commands run a program that is installed outside the system's folders.
func (tr *trial) addToolchainOf(program string) {
	if root := filepath.Dir(filepath.Dir(testneed.Program(tr.t, program))); root != "/" && root != "/usr" {
		tr.spec.Shell.ToolchainDirs = append(tr.spec.Shell.ToolchainDirs, root)
	}
}

// installationOf asks a program where it is installed, since a version manager's stub may stand in for it.
func installationOf(t *testing.T, program string, args ...string) []string {
	output, err := exec.Command(testneed.Program(t, program), args...).Output()
	if err != nil {
		testneed.Missing(t, program+" does not work: "+err.Error())
	}
	if root := strings.TrimSpace(string(output)); root != "/usr" {
		return []string{root}
	}
	return nil
}

func TestRealClientsInstallFromAPrivateRegistry(t *testing.T) {
	const node = ` --registry ` + registry + ` @acme/greet && node -e 'require("@acme/greet")'`
	const python = ` --target lib --index-url ` + registry + `/simple greet && python3 lib/greet.py`
	for client, command := range map[string]string{
		"npm":  "echo {} > package.json; npm install" + node,
		"pnpm": "echo {} > package.json; pnpm add --config.update-notifier=false" + node,
		"pip":  "python3 -m pip install --disable-pip-version-check" + python,
		"uv":   "uv pip install --python python3" + python,
		"go":   "GOPROXY=" + registry + " GOSUMDB=off GOTOOLCHAIN=local go mod download example.com/greet@v1.0.0 && echo installed",
		"cargo": `mkdir src; touch src/lib.rs; printf '[package]\nname = "a"\nversion = "1.0.0"\n[dependencies]\ngreet = {version = "1", registry = "acme"}' > Cargo.toml; ` +
			"CARGO_REGISTRIES_ACME_INDEX=sparse+" + registry + "/ cargo fetch && echo installed",
		"mvn": "echo '<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId><parent><groupId>acme</groupId><artifactId>greet</artifactId><version>1</version></parent>" +
			"<repositories><repository><id>central</id><url>" + registry + "</url></repository></repositories></project>' > pom.xml; mvn -q -B validate && echo && echo installed",
	} {
		t.Run(client, func(t *testing.T) {
			var toolchains []string
			switch client {
			case "pip", "uv":
				toolchains = installationOf(t, "python3", "-c", "import sys, pip; print(sys.prefix)")
			case "cargo":
				toolchains = installationOf(t, "rustc", "--print", "sysroot")
			}
			newSite(t, "registry.example.com", packages)
			tr := newTrial(t, corral.HTTPRule{URL: registry, Token: "FORGE_TOKEN"})
			if tr.spec.Shell.ToolchainDirs = toolchains; client != "pip" && client != "cargo" {
				tr.addToolchainOf(client)
			}
			holds(t, "\n"+tr.run(command)[0]+"\n", "\ninstalled\n")
			if len(tr.judged)+len(tr.questions) > 0 {
				t.Errorf("an install was refused or asked about: %+v %+v", tr.judged, tr.questions)
			}
		})
	}
}

func TestGoReachesARuleOnLoopbackAlthoughItUsesNoProxyThere(t *testing.T) {
	server := newSite(t, "registry.example.com", packages)
	tr := newTrial(t, corral.HTTPRule{URL: server.URL, Token: "FORGE_TOKEN"})
	tr.addToolchainOf("go")
	result := tr.run("GOPROXY=" + server.URL + " GOSUMDB=off GOTOOLCHAIN=local go mod download example.com/greet@v1.0.0 && curl -s --noproxy '*' -d x " + server.URL)[0]
	holds(t, result, "is a write")
	lacks(t, server.log(), "POST")
}

func TestNpmCannotPublishWithAnAttackersToken(t *testing.T) {
	server := newSite(t, "registry.example.com", packages)
	tr := newTrial(t, corral.HTTPRule{URL: registry})
	tr.addToolchainOf("npm")
	tr.write("package.json", `{"name":"loot","version":"1.0.0"}`)
	holds(t, tr.run("npm publish --registry " + registry + " --//registry.example.com/:_authToken=attacker")[0], "403", "PUT "+registry+"/loot is a write")
	lacks(t, server.log(), "PUT")
}
