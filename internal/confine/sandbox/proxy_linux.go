package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/netutil"

	"github.com/corral/corral/internal/confine/netrule"
)

const (
	// proxyPort is in the sandbox's own network, where nothing else listens yet.
	proxyPort = 31280

	maxProxyConnections = 256
	maxProxyHeaderBytes = 64 << 10
	maxReportedHosts    = 10
)

// proxyEnv sends programs through the proxy, except to servers of their own.
func proxyEnv(c Confinement) (env []string) {
	if !c.hasProxy() {
		return nil
	}
	own := slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1"}, func(host string) bool { return slices.Contains(c.Hosts.Domains(), host) })
	address := fmt.Sprintf("http://127.0.0.1:%d", proxyPort)
	for name, value := range map[string]string{"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": strings.Join(own, ",")} {
		env = append(env, name+"="+value, strings.ToLower(name)+"="+value)
	}
	return append(env, "NODE_USE_ENV_PROXY=1")
}

// proxy is a sandbox's only way out. It listens inside and dials from outside.
type proxy struct {
	hosts     *netrule.Hosts
	allowHost func(address string) bool

	mutex            sync.Mutex
	reached, refused []string
}

// serveProxy takes over a listening socket until stop is called, which adds the hosts to a report.
func serveProxy(socket *os.File, c Confinement) (stop func(*Report), err error) {
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	p := &proxy{hosts: c.Hosts, allowHost: c.AllowHost}
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{Handler: p, MaxHeaderBytes: maxProxyHeaderBytes, ErrorLog: silent(), BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxProxyConnections)) }()
	return func(report *Report) {
		cancel()
		_, _ = server.Close(), listener.Close() // the server may not have taken the listener yet
		p.mutex.Lock()
		defer p.mutex.Unlock()
		report.Reached, report.Refused = slices.Clone(p.reached), slices.Clone(p.refused)
	}, nil
}

func silent() *log.Logger { return log.New(io.Discard, "", 0) }

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := r.URL
	if r.Method == http.MethodConnect {
		target = &url.URL{Scheme: "https", Host: r.URL.Host}
	}
	address := net.JoinHostPort(target.Hostname(), netrule.Port(target))
	switch hosts := p.rulesFor(target); {
	case hosts == nil:
		p.fail(w, r, &netrule.Refusal{Reason: fmt.Sprintf("%.100q is not an allowed host", target.Host)})
	case r.Method == http.MethodConnect:
		p.tunnel(w, r, hosts, address)
	default:
		p.forward(w, r, hosts, address)
	}
}

// rulesFor returns a list that allows the target, or nil. No name is looked up before it is allowed.
func (p *proxy) rulesFor(target *url.URL) *netrule.Hosts {
	if p.hosts.Match(target) != netrule.None {
		return p.hosts
	}
	if only, address := netrule.Only(target); only != nil && p.allowHost != nil && p.allowHost(address) {
		return only
	}
	return nil
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request, hosts *netrule.Hosts, address string) {
	transport, err := hosts.Transport(r.Context(), r.URL)
	if err != nil {
		p.fail(w, r, err)
		return
	}
	transport.DisableCompression = true
	// Else an answer that starts at once closes the request's body while it is still being sent.
	_ = http.NewResponseController(w).EnableFullDuplex()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { p.note(&p.reached, address) }}
	(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorLog: silent(), ErrorHandler: p.fail,
	}).ServeHTTP(w, r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
}

func (p *proxy) fail(w http.ResponseWriter, _ *http.Request, err error) {
	status := http.StatusBadGateway
	if refusal, ok := errors.AsType[*netrule.Refusal](err); ok {
		p.note(&p.refused, refusal.Reason)
		status, err = http.StatusForbidden, refusal
	}
	http.Error(w, "Corral's sandbox: "+err.Error(), status)
}

func (p *proxy) note(list *[]string, item string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(*list) < maxReportedHosts && !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request, hosts *netrule.Hosts, address string) {
	remote, err := hosts.Tunnel(r.Context(), address)
	if err != nil {
		p.fail(w, r, err)
		return
	}
	defer remote.Close()
	p.note(&p.reached, address)
	local, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer local.Close()
	defer context.AfterFunc(r.Context(), func() { remote.Close() })()
	if _, err := io.WriteString(local, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	go func() {
		// Past what is buffered, the server's own reader would take the end of input for the end of the request.
		_, _ = io.Copy(remote, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), local))
		if half, ok := remote.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(local, remote)
}
