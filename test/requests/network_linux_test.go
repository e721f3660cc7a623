package requests

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const token = "CANARY-forge-0123456789"

// hosts holds the loopback address of each made-up host, by "name:443".
var hosts sync.Map

// TestMain puts the tests behind a company's proxy, which alone knows the made-up hosts. Nothing leaves loopback.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "corral-requests-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	sample := httptest.NewTLSServer(nil) // all such servers have one certificate
	sample.Close()
	certificate := filepath.Join(dir, "ca.pem")
	if err := os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw}), 0o600); err != nil {
		panic(err)
	}
	company := httptest.NewServer(http.HandlerFunc(companyProxy))
	defer company.Close()
	for name, value := range map[string]string{"SSL_CERT_FILE": certificate, "HTTPS_PROXY": company.URL, "HTTP_PROXY": company.URL, "NO_PROXY": ""} {
		_, _ = os.Setenv(name, value), os.Setenv(strings.ToLower(name), value)
	}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("there is no DNS")
	}}
	m.Run()
}

func companyProxy(w http.ResponseWriter, r *http.Request) {
	address, known := hosts.Load(r.URL.Host)
	if !known || r.Method != http.MethodConnect {
		http.Error(w, "no such host", http.StatusBadGateway)
		return
	}
	remote, err := net.Dial("tcp", address.(string))
	if err != nil {
		return
	}
	defer remote.Close()
	local, _, _ := http.NewResponseController(w).Hijack()
	defer local.Close()
	fmt.Fprint(local, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(remote, local)
		remote.Close()
	}()
	_, _ = io.Copy(local, remote)
}

// site is an HTTPS server that logs "METHOD PATH" for each request, with " token" if the request had the real token.
type site struct {
	*httptest.Server
	mutex    sync.Mutex
	requests []string
}

// newSite serves a made-up host. The certificate is valid for 127.0.0.1, and for the names under example.com.
func newSite(t testing.TB, name string, handler http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		line := r.Method + " " + r.URL.EscapedPath()
		if hasToken(r) {
			line += " token"
		}
		s.mutex.Lock()
		s.requests = append(s.requests, line)
		s.mutex.Unlock()
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	hosts.Store(name+":443", s.Listener.Addr().String())
	return s
}

func (s *site) log() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return strings.Join(s.requests, "\n")
}

func hasToken(r *http.Request) bool {
	_, password, _ := r.BasicAuth()
	return strings.HasSuffix(password+" "+r.Header.Get("Authorization"), " "+token) || password == token
}

func ok(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "api-ok") }
