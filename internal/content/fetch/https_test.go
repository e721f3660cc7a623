package fetch

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/corral/corral/internal/confine/netrule"
)

// A process can be given its roots only once. Every test server has the same certificate.
var trustOnce sync.Once

func TestHTTPS(t *testing.T) {
	var hits atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		_, _ = io.WriteString(w, r.Proto)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	t.Setenv("GODEBUG", "x509usefallbackroots=1")
	trustOnce.Do(func() {
		roots := x509.NewCertPool()
		roots.AddCert(server.Certificate())
		x509.SetFallbackRoots(roots)
	})

	request := serve(t, http.RedirectHandler(server.URL, http.StatusFound).ServeHTTP)
	_, err := Get(t.Context(), request)
	if _, refused := errors.AsType[*netrule.Refusal](err); !refused || hits.Load() != 0 {
		t.Errorf("an unlisted address: %v, %d hits", err, hits.Load())
	}

	misnamed := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	request.Hosts, _ = netrule.Parse([]string{request.URL, server.URL, misnamed})
	if response, err := Get(t.Context(), request); err != nil || string(response.Body) != "HTTP/2.0" || hits.Swap(0) != 1 {
		t.Errorf("a listed address: %q, %v", response.Body, err)
	}

	// The error quotes the names in the certificate, which the server chose.
	request.URL = misnamed
	response, err := Get(t.Context(), request)
	if _, refused := errors.AsType[*tls.CertificateVerificationError](err); !refused || !response.Reached || hits.Load() != 0 {
		t.Errorf("a certificate for another name: %v, reached %v, %d hits", err, response.Reached, hits.Load())
	}
}
