// Package api is the built-in engine. It speaks the Messages API, with the official
// SDK as its transport, to Anthropic or to any compatible server.
package api

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"unicode"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/corral/corral/internal/engine"
)

// Engine is an engine.Engine that can also search the web. It is safe for concurrent use.
type Engine struct {
	options     []option.RequestOption
	server      string   // scheme and host only: the rest of a URL may hold a credential
	signIn      string   // the variable to name when the server refuses the credentials
	credentials []string // never shown, even if the server quotes them
}

// New checks the endpoint. It does no I/O.
func New(endpoint engine.Endpoint) (*Engine, error) {
	key, token := strings.TrimSpace(endpoint.APIKey), strings.TrimSpace(endpoint.AuthToken)
	base, err := endpoint.Address()
	if err != nil {
		return nil, err
	}
	if key == "" && token == "" && base.Host == "api.anthropic.com" && endpoint.Client == nil {
		if endpoint.OAuthToken != "" {
			return nil, errors.New("the api engine cannot use CLAUDE_CODE_OAUTH_TOKEN: set ANTHROPIC_API_KEY, or use --engine claude-code")
		}
		return nil, errors.New("no API key: set ANTHROPIC_API_KEY, or ANTHROPIC_BASE_URL for a server that needs none")
	}
	password, _ := base.User.Password()
	e := &Engine{
		options: []option.RequestOption{
			option.WithBaseURL(base.String()),
			option.WithHTTPClient(withoutRedirects(endpoint.Client)),
			option.WithMaxRetries(0), // its retries miss a broken stream, and wait for as long as they are told
			option.WithoutOpenTelemetry(),
		},
		server:      base.Scheme + "://" + base.Host,
		signIn:      "ANTHROPIC_API_KEY",
		credentials: []string{key, token, cmp.Or(password, base.User.Username())},
	}
	if key != "" {
		e.options = append(e.options, option.WithHeader("X-Api-Key", key))
	}
	if token != "" {
		e.options = append(e.options, option.WithHeader("Authorization", "Bearer "+token))
		e.signIn = "ANTHROPIC_AUTH_TOKEN and ANTHROPIC_API_KEY"
	}
	if strings.ContainsFunc(key+token, unicode.IsControl) {
		return nil, errors.New("a credential holds a line break or another control character: check " + e.signIn)
	}
	return e, nil
}

// withoutRedirects returns a client that cannot be sent elsewhere with the key.
func withoutRedirects(given *http.Client) *http.Client {
	client := http.Client{Transport: &shared}
	if given != nil {
		client = *given
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client
}

// Open starts a conversation.
func (e *Engine) Open() engine.Thread { return &thread{engine: e, release: shared.hold()} }
