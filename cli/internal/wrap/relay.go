package wrap

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/netutil"

	"github.com/corral/corral/internal/confine/credential"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/api"
)

const (
	maxRequestBytes = 64 << 20
	maxConnections  = 32
)

// relay sends a client's model requests to its provider, and puts in the API key that the client never holds.
type relay struct {
	client    *Client
	proxy     *httputil.ReverseProxy
	onOwnTool func(name string) error
}

// newRelay returns nil if there is neither a key nor a URL. It never sends a subscription's token.
func newRelay(client *Client, to engine.Endpoint, onOwnTool func(string) error) (*relay, error) {
	key, bearer := to.Key(), to.Credentials[api.BearerVariable]
	if key == "" && bearer == "" && to.URL == "" {
		return nil, nil
	}
	base, err := to.Address()
	if err != nil {
		return nil, err
	}
	signIn, err := to.Header()
	if err != nil {
		return nil, err
	}
	if client.KeyHeader == "" {
		bearer = key
	} else if key != "" {
		signIn.Set(client.KeyHeader, key)
	}
	if bearer != "" {
		signIn.Set("Authorization", "Bearer "+bearer)
	}
	var secrets []string
	for _, secret := range to.Secrets() {
		secrets = append(secrets, secret.Value)
	}
	transport := http.DefaultTransport
	if to.Client != nil && to.Client.Transport != nil {
		transport = to.Client.Transport
	}
	return &relay{client: client, onOwnTool: onOwnTool, proxy: &httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { address(request, base, signIn) },
		Transport: credential.Masking(transport, secrets...),
		ErrorLog:  log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			refuse(w, http.StatusBadGateway, fmt.Errorf("the request to %s failed: %w", base.Host, err))
		},
	}}, nil
}

// address replaces the client's placeholder, or any login that it holds, with the user's own credentials.
func address(request *httputil.ProxyRequest, base *url.URL, signIn http.Header) {
	request.SetURL(base)
	for _, name := range []string{"Authorization", "X-Api-Key", "Cookie"} {
		request.Out.Header.Del(name)
	}
	if password, set := base.User.Password(); set {
		request.Out.SetBasicAuth(base.User.Username(), password)
	}
	maps.Copy(request.Out.Header, signIn.Clone())
}

func (r *relay) serve(listener net.Listener) (stop func()) {
	server := &http.Server{Handler: r, ErrorLog: r.proxy.ErrorLog}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	return func() { _, _ = server.Close(), listener.Close() } // the server may not have taken the listener yet
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// The key can do much more than call a model, such as upload files and start batches.
	if asked := request.Method + " " + request.URL.EscapedPath(); !slices.Contains(r.client.Requests, asked) {
		refuse(w, http.StatusNotFound, fmt.Errorf("%.100q is not a model request", asked))
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxRequestBytes))
	if err == nil && request.Header.Get("Content-Encoding") != "" {
		err = errors.New("a compressed request cannot be checked")
	}
	var tools []string
	if err == nil && len(body) > 0 {
		tools, err = inspect(body)
	}
	if own := slices.IndexFunc(tools, r.isOwnTool); err == nil && own >= 0 {
		err = r.onOwnTool(tools[own])
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	r.proxy.ServeHTTP(w, request)
}

func (r *relay) isOwnTool(name string) bool {
	return !strings.HasPrefix(name, "mcp__corral__") && !slices.Contains(r.client.HarmlessTools, name)
}

// refuse answers in the shape that both providers give their errors, so that the client shows the reason.
func refuse(w http.ResponseWriter, status int, reason error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	details := map[string]string{"type": "invalid_request_error", "message": "Corral's relay: " + reason.Error()}
	_ = json.NewEncoder(w).Encode(map[string]any{"type": "error", "error": details})
}
