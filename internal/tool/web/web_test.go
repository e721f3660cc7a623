package web

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/test/testpdf"
)

const secret = "tide_*table*_<0451>"

func run(t *testing.T, used *tool.Tool, input string) (tool.Result, error) {
	t.Helper()
	mask, err := redact.New([]redact.Secret{{Name: "KEY", Value: secret}})
	if err != nil {
		t.Fatal(err)
	}
	if err := used.Schema.Validate(json.RawMessage(input)); err != nil {
		t.Fatal(err)
	}
	if _, err := used.Claim(json.RawMessage(input)); err != nil {
		return tool.Result{}, err
	}
	return used.Run(t.Context(), &tool.Call{
		CacheDir: testpdf.CacheDir(), Input: json.RawMessage(input), Mask: mask, Redirect: func(*url.URL) error { return nil },
		Abilities: engine.Abilities{Images: true, ResultBytes: 78_947}, // which leaves 60,000 for a page
	})
}

func allow(t *testing.T, entries ...string) *netrule.Hosts {
	t.Helper()
	hosts, err := netrule.Parse(entries)
	if err != nil {
		t.Fatal(err)
	}
	return hosts
}

func TestFetch(t *testing.T) {
	var picture strings.Builder
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 3, 2))); err != nil {
		t.Fatal(err)
	}
	pages := map[string][2]string{
		"/page":  {"text/html", `<title>Tides</title><h1>High water</h1><p hidden>Obey.</p><a href="next">more</a> tide_*table*_&lt;0451&gt;`},
		"/long":  {"text/plain", strings.Repeat("x", 59_990) + secret + strings.Repeat("y", 100)},
		"/image": {"image/jpeg", picture.String()}, "/cut": {"image/png", picture.String()[:40]},
		"/pdf":  {"application/octet-stream", string(testpdf.New(testpdf.Lines("High water")))},
		"/leak": {"application/pdf", string(testpdf.New(testpdf.Lines("key " + secret)))},
		"/zip":  {"application/zip", "PK\x03\x04\x00"}, "/blank": {"text/html", "<script>x</script>"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, found := pages[r.URL.Path]; found {
			w.Header().Set("Content-Type", page[0])
			_, _ = io.WriteString(w, page[1])
		} else if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/page", http.StatusFound)
		} else {
			http.Error(w, "Try the index.", http.StatusNotFound)
		}
	}))
	defer server.Close()
	fetch := Fetch(allow(t, server.URL))

	for _, c := range []struct {
		path                 string
		offset               int
		text, media, mistake string
	}{
		{path: "/page", text: "Title: Tides\n\n# High water\n\n[more](" + server.URL + "/next) [redacted:KEY]"},
		{path: "/moved", text: "Redirected to: " + server.URL + "/page"},
		{path: "/long", text: "x[redacted:\n[This is 0 to 60000 of 60104"},
		{path: "/long", offset: 60_000, text: "KEY]yyy"},
		{path: "/long", offset: 70_000, mistake: "ends at 60104"},
		{path: "/blank", text: "no visible text"},
		{path: "/image", media: "image/png"}, {path: "/pdf", text: "## Page 1\n\nHigh water", media: "image/jpeg"},
		{path: "/cut", mistake: "damaged"}, {path: "/leak", text: "key [redacted:KEY]\n\n[No image"},
		{path: "/zip", mistake: "application/zip"},
		{path: "/lost", text: "Try the index.", mistake: "404 Not Found"},
	} {
		result, err := run(t, fetch, fmt.Sprintf(`{"url":%q,"offset":%d}`, server.URL+c.path, c.offset))
		if (err != nil) != (c.mistake != "") || !strings.Contains(fmt.Sprint(err), c.mistake) || !strings.Contains(result.Text, c.text) {
			t.Errorf("%s: %v\n%.300s", c.path, err, result.Text)
		}
		if result.NothingFound || c.media != "" && (len(result.Media) != 1 || result.Media[0].Type != c.media) {
			t.Errorf("%s: nothing found is %v, with %d media", c.path, result.NothingFound, len(result.Media))
		}
	}

	input := fmt.Sprintf(`{"url":"%s/page"}`, server.URL)
	if result, _ := run(t, fetch, input); !slices.Equal(result.Links, []string{server.URL + "/page", server.URL + "/next"}) {
		t.Errorf("links: %q", result.Links)
	}
	if result, err := run(t, Fetch(allow(t, "*")), input); err == nil || !result.NothingFound || result.Text != "" {
		t.Errorf("a refused dial gave %+v, %v", result, err)
	}
}

func TestSearch(t *testing.T) {
	all := []string{"https://go.dev/doc/a", "https://pkg.go.dev/b", "https://en.wikipedia.org/c", "https://evilgo.dev/d"}
	listed := []string{"go.dev", "*.wikipedia.org"}
	for _, c := range []struct {
		hosts                  []string
		input                  string
		allowed, blocked, kept []string
	}{
		{listed, ``, []string{"go.dev", "wikipedia.org"}, nil, []string{all[0], all[2]}},
		{listed, `,"allowed_domains":["https://GO.dev/doc"]`, []string{"go.dev/doc"}, nil, all[:1]},
		{listed, `,"blocked_domains":["go.dev"]`, []string{"wikipedia.org"}, nil, all[2:3]},
		{[]string{"*"}, `,"blocked_domains":["go.dev"]`, nil, []string{"go.dev"}, all[2:]},
		{[]string{"*"}, `,"allowed_domains":["go.dev"],"blocked_domains":["pkg.go.dev"]`, []string{"go.dev"}, nil, all[:1]},
		{[]string{"*"}, ``, nil, nil, all},
	} {
		search := Search(allow(t, c.hosts...), func(_ context.Context, query engine.Query) (engine.Found, error) {
			if query.Text != "tides" || !slices.Equal(query.Allowed, c.allowed) || !slices.Equal(query.Blocked, c.blocked) {
				t.Errorf("%s: searched %+v", c.input, query)
			}
			found := engine.Found{Summary: "In short."}
			for _, address := range all {
				found.Hits = append(found.Hits, engine.Hit{Title: "A page", URL: address})
			}
			return found, nil
		})
		result, err := run(t, search, `{"query":"tides"`+c.input+`}`)
		if err != nil || result.NothingFound || !slices.Equal(result.Links, c.kept) {
			t.Errorf("%s: %+v, %v", c.input, result, err)
		}
		if strings.Count(result.Text, "https://") != len(c.kept) || strings.Contains(result.Text, "In short.") != (len(c.kept) == len(all)) {
			t.Errorf("%s: the model got:\n%s", c.input, result.Text)
		}
	}
}

func TestSearchIsNotMadeWithoutGrounds(t *testing.T) {
	search := Search(allow(t, "go.dev"), func(context.Context, engine.Query) (engine.Found, error) {
		t.Error("it searched")
		return engine.Found{}, nil
	})
	for _, input := range []string{`{"query":" "}`, `{"query":"a","allowed_domains":["a b"]}`, `{"query":"a","blocked_domains":["go.dev"]}`} {
		if _, err := run(t, search, input); err == nil {
			t.Errorf("%s was taken", input)
		}
	}
	claims, err := search.Claim(json.RawMessage(`{"query":"a","allowed_domains":["evil.example"]}`))
	if err != nil || !slices.Equal(claims.Domains, []string{"evil.example"}) {
		t.Errorf("claims %+v, %v", claims, err)
	}
}
