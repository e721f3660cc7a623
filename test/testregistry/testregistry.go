// Package testregistry gives tests one package in each language to depend on, with no network.
package testregistry

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// Serve starts a registry for several package managers. Each package exports the number 2.
//
//	npm     /         tide 1.0.0
//	Go      /         tide.example/tide v1.0.0
//	Python  /simple   tide 1.0
//	cargo   /cargo/   tide 1.0.0
//	Maven   /maven    example:tide:1
func Serve(t testing.TB) *httptest.Server {
	const goMod = "module tide.example/tide\n"
	files := otherLanguages(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, found := files[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		if strings.HasPrefix(r.URL.Path, "/simple/") {
			w.Header().Set("Content-Type", "text/html")
		}
		fmt.Fprint(w, body)
	}))
	url := "http://" + server.Listener.Addr().String()
	files["/cargo/config.json"] = `{"dl":"` + url + `/crates"}`
	files["/tide.tgz"] = tarball(t, map[string]string{"package/package.json": `{"name":"tide","version":"1.0.0"}`, "package/index.js": "exports.perDay = 2"})
	files["/tide"] = fmt.Sprintf(`{"name":"tide","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},"versions":{"1.0.0":
		{"name":"tide","version":"1.0.0","dist":{"tarball":"%s/tide.tgz","shasum":"%x"}}}}`, url, sha1.Sum([]byte(files["/tide.tgz"])))
	files["/tide.example/tide/@v/v1.0.0.info"] = `{"Version":"v1.0.0"}`
	files["/tide.example/tide/@v/v1.0.0.mod"] = goMod
	files["/tide.example/tide/@v/v1.0.0.zip"] = zipped(t, map[string]string{
		"tide.example/tide@v1.0.0/go.mod": goMod, "tide.example/tide@v1.0.0/tide.go": "package tide\n\nconst PerDay = 2\n",
	})
	server.Start()
	t.Cleanup(server.Close)
	return server
}
