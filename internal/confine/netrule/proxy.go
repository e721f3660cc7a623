package netrule

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const maxProxyAnswerBytes = 64 << 10

// Transport returns a transport for one request to an allowed URL. It goes through the proxy that
// HTTPS_PROXY or HTTP_PROXY names, if NO_PROXY does not say otherwise.
func (h *Hosts) Transport(ctx context.Context, target *url.URL) (*http.Transport, error) {
	transport := &http.Transport{DisableKeepAlives: true, DialContext: h.DialContext}
	proxy, err := h.proxyFor(ctx, target)
	if proxy != nil {
		transport.Proxy, transport.DialContext = http.ProxyURL(proxy), (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	return transport, err
}

// Tunnel is DialContext, but through the proxy that HTTPS_PROXY names.
func (h *Hosts) Tunnel(ctx context.Context, address string) (net.Conn, error) {
	proxy, err := h.proxyFor(ctx, &url.URL{Scheme: "https", Host: address})
	switch {
	case err != nil:
		return nil, err
	case proxy == nil:
		return h.DialContext(ctx, "tcp", address)
	}
	conn, err := dialProxy(ctx, proxy)
	if err != nil {
		return nil, fmt.Errorf("the proxy in HTTPS_PROXY: %w", err)
	}
	if err := connect(conn, proxy.User, address); err != nil {
		conn.Close()
		return nil, fmt.Errorf("the proxy in HTTPS_PROXY: %w", err)
	}
	return conn, nil
}

// proxyFor returns the proxy for a URL, or nil. A proxy dials in our place, so the rules are checked beforehand.
func (h *Hosts) proxyFor(ctx context.Context, target *url.URL) (*url.URL, error) {
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(target)
	if proxy == nil || err != nil {
		return nil, err
	}
	_, err = h.Resolve(ctx, target.Hostname(), Port(target))
	if _, unknown := errors.AsType[*net.DNSError](err); unknown { // on such a network only the proxy knows outside names
		err = h.checkUnresolved(target)
	}
	if err != nil {
		return nil, err
	}
	return proxy, nil
}

// checkUnresolved keeps "*" from covering a name that can only mean something on the proxy's own network.
func (h *Hosts) checkUnresolved(target *url.URL) error {
	name := strings.TrimSuffix(strings.ToLower(target.Hostname()), ".")
	dot := strings.LastIndexByte(name, '.')
	localEndings := []string{"arpa", "corp", "home", "internal", "intranet", "lan", "local", "localdomain", "localhost", "svc"}
	isLocal := dot < 0 || slices.Contains(localEndings, name[dot+1:])
	if isLocal && h.Match(target) != Named {
		return &Refusal{fmt.Sprintf("%q is a name on a private network, which is refused unless the agent file lists it", name)}
	}
	return nil
}

// Port returns the port of an http or https URL.
func Port(u *url.URL) string {
	usual, _ := defaultPort(u.Scheme)
	return cmp.Or(u.Port(), usual)
}

func dialProxy(ctx context.Context, proxy *url.URL) (net.Conn, error) {
	dialer, address := &net.Dialer{Timeout: dialTimeout}, net.JoinHostPort(proxy.Hostname(), Port(proxy))
	switch proxy.Scheme {
	case "http":
		return dialer.DialContext(ctx, "tcp", address)
	case "https":
		return (&tls.Dialer{NetDialer: dialer}).DialContext(ctx, "tcp", address)
	}
	return nil, fmt.Errorf("commands can use an http or https proxy, but not %s", proxy.Scheme)
}

// connect asks a proxy for a tunnel.
func connect(conn net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := errors.Join(conn.SetDeadline(time.Now().Add(2*dialTimeout)), request.Write(conn)); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(io.LimitReader(byteByByte{conn}, maxProxyAnswerBytes)), request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	return conn.SetDeadline(time.Time{})
}

// byteByByte keeps a buffer from reading past the proxy's answer, into what the server says first.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(into []byte) (int, error) { return r.Reader.Read(into[:min(len(into), 1)]) }
