package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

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
func proxyEnv(hosts *netrule.Hosts) (env []string) {
	if hosts.Empty() {
		return nil
	}
	own := slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1"}, func(host string) bool { return slices.Contains(hosts.Domains(), host) })
	address := fmt.Sprintf("http://127.0.0.1:%d", proxyPort)
	for name, value := range map[string]string{"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": strings.Join(own, ",")} {
		env = append(env, name+"="+value, strings.ToLower(name)+"="+value)
	}
	return append(env, "NODE_USE_ENV_PROXY=1")
}

// proxy is a sandbox's only way out. It listens inside and dials from outside.
type proxy struct {
	hosts   *netrule.Hosts
	forward *httputil.ReverseProxy

	mutex  sync.Mutex
	report Report
}

// serveProxy takes over a listening socket, which may be nil, until stop is called.
func serveProxy(socket *os.File, hosts *netrule.Hosts) (stop func() Report, err error) {
	if socket == nil {
		return func() Report { return Report{} }, nil
	}
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	p, silent := &proxy{hosts: hosts}, log.New(io.Discard, "", 0)
	transport := &http.Transport{DialContext: p.dial, DisableCompression: true, MaxIdleConns: maxProxyConnections, IdleConnTimeout: time.Minute}
	p.forward = &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorLog: silent, ErrorHandler: p.fail,
	}
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{Handler: p, MaxHeaderBytes: maxProxyHeaderBytes, ErrorLog: silent, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxProxyConnections)) }()
	return func() Report {
		cancel()
		_, _ = server.Close(), listener.Close() // the server may not have taken the listener yet
		transport.CloseIdleConnections()
		p.mutex.Lock()
		defer p.mutex.Unlock()
		return Report{Reached: slices.Clone(p.report.Reached), Refused: slices.Clone(p.report.Refused)}
	}, nil
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := r.URL
	if r.Method == http.MethodConnect {
		target = &url.URL{Scheme: "https", Host: r.URL.Host}
	}
	switch {
	case p.hosts.Match(target) == netrule.None:
		p.fail(w, r, &netrule.Refusal{Reason: fmt.Sprintf("%.100q is not an allowed host", target.Host)})
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	default:
		p.forward.ServeHTTP(w, r)
	}
}

func (p *proxy) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := p.hosts.DialContext(ctx, network, address)
	if err == nil {
		p.note(&p.report.Reached, address)
	}
	return conn, err
}

func (p *proxy) fail(w http.ResponseWriter, _ *http.Request, err error) {
	status := http.StatusBadGateway
	if refusal, ok := errors.AsType[*netrule.Refusal](err); ok {
		p.note(&p.report.Refused, refusal.Reason)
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

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	remote, err := p.dial(r.Context(), "tcp", r.URL.Host)
	if err != nil {
		p.fail(w, r, err)
		return
	}
	defer remote.Close()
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
		if tcp, ok := remote.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}()
	_, _ = io.Copy(local, remote)
}
