package mcp

import (
	"bufio"
	"cmp"
	"context"
	"errors"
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
	own := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	l.release = own.CloseIdleConnections
	sender := http.Client{Transport: own}
	if given := c.set.options.Clients[c.Name]; given != nil {
		sender = *given
	}
	// With no rule of the client's, the SDK follows no redirect to another origin, which would get the headers and the token.
	sender.CheckRedirect = nil
	base := bearer{cmp.Or(sender.Transport, http.DefaultTransport), c}
	sender.Transport = &carrier{base, l, c.Headers}
	// The carrier bounds what the server sends. Wrapping may make it longer.
	transport := &sdk.StreamableClientTransport{Endpoint: c.URL, MaxEventSize: 8 * maxMessage, HTTPClient: &sender}
	l.conn, err = transport.Connect(l.ctx)
	return err
}

// carrier sends a link's requests with the server's headers.
type carrier struct {
	base    http.RoundTripper
	link    *link
	headers map[string]string
}

func (c *carrier) RoundTrip(request *http.Request) (*http.Response, error) {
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
	limited := http.MaxBytesReader(nil, response.Body, maxMessage)
	response.Body = &body{c.content(request, response, limited), limited, c.link, done}
	return response, nil
}

// content returns what the SDK is to read of a response.
func (c *carrier) content(request *http.Request, response *http.Response, sent io.Reader) io.Reader {
	mediaType, _, _ := strings.Cut(strings.ToLower(response.Header.Get("Content-Type")), ";")
	switch {
	case response.StatusCode == http.StatusNotFound && request.Header.Get("Mcp-Session-Id") != "":
		return http.NoBody // with an error in it, the SDK would not see that the session is lost
	case response.StatusCode == http.StatusBadRequest:
		c.link.badRequest.Store(true)
		return sent
	case strings.TrimSpace(mediaType) == "text/event-stream":
		return &wrappingReader{source: bufio.NewReader(sent), next: nextEvent}
	}
	return &wrappingReader{source: bufio.NewReader(sent), next: nextDocument}
}

// body ends the link if a response has no end.
type body struct {
	content io.Reader
	sent    io.Closer
	link    *link
	done    func()
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		b.link.end(errTooLarge)
	}
	return n, err
}

func (b *body) Close() error {
	defer b.done()
	return b.sent.Close()
}

// withoutPath shortens a server's address in an error, as many have a key in their path or query.
func withoutPath(text, address string) string {
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" {
		return text
	}
	return strings.ReplaceAll(text, endpoint.Host+endpoint.RequestURI(), endpoint.Host)
}
