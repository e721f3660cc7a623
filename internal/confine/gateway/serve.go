package gateway

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"math/bits"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/corral/corral/internal/confine/gitwire"
	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/netrule"
)

const (
	// tlsHandshakeRecord is the first byte that a TLS client sends. No HTTP request starts with it.
	tlsHandshakeRecord = 0x16
	// maxGitRequests is how many fetches and pushes of one program may hold their start in memory at once. The others wait.
	maxGitRequests = 8
	// maxRefusals keeps a program from filling the audit log. After that many, all its requests are refused. See refuseFlood.
	maxRefusals = 1000
)

// Program is one command or confined server, on whose behalf the gateway sends requests.
type Program struct {
	// Judge decides on each request.
	Judge httprule.Judge
	// Reached is told the "host:port" of each request that is forwarded.
	Reached func(address string)
	// Failed is told why a request was refused or could not be sent. Many programs do not show a reply's body.
	Failed func(reason string)
}

// Handler serves the requests of one Program.
type Handler struct {
	gateway  *Gateway
	program  Program
	gitSlots chan struct{}
	refusals atomic.Int64
	flood    atomic.Uint64 // the requests since maxRefusals was reached
}

// Handler returns a Handler for one program.
func (g *Gateway) Handler(program Program) *Handler {
	return &Handler{gateway: g, program: program, gitSlots: make(chan struct{}, maxGitRequests)}
}

// ServeConn serves a connection that the program takes for one to origin, which the rules must cover.
// The connection's first byte decides the scheme. Each request goes to serve, which is to call a [Handler.Serve].
// ServeConn returns once the connection is closed or ctx ends.
func (g *Gateway) ServeConn(ctx context.Context, conn net.Conn, origin netrule.Origin, serve func(http.ResponseWriter, *http.Request, netrule.Origin)) {
	ctx, closed := context.WithCancel(ctx)
	defer closed()
	context.AfterFunc(ctx, func() { conn.Close() })
	peeked := &bufferedConn{Conn: conn, reader: bufio.NewReader(conn), closed: closed}
	first, err := peeked.reader.Peek(1)
	authority, authorityErr := g.authority()
	if err != nil || authorityErr != nil {
		return
	}
	listener := &oneConnListener{conn: peeked, address: conn.LocalAddr()}
	if origin.Scheme = "http"; first[0] == tlsHandshakeRecord {
		origin.Scheme, listener.conn = "https", tls.Server(&batchingConn{Conn: peeked}, authority.servers[origin.Host])
	}
	server := &http.Server{
		Handler:        http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, origin) }),
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: silent(), DisableGeneralOptionsHandler: true,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	_ = server.Serve(listener) // it returns at once, and serves the connection on another goroutine
	<-ctx.Done()
}

// Serve judges one request to origin, and forwards or refuses it.
func (h *Handler) Serve(w http.ResponseWriter, r *http.Request, origin netrule.Origin) {
	request := describe(r, origin)
	if h.refusals.Load() >= maxRefusals {
		h.refuseFlood(w, r, request)
		return
	}
	rule, _ := h.gateway.config.Rules.Match(origin, request.Path) // the guard refuses a path that has an error
	service := h.gateway.repositories.serviceOf(request)
	if service != "" {
		select {
		case h.gitSlots <- struct{}{}:
			defer func() { <-h.gitSlots }()
		case <-r.Context().Done():
			return
		}
	}
	body := inspectBody(r, request, rule, service)
	if request.Push != nil && len(request.Push.Updates) == 0 { // git's probe of whether it needs to log in
		answerPush(w, "")
		return
	}
	if err := h.program.Judge(r.Context(), request); err != nil {
		h.refuse(w, r, request, err)
		return
	}
	h.forward(w, r, request, rule, body)
}

func (h *Handler) refuse(w http.ResponseWriter, r *http.Request, request *httprule.Request, reason error) {
	h.refusals.Add(1)
	h.program.Failed(reason.Error())
	// A program that is still sending would report a broken connection, and never read the reason.
	if r.Header.Get("Expect") == "" || request.Push != nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
	if request.Push != nil {
		answerPush(w, request.Push.Refusal("Corral's sandbox: "+reason.Error()))
		return
	}
	http.Error(w, "Corral's sandbox: "+reason.Error(), http.StatusForbidden)
}

// refuseFlood refuses a request of a program that has had maxRefusals. The guard gets the first such request, and
// another each time that their number doubles, so the audit log shows the flood and its size in a few lines.
func (h *Handler) refuseFlood(w http.ResponseWriter, r *http.Request, request *httprule.Request) {
	count := h.flood.Add(1)
	request.Fault = fmt.Errorf("%d requests of this program were refused, so it can send no more; this is its attempt number %d since then, "+
		"and not every attempt is recorded", maxRefusals, count)
	if bits.OnesCount64(count) == 1 {
		_ = h.program.Judge(r.Context(), request) // the guard denies a request with a Fault
	}
	http.Error(w, "Corral's sandbox: "+request.Fault.Error()+".", http.StatusForbidden)
}

func answerPush(w http.ResponseWriter, report string) {
	w.Header().Set("Content-Type", "application/x-"+gitwire.PushService+"-result")
	_, _ = io.WriteString(w, report)
}

func (h *Handler) forward(w http.ResponseWriter, r *http.Request, request *httprule.Request, rule *httprule.Rule, body io.ReadCloser) {
	fail := func(w http.ResponseWriter, _ *http.Request, err error) {
		reason := fmt.Sprintf("The request to %s failed: %v.", request.Origin.Authority(), err)
		if r.Context().Err() == nil {
			h.program.Failed(reason)
		}
		http.Error(w, "Corral's sandbox: "+reason, http.StatusBadGateway)
	}
	token, noLogin := h.gateway.tokenFor(r.Context(), rule) // a public repository can be read without a login
	proxy := &httputil.ReverseProxy{Transport: h.gateway.transport, BufferPool: &h.gateway.buffers, ErrorLog: silent(), ErrorHandler: fail}
	proxy.Rewrite = func(p *httputil.ProxyRequest) {
		p.Out.Host, p.Out.Trailer = "", nil
		p.Out.URL = &url.URL{Scheme: request.Origin.Scheme, Host: request.Origin.Authority(), Path: r.URL.Path, RawPath: request.Path, RawQuery: request.Query}
	}
	if token.Value != "" {
		proxy.Transport = token.Transport(proxy.Transport, isGit(request))
	}
	proxy.ModifyResponse = func(reply *http.Response) error {
		h.gateway.repositories.learn(request, reply)
		if reply.StatusCode == http.StatusUnauthorized {
			h.gateway.forgetLogin(rule)
			if noLogin != nil {
				h.program.Failed(noLogin.Error() + ".")
			}
		}
		return nil
	}
	h.program.Reached(request.Origin.Address())
	// Without this, a reply that starts at once would close the request's body while it is still being sent.
	_ = http.NewResponseController(w).EnableFullDuplex()
	whole := *r
	whole.Body = body
	proxy.ServeHTTP(w, &whole)
}

// isGit reports whether a request is one of git's, whose servers expect Basic authentication.
func isGit(request *httprule.Request) bool {
	return request.Fetch || request.Push != nil || strings.HasSuffix(request.Path, advertisementPath) || strings.Contains(request.Path, "/info/lfs/")
}

func silent() *log.Logger { return log.New(io.Discard, "", 0) }
