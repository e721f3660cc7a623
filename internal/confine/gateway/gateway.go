// Package gateway is the part of the sandbox's proxy that serves the hosts under shell.http.
// It terminates TLS, describes each request to the guard, and forwards the allowed requests
// with the credential of their rule. It decides nothing itself.
//
// It keeps these invariants:
//   - The host that receives a request is the one that the guard judged, and the bytes that it
//     receives are those that were inspected.
//   - A credential is sent only to its own rule's URLs. The gateway follows no redirect: the
//     program does, with a new request that is judged like any other.
//   - A body is streamed. Only its start is held in memory, and only up to a limit.
package gateway

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/credential"
	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/netrule"
)

const (
	handshakeTimeout   = 30 * time.Second
	idleTimeout        = 30 * time.Second
	maxIdleConnections = 32
	maxHeaderBytes     = 64 << 10
	readBufferSize     = 128 << 10
)

// Config is what a Gateway needs.
type Config struct {
	Rules httprule.Rules
	// Tokens holds the value of each rule's token, by the name of its environment variable. A token that is not set is absent.
	Tokens map[string]string
	// GitLogin asks the user's credential helper about a URL. It is called when a rule first needs the login.
	GitLogin func(ctx context.Context, url string) (credential.Token, error)
}

// Gateway serves all the commands and confined servers of one session. It is safe for concurrent use.
type Gateway struct {
	config       Config
	authority    func() (*authority, error)
	sandbox      func() (Sandbox, error)
	transport    *http.Transport
	repositories repositories
	buffers      bufferPool

	loginsMutex sync.Mutex
	logins      map[*httprule.Rule]credential.Token
}

// New returns a Gateway, or nil if there are no rules. It does no work until a sandbox needs the gateway.
func New(config Config) *Gateway {
	if len(config.Rules) == 0 {
		return nil
	}
	g := &Gateway{config: config, logins: map[*httprule.Rule]credential.Token{}}
	g.sandbox = sync.OnceValues(g.newSandbox)
	g.authority = sync.OnceValues(func() (*authority, error) { return newAuthority(g.Hosts().Domains()) })
	g.transport = &http.Transport{
		DialContext: g.dial, TLSHandshakeTimeout: handshakeTimeout, DisableCompression: true,
		IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: maxIdleConnections, MaxResponseHeaderBytes: 4 * maxHeaderBytes,
	}
	return g
}

// Rules returns the gateway's rules. A nil Gateway has none.
func (g *Gateway) Rules() httprule.Rules {
	if g == nil {
		return nil
	}
	return g.config.Rules
}

// Hosts returns the hosts and ports of the rules.
func (g *Gateway) Hosts() *netrule.Hosts {
	var addresses []string
	for _, rule := range g.Rules() {
		addresses = append(addresses, rule.Origin.Address())
	}
	hosts, _ := netrule.Parse(addresses) // each is in its canonical spelling
	return hosts
}

// dial connects to the host of an allowed request, through the user's HTTPS_PROXY if there is one.
// A name that resolves to a private address is refused, unless a rule names that very address.
func (g *Gateway) dial(ctx context.Context, _, address string) (net.Conn, error) {
	hosts, err := netrule.Parse(append(g.Hosts().Entries(), address)) // an approved read may be on the host's other web port
	if err != nil {
		return nil, err
	}
	conn, err := hosts.Tunnel(ctx, address)
	if err != nil {
		return nil, err
	}
	// TLS would read a download with a system call for each record.
	return &bufferedConn{Conn: conn, reader: bufio.NewReaderSize(conn, readBufferSize), closed: func() {}}, nil
}

// tokenFor returns the credential of a rule, which may be nil. The Value is empty if there is no credential.
func (g *Gateway) tokenFor(ctx context.Context, rule *httprule.Rule) (credential.Token, error) {
	switch {
	case rule == nil:
		return credential.Token{}, nil
	case !rule.GitCredentials:
		return credential.Token{Name: rule.Token, Value: g.config.Tokens[rule.Token]}, nil
	}
	g.loginsMutex.Lock()
	defer g.loginsMutex.Unlock()
	if login, known := g.logins[rule]; known {
		return login, nil
	}
	login, err := g.config.GitLogin(ctx, rule.URL)
	if err != nil {
		return credential.Token{}, fmt.Errorf("%s wants a login, and git's credential helper gave none: %w", rule.URL, err)
	}
	g.logins[rule] = login
	return login, nil
}

// forgetLogin makes the next request ask the helper again, as after a login has expired.
func (g *Gateway) forgetLogin(rule *httprule.Rule) {
	g.loginsMutex.Lock()
	defer g.loginsMutex.Unlock()
	delete(g.logins, rule)
}

// bufferPool lends httputil.ReverseProxy the buffers through which it copies replies.
type bufferPool struct{ pool sync.Pool }

const bufferSize = 32 << 10

func (p *bufferPool) Get() []byte {
	if buffer, ok := p.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*[bufferSize]byte)(buffer)) }
