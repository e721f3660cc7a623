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
	"sync"

	"golang.org/x/net/netutil"

	"github.com/corral/corral/internal/confine/gateway"
	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/netrule"
)

const (
	maxProxyConnections = 256
	maxProxyHeaderBytes = 64 << 10
	// maxJudgedHosts keeps a program that makes up hosts from filling the audit log. Its further hosts share one refusal.
	maxJudgedHosts = 2000
	// maxReported is the length of each list in a Report.
	maxReported = 10
)

// proxy is a sandbox's only way to the network. It listens inside the sandbox and dials from outside.
// It tunnels to the hosts of shell.allowedHosts, and hands the hosts of shell.http to the gateway.
type proxy struct {
	hosts     *netrule.Hosts
	allowHost func(netrule.Connection) bool
	gateway   *gateway.Gateway
	requests  *gateway.Handler
	running   context.Context // ends with the program

	// judging is read-locked while the guard has a request, so that none is recorded after the program's end.
	judging sync.RWMutex

	mutex                    sync.Mutex
	verdicts                 map[netrule.Connection]func() bool
	reached, refused, failed []string
}

func newProxy(c Confinement) *proxy {
	p := &proxy{hosts: c.Hosts, allowHost: c.AllowHost, gateway: c.HTTP, running: context.Background(), verdicts: map[netrule.Connection]func() bool{}}
	p.requests = c.HTTP.Handler(gateway.Program{
		Reached: func(address string) { p.note(&p.reached, address) },
		Failed:  func(reason string) { p.note(&p.failed, reason) },
		Judge: func(ctx context.Context, request *httprule.Request) error {
			p.judging.RLock()
			defer p.judging.RUnlock()
			if c.JudgeRequest == nil || p.running.Err() != nil {
				return errors.New("no guard is there to judge the request")
			}
			ctx, cancel := context.WithCancel(ctx) // a direct connection may outlive the program, but a question may not
			defer cancel()
			defer context.AfterFunc(p.running, cancel)()
			return c.JudgeRequest(ctx, request)
		},
	})
	return p
}

// serveProxy takes over a listening socket until stop is called, which adds the hosts to a report.
func serveProxy(socket *os.File, c Confinement) (stop func(*Report), err error) {
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	p := newProxy(c)
	ctx, cancel := context.WithCancel(context.Background())
	p.running = ctx
	server := &http.Server{Handler: p, MaxHeaderBytes: maxProxyHeaderBytes, ErrorLog: silent(), BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxProxyConnections)) }()
	leave := c.Network.ports.enter(p)
	return func(report *Report) {
		leave()
		cancel()
		_, _ = server.Close(), listener.Close() // the server may not have taken the listener yet
		p.judging.Lock()
		defer p.judging.Unlock()
		p.mutex.Lock()
		defer p.mutex.Unlock()
		report.Reached, report.Refused, report.FailedRequests = slices.Clone(p.reached), slices.Clone(p.refused), slices.Clone(p.failed)
	}, nil
}

func silent() *log.Logger { return log.New(io.Discard, "", 0) }

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := r.URL
	if r.Method == http.MethodConnect {
		target = &url.URL{Scheme: "https", Host: r.URL.Host}
	}
	if origin, err := netrule.OriginOf(target); err == nil && p.gateway.Rules().Covers(origin) {
		p.inspect(w, r, origin)
		return
	}
	address := net.JoinHostPort(target.Hostname(), netrule.Port(target))
	switch hosts := p.allowlistFor(target, address); {
	case hosts == nil:
		p.refuse(w, fmt.Sprintf("%.100q is not an allowed host", target.Host))
	case r.Method == http.MethodConnect:
		p.tunnel(w, r, hosts, address)
	default:
		p.forward(w, r, hosts, address)
	}
}

// allowlistFor returns an allowlist that has the target, or nil. No name is looked up before it is allowed.
func (p *proxy) allowlistFor(target *url.URL, address string) *netrule.Hosts {
	only, canonical := netrule.Only(target)
	switch {
	case p.hosts.Match(target) != netrule.None:
		if p.allows(netrule.Connection{Address: address, Listed: true}) {
			return p.hosts
		}
	case only == nil:
		p.allows(netrule.Connection{Address: address, Refusal: "This is no valid host, or a link-local address"})
	case p.allows(netrule.Connection{Address: canonical}):
		return only
	}
	return nil
}

// allows puts a connection to the guard, once for each program. With no guard, the allowlist decides.
func (p *proxy) allows(connection netrule.Connection) bool {
	if p.allowHost == nil {
		return connection.Listed
	}
	p.mutex.Lock()
	if p.verdicts[connection] == nil && len(p.verdicts) >= maxJudgedHosts {
		connection = netrule.Connection{Address: "further hosts", Refusal: fmt.Sprintf("The program has tried %d hosts, so any other is refused and not recorded", maxJudgedHosts)}
	}
	verdict := p.verdicts[connection]
	if verdict == nil {
		verdict = sync.OnceValue(func() bool { return p.allowHost(connection) })
		p.verdicts[connection] = verdict
	}
	p.mutex.Unlock()
	return verdict()
}

// inspect hands a request or a tunnel to the gateway.
func (p *proxy) inspect(w http.ResponseWriter, r *http.Request, origin netrule.Origin) {
	if r.Method != http.MethodConnect {
		p.requests.Serve(w, r, origin)
	} else if local, err := acceptTunnel(w); err == nil {
		p.gateway.ServeConn(r.Context(), local, origin, p.requests.Serve)
	}
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request, hosts *netrule.Hosts, address string) {
	fail := func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, address, err) }
	transport, err := hosts.Transport(r.Context(), r.URL)
	if err != nil {
		fail(w, r, err)
		return
	}
	transport.DisableCompression = true
	// Without this, a reply that starts at once would close the request's body while it is still being sent.
	_ = http.NewResponseController(w).EnableFullDuplex()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { p.note(&p.reached, address) }}
	(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorLog: silent(), ErrorHandler: fail,
	}).ServeHTTP(w, r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
}

func (p *proxy) fail(w http.ResponseWriter, address string, err error) {
	if refusal, is := errors.AsType[*netrule.Refusal](err); is {
		p.allows(netrule.Connection{Address: address, Refusal: refusal.Reason}) // for the audit log
		p.refuse(w, refusal.Reason)
		return
	}
	http.Error(w, "Corral's sandbox: "+err.Error(), http.StatusBadGateway)
}

func (p *proxy) refuse(w http.ResponseWriter, reason string) {
	p.note(&p.refused, reason)
	http.Error(w, "Corral's sandbox: "+reason, http.StatusForbidden)
}

func (p *proxy) note(list *[]string, item string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(*list) < maxReported && !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request, hosts *netrule.Hosts, address string) {
	remote, err := hosts.Tunnel(r.Context(), address)
	if err != nil {
		p.fail(w, address, err)
		return
	}
	defer remote.Close()
	p.note(&p.reached, address)
	local, err := acceptTunnel(w)
	if err != nil {
		return
	}
	defer local.Close()
	defer context.AfterFunc(r.Context(), func() { remote.Close() })()
	go func() {
		_, _ = io.Copy(remote, local.reader)
		if half, ok := remote.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(local.Conn, remote)
}

// tunnelEnd is the program's end of a tunnel.
type tunnelEnd struct {
	net.Conn
	reader io.Reader // what the HTTP server had buffered, and then the connection
}

func (t tunnelEnd) Read(into []byte) (int, error) { return t.reader.Read(into) }

// acceptTunnel answers a CONNECT request, and takes its connection over from the HTTP server.
func acceptTunnel(w http.ResponseWriter) (tunnelEnd, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return tunnelEnd{}, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return tunnelEnd{}, errors.Join(err, conn.Close())
	}
	// Past what is buffered, the server's own reader would take the end of input for the end of the request.
	return tunnelEnd{conn, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), conn)}, nil
}
