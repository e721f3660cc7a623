package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/corral/corral/internal/confine/netrule"
)

const (
	requestTimeout = 30 * time.Second
	maxRedirects   = 5
)

// network sends a sign-in's requests. They may go to the server's own origin, to any port of a
// server that is given by its IP address or as localhost, to hosts that the user allowed, and
// to public hosts. Off this machine they need HTTPS.
type network struct {
	server  *url.URL
	allowed []string
	// tokenURL, if set, is the only address that may be sent a client's credentials.
	tokenURL string
	refusal  error // the first, since the SDK passes over a failed discovery and guesses
}

func newNetwork(server string, allowed []string) (*network, error) {
	address, err := url.Parse(server)
	if err != nil || address.Host == "" {
		return nil, errors.New("its url is not an http or https address")
	}
	_, err = netrule.Parse(allowed)
	return &network{server: address, allowed: allowed}, err
}

func (n *network) client() *http.Client {
	return &http.Client{Transport: n, Timeout: requestTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet && hostPort(next.URL) != hostPort(via[0].URL) {
			return fmt.Errorf("it redirects a request that holds credentials to %s", next.URL.Host)
		}
		if len(via) > maxRedirects {
			return errors.New("it redirects too often")
		}
		return nil
	}}
}

func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	hosts, err := n.hostsFor(request.URL)
	if err != nil {
		return nil, n.refuse(err)
	}
	if n.tokenURL != "" && request.Method != http.MethodGet && firstURL(request) != n.tokenURL {
		return nil, n.refuse(fmt.Errorf("the server now names another authorisation server, %.100q, than the one that this client was used with, %.100q. "+
			"The client's credentials were not sent. If you expected the change, run `corral mcp logout` and sign in again", firstURL(request), n.tokenURL))
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	switch {
	case n.isOwn(request.URL):
	case usesProxy(request.URL): // which does the dialling
		if err := n.check(request.Context(), request.URL); err != nil {
			return nil, err
		}
	default:
		transport.DialContext = hosts.DialContext
	}
	response, err := transport.RoundTrip(request)
	return response, n.explain(request.URL, err)
}

// firstURL returns the address of a request before any redirect.
func firstURL(request *http.Request) string {
	for request.Response != nil {
		request = request.Response.Request
	}
	return request.URL.String()
}

// check judges an address that a proxy or the user's browser will connect to.
func (n *network) check(ctx context.Context, address *url.URL) error {
	hosts, err := n.hostsFor(address)
	if err != nil || n.isOwn(address) {
		return n.refuse(err)
	}
	_, err = hosts.Resolve(ctx, address.Hostname(), port(address))
	if _, unknown := errors.AsType[*net.DNSError](err); unknown && usesProxy(address) {
		return nil // on such a network only the proxy knows outside names
	}
	return n.explain(address, err)
}

// hostsFor returns the rule for dialling an address, if its scheme will do.
func (n *network) hostsFor(address *url.URL) (*netrule.Hosts, error) {
	host := address.Hostname()
	local := address.Scheme == "http" && isLoopback(host)
	if address.Scheme != "https" && !local {
		return nil, fmt.Errorf("a sign-in needs https, and %.100q is not such an address", address.Scheme+"://"+address.Host)
	}
	entries := append(slices.Clone(n.allowed), "*")
	_, notAnIP := netip.ParseAddr(host)
	sameIP := notAnIP == nil && host == n.server.Hostname()
	if sameIP || isLocalhost(host) && isLocalhost(n.server.Hostname()) {
		entries = append(entries, hostPort(address))
	}
	return netrule.Parse(entries)
}

func (n *network) isOwn(address *url.URL) bool { return hostPort(address) == hostPort(n.server) }

func (n *network) explain(address *url.URL, err error) error {
	if _, refused := errors.AsType[*netrule.Refusal](err); !refused {
		return err
	}
	return n.refuse(fmt.Errorf("the sign-in leads to %.100q, which is not a public host; "+
		"if it is yours, allow its IP address and port with --allow-host", hostPort(address)))
}

func (n *network) refuse(err error) error {
	n.refusal = cmp.Or(n.refusal, err)
	return err
}

func usesProxy(address *url.URL) bool {
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: address})
	return proxy != nil || err != nil
}

func isLocalhost(host string) bool {
	return host == "localhost" || host == "127.0.0.1" || host == "::1"
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func port(address *url.URL) string {
	if address.Scheme == "http" {
		return cmp.Or(address.Port(), "80")
	}
	return cmp.Or(address.Port(), "443")
}

func hostPort(address *url.URL) string { return net.JoinHostPort(address.Hostname(), port(address)) }
