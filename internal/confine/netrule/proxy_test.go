package netrule

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

// The addresses are set aside for documentation, and only the test's own proxy is ever dialled.
func TestAProxyGetsOnlyWhatTheRulesAllow(t *testing.T) {
	seen := make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Method + " " + r.Host + " " + r.Header.Get("Proxy-Authorization")
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nhello")
	}))
	defer proxy.Close()
	t.Setenv("HTTPS_PROXY", "http://a:b@"+proxy.Listener.Addr().String())
	t.Setenv("HTTP_PROXY", proxy.URL)
	t.Setenv("NO_PROXY", "none.invalid")
	hosts, err := Parse([]string{"192.0.2.1", "*"})
	if err != nil {
		t.Fatal(err)
	}

	tunnel, err := hosts.Tunnel(t.Context(), "192.0.2.1:443")
	if err != nil {
		t.Fatal(err)
	}
	defer tunnel.Close()
	if first, _ := io.ReadAll(tunnel); string(first) != "hello" || <-seen != "CONNECT 192.0.2.1:443 Basic YTpi" {
		t.Errorf("the tunnel gave %q", first)
	}

	transport, err := hosts.Transport(t.Context(), &url.URL{Scheme: "http", Host: "192.0.2.1"})
	if err != nil {
		t.Fatal(err)
	}
	response, err := (&http.Client{Transport: transport}).Get("http://192.0.2.1/")
	if err != nil {
		t.Fatal(err)
	}
	if response.Body.Close(); <-seen != "GET 192.0.2.1 " {
		t.Error("the request did not go to the proxy")
	}

	_, err = hosts.Transport(t.Context(), &url.URL{Scheme: "https", Host: "192.0.2.2"})
	if _, refused := errors.AsType[*Refusal](err); !refused {
		t.Errorf("an address that is not public gave %v", err)
	}
	for host, local := range map[string]bool{"wiki": true, "db.Internal.": true, "go.dev": false} {
		if err := hosts.checkUnresolved(&url.URL{Scheme: "https", Host: host}); (err != nil) != local {
			t.Errorf("%s gave %v", host, err)
		}
	}
}
