// Package testregistry gives tests one package each of npm and Go to depend on, with no network.
package testregistry

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"
)

// Serve starts an npm registry that has tide 1.0.0, which is also a Go proxy that has tide.example/tide v1.0.0.
// Each package exports the number 2.
func Serve(t testing.TB) *httptest.Server {
	var tarball, module bytes.Buffer
	compressed := gzip.NewWriter(&tarball)
	npm, goModule := tar.NewWriter(compressed), zip.NewWriter(&module)
	const goMod = "module tide.example/tide\n"
	for _, err := range []error{
		npm.AddFS(fstest.MapFS{
			"package/package.json": {Mode: 0o644, Data: []byte(`{"name":"tide","version":"1.0.0"}`)},
			"package/index.js":     {Mode: 0o644, Data: []byte("exports.perDay = 2")},
		}),
		npm.Close(), compressed.Close(),
		add(goModule, "tide.example/tide@v1.0.0/go.mod", goMod),
		add(goModule, "tide.example/tide@v1.0.0/tide.go", "package tide\n\nconst PerDay = 2\n"),
		goModule.Close(),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		listing := fmt.Sprintf(`{"name":"tide","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":
			{"name":"tide","version":"1.0.0","dist":{"tarball":"http://%s/tide.tgz","shasum":"%x"}}}}`, r.Host, sha1.Sum(tarball.Bytes()))
		body, found := map[string]string{
			"/tide": listing, "/tide.tgz": tarball.String(),
			"/tide.example/tide/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
			"/tide.example/tide/@v/v1.0.0.mod":  goMod,
			"/tide.example/tide/@v/v1.0.0.zip":  module.String(),
		}[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server
}

func add(archive *zip.Writer, name, text string) error {
	file, err := archive.Create(name)
	if err == nil {
		_, err = file.Write([]byte(text))
	}
	return err
}
