package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// dial prepares a connection over streamable HTTP.
func (c *client) dial(l *link) error {
	endpoint, err := url.Parse(c.URL)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return errors.New("its url is not an http or https address")
	}
	base := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	l.release = base.CloseIdleConnections
	transport := &sdk.StreamableClientTransport{
		Endpoint:     c.URL,
		MaxEventSize: maxMessage,
		HTTPClient:   &http.Client{Transport: &carrier{base, l, origin(endpoint), c.Headers}},
	}
	l.conn, err = transport.Connect(l.ctx)
	return err
}

// carrier sends a link's requests, to its own origin only.
type carrier struct {
	base    http.RoundTripper
	link    *link
	origin  string
	headers map[string]string
}

func (c *carrier) RoundTrip(request *http.Request) (*http.Response, error) {
	if to := origin(request.URL); to != c.origin {
		return nil, fmt.Errorf("it redirects to %s, another origin; if that is right, make it the server's url", to)
	}
	ctx, cancel := context.WithCancel(request.Context())
	stop := context.AfterFunc(c.link.ctx, cancel)
	done := func() { stop(); cancel() }
	request = request.Clone(ctx)
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	response, err := c.base.RoundTrip(request)
	if err != nil {
		done()
		return nil, err
	}
	response.Body = &body{http.MaxBytesReader(nil, response.Body, maxMessage), c.link, done}
	return response, nil
}

// body ends the link if a response has no end.
type body struct {
	io.ReadCloser
	link *link
	done func()
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		b.link.end(errTooLarge)
	}
	return n, err
}

func (b *body) Close() error {
	defer b.done()
	return b.ReadCloser.Close()
}

func origin(address *url.URL) string {
	host := strings.ToLower(address.Host)
	if address.Scheme == "https" {
		return "https://" + strings.TrimSuffix(host, ":443")
	}
	return address.Scheme + "://" + strings.TrimSuffix(host, ":80")
}

// withoutPath shortens a server's address in an error, as many have a key in their path or query.
func withoutPath(text, address string) string {
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" {
		return text
	}
	return strings.ReplaceAll(text, endpoint.Host+endpoint.RequestURI(), endpoint.Host)
}
