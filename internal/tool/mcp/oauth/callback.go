package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
)

const loginTimeout = 10 * time.Minute

// callback listens on loopback for the browser's return.
type callback struct {
	url       string
	listeners []net.Listener
}

func listen(port int) (*callback, error) {
	first, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("listening for the browser's return: %w", err)
	}
	_, chosen, _ := net.SplitHostPort(first.Addr().String())
	// Clients are registered under the name localhost, which a browser may take for either address.
	c := &callback{url: "http://localhost:" + chosen + "/callback", listeners: []net.Listener{first}}
	if second, err := net.Listen("tcp", net.JoinHostPort("::1", chosen)); err == nil {
		c.listeners = append(c.listeners, second)
	}
	return c, nil
}

func (c *callback) close() {
	for _, listener := range c.listeners {
		listener.Close()
	}
}

// await shows the address, and returns the answer that carries its state. Any web page can send others.
func (c *callback) await(ctx context.Context, address *url.URL, login Login) (*auth.AuthorizationResult, error) {
	state := address.Query().Get("state")
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestTimeout, ErrorLog: log.New(io.Discard, "", 0)}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the sign-in that Corral is waiting for.", http.StatusBadRequest)
			return
		}
		const page = "Corral has the answer. You can close this page.\n"
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		_, _ = io.WriteString(w, page)
		_ = http.NewResponseController(w).Flush() // before the server is closed
		select {
		case answers <- r.URL.Query():
		default:
		}
	})
	for _, listener := range c.listeners {
		go func() { _ = server.Serve(listener) }()
	}
	defer server.Close()

	login.Show(address.String())
	select {
	case answer := <-answers:
		return result(answer)
	case text := <-login.Pasted:
		pasted, err := url.Parse(strings.TrimSpace(text))
		if err != nil || pasted.Query().Get("state") != state {
			return nil, fmt.Errorf("that is not the address at which this sign-in ended, which begins with %s", c.url)
		}
		return result(pasted.Query())
	case <-time.After(loginTimeout):
		return nil, fmt.Errorf("nobody signed in within %v", loginTimeout)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func result(answer url.Values) (*auth.AuthorizationResult, error) {
	if answer.Get("code") == "" {
		return nil, errors.New(strings.TrimSpace("the sign-in was refused: " + answer.Get("error") + " " + answer.Get("error_description")))
	}
	return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
}
