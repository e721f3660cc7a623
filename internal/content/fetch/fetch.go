// Package fetch gets one document from an allowed host, within limits.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/corral/corral/internal/confine/netrule"
)

const (
	maxRedirects   = 10
	maxHeaderBytes = 256 << 10
	userAgent      = "Mozilla/5.0 (compatible; Corral)"
)

// Request says what to get, and how far to go for it.
type Request struct {
	URL      string
	Hosts    *netrule.Hosts
	Redirect func(*url.URL) error // asked before each redirect is followed
	MaxBytes int64                // of the body, once decompressed
	Timeout  time.Duration        // for everything, redirects and body included
}

// Response is a whole answer, of any status.
type Response struct {
	// Reached is set, even with an error, once a server had the chance to choose any of its words.
	Reached    bool
	URL        *url.URL // where the last redirect led
	Redirected bool
	Status     int
	Body       []byte

	mediaType, charset string
}

// Get sends a GET with no cookies.
func Get(ctx context.Context, request Request) (Response, error) {
	tooSlow := fmt.Errorf("the server took longer than the limit of %v", request.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, request.Timeout, tooSlow)
	defer cancel()

	var reached atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		TLSHandshakeStart: func() { reached.Store(true) },
		GotConn:           func(httptrace.GotConnInfo) { reached.Store(true) },
	})
	response, err := request.send(ctx, &http.Client{Transport: request, CheckRedirect: request.follow})
	response.Reached = reached.Load()
	if err != nil && ctx.Err() != nil {
		return response, context.Cause(ctx)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return response, err
}

// RoundTrip sends one request of a fetch, if the hosts allow it.
func (r Request) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := r.Hosts.Transport(request.Context(), request.URL)
	if err != nil {
		return nil, err
	}
	transport.ForceAttemptHTTP2, transport.MaxResponseHeaderBytes, transport.TLSHandshakeTimeout = true, maxHeaderBytes, r.Timeout
	return transport.RoundTrip(request)
}

// Failure returns the status as an error, or nil for a success.
func (r Response) Failure() error {
	if r.Status/100 == 2 {
		return nil
	}
	return fmt.Errorf("the server answered %d %s", r.Status, http.StatusText(r.Status))
}

func (r Request) send(ctx context.Context, client *http.Client) (Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL, nil)
	if err != nil {
		return Response{}, err
	}
	request.URL.RawQuery = escapeQuery(request.URL.RawQuery)
	request.Header.Set("User-Agent", userAgent)
	request.Header.Set("Accept", "text/html, text/markdown, */*;q=0.8")
	answer, err := client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer answer.Body.Close()
	body, err := r.read(answer)
	if err != nil {
		return Response{}, err
	}
	response := Response{URL: answer.Request.URL, Redirected: answer.Request.Response != nil, Status: answer.StatusCode, Body: body}
	response.mediaType, response.charset = contentType(answer.Header.Get("Content-Type"), body)
	return response, nil
}

func (r Request) follow(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return fmt.Errorf("the server redirected more than the limit of %d times", maxRedirects)
	}
	// One host has no business knowing what was asked of another.
	next.Header.Del("Referer")
	next.URL.RawQuery = escapeQuery(next.URL.RawQuery)
	if err := r.Redirect(next.URL); err != nil {
		return fmt.Errorf("a redirect to %s was not followed: %w", next.URL.Redacted(), err)
	}
	return nil
}

// escapeQuery encodes what a browser would. net/url sends a query as it was written, and a space breaks the request.
func escapeQuery(query string) string {
	var escaped []byte
	for _, c := range []byte(query) {
		if c == ' ' || c == '"' || c == '<' || c == '>' || c > '~' {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

func (r Request) read(answer *http.Response) ([]byte, error) {
	tooLarge := fmt.Errorf("the response is larger than the limit of %d MiB", r.MaxBytes>>20)
	if answer.ContentLength > r.MaxBytes {
		return nil, tooLarge
	}
	if coding := answer.Header.Get("Content-Encoding"); coding != "" && coding != "identity" {
		return nil, fmt.Errorf("the response is compressed as %q, which was not asked for and cannot be read", coding)
	}
	body, err := io.ReadAll(io.LimitReader(answer.Body, r.MaxBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the response broke off: %w", err)
	case int64(len(body)) > r.MaxBytes:
		return nil, tooLarge
	}
	return body, nil
}
