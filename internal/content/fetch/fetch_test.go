package fetch

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corral/corral/internal/confine/netrule"
)

// serve returns a request that may reach a new loopback server, and no other.
func serve(t *testing.T, handler http.HandlerFunc) Request {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	hosts, err := netrule.Parse([]string{server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return Request{URL: server.URL, Hosts: hosts, Redirect: func(*url.URL) error { return nil }, MaxBytes: 1 << 20, Timeout: time.Minute}
}

func flood(w io.Writer) {
	for block := make([]byte, 1<<16); ; {
		if _, err := w.Write(block); err != nil {
			return
		}
	}
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"endless":  {func(w http.ResponseWriter, _ *http.Request) { flood(w) }, "limit of 1 MiB"},
		"declared": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9999999") }, "limit of 1 MiB"},
		"expanding": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = zipped.Write(make([]byte, 2<<20))
			zipped.Close()
		}, "limit of 1 MiB"},
		"cut short":      {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "10") }, "broke off"},
		"unknown coding": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Encoding", "br") }, `compressed as "br"`},
		"circular":       {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) }, "limit of 10 times"},
	} {
		response, err := Get(t.Context(), serve(t, c.handler))
		if err == nil || !strings.Contains(err.Error(), c.want) || !response.Reached {
			t.Errorf("%s: %v, reached %v", name, err, response.Reached)
		}
	}
}

func TestStalledServer(t *testing.T) {
	request := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	request.Timeout = 50 * time.Millisecond
	if _, err := Get(t.Context(), request); err == nil || !strings.Contains(err.Error(), "longer than the limit") {
		t.Errorf("got %v", err)
	}
}

func TestEveryRedirectIsJudgedAndDialledUnderTheRules(t *testing.T) {
	var hits atomic.Int32
	other := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		if r.Referer() != "" {
			t.Errorf("the next host was told of %s", r.Referer())
		}
	})
	request := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, map[string]string{"/": "/next", "/next": other.URL}[r.URL.Path], http.StatusFound)
	})
	request.URL += "/"
	site := request.Hosts.Entries()[0]

	request.Hosts, _ = netrule.Parse([]string{site, "*"})
	_, err := Get(t.Context(), request)
	if _, refused := errors.AsType[*netrule.Refusal](err); !refused || hits.Load() != 0 {
		t.Errorf("an unlisted loopback address: %v, %d hits", err, hits.Load())
	}

	request.Hosts, _ = netrule.Parse([]string{site, other.URL})
	if response, err := Get(t.Context(), request); err != nil || !response.Redirected || hits.Swap(0) != 1 {
		t.Errorf("a listed address: %v", err)
	}

	denied, asked := errors.New("no"), 0
	request.Redirect = func(next *url.URL) error {
		if asked++; next.Host != site {
			return denied
		}
		return nil
	}
	if _, err := Get(t.Context(), request); !errors.Is(err, denied) || asked != 2 || hits.Load() != 0 {
		t.Errorf("a denied redirect: %v, asked %d times, %d hits", err, asked, hits.Load())
	}
}

func TestText(t *testing.T) {
	late := strings.Repeat(" ", 2000) + "café"
	for _, c := range []struct{ header, body, want string }{
		{"text/html; charset=ISO-8859-1", "caf\xe9", "café"},
		{"text/html", "<meta charset=shift_jis>\x92\xaa", "<meta charset=shift_jis>潮"},
		{"text/html", "\xef\xbb\xbfcafé", "café"},
		{"text/plain", "\xff\xfeo\x00k\x00", "ok"},
		{"application/json", late, late},
		{"text/html", "", ""},
	} {
		response := Response{Body: []byte(c.body)}
		response.mediaType, response.charset = contentType(c.header, response.Body)
		if got, err := response.Text(); err != nil || got != c.want || !response.IsText() {
			t.Errorf("%s: %q, %v", c.header, got, err)
		}
	}
}

func TestAQueryAsPeopleTypeIt(t *testing.T) {
	const typed, sent = `q="high water"&at=Brügge&p=1%2B1`, "q=%22high%20water%22&at=Br%C3%BCgge&p=1%2B1"
	request := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			w.Header().Set("Location", "/?"+typed)
			w.WriteHeader(http.StatusFound)
		}
		_, _ = io.WriteString(w, r.URL.RawQuery)
	})
	for _, address := range []string{request.URL + "/?" + typed, request.URL + "/moved"} {
		request.URL = address
		if response, err := Get(t.Context(), request); err != nil || string(response.Body) != sent {
			t.Errorf("%s arrived as %q, %v", address, response.Body, err)
		}
	}
}
