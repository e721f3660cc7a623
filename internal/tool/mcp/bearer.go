package mcp

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/corral/corral/internal/tool/mcp/oauth"
)

// signInError says that a server wants credentials that it was not given, and what to do.
type signInError string

func (e signInError) Error() string { return string(e) }

// HasOwnToken reports whether the server's entry sets the header that a sign-in would.
func (s Server) HasOwnToken() bool {
	for name, value := range s.Headers {
		// "Bearer ${TOKEN:-}" leaves room for a sign-in.
		if value = strings.TrimSpace(value); strings.EqualFold(name, "Authorization") && value != "" && value != "Bearer" {
			return true
		}
	}
	return false
}

// bearer adds the user's token to a server's requests.
type bearer struct {
	base   http.RoundTripper
	client *client
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	c := b.client
	if c.AgentDir == "" || c.HasOwnToken() || c.set.options.Clients[c.Name] != nil {
		response, err := b.base.RoundTrip(request)
		if err == nil && isRefused(request, response) {
			response.Body.Close()
			return nil, signInError("it answers 401 Unauthorized: check the token that it is given")
		}
		return response, err
	}
	response, token, err := b.send(request, "")
	if err == nil && token != "" && isRefused(request, response) {
		// The server ran nothing, so the request can go again with a fresh token.
		response.Body.Close()
		again := request.Clone(request.Context())
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
		response, _, err = b.send(again, token)
	}
	login := "run `corral mcp login " + PlainName(c.Name) + "`"
	switch {
	case errors.Is(err, oauth.ErrExpired):
		return nil, signInError(err.Error() + ": " + login)
	case err != nil:
		return nil, err
	case isRefused(request, response):
		err = signInError("it answers 401 Unauthorized, so it needs a sign-in: " + login + ", or put a token in its headers")
	case missingScope(response) != "":
		// A sign-in replaces the earlier one, so it must ask again for the scopes that are in use.
		scopes := slices.Concat(c.Account().Scopes(), strings.Fields(missingScope(response)))
		slices.Sort(scopes)
		err = signInError(fmt.Sprintf("it needs the scopes %.200q: %s with --scope %.500q",
			missingScope(response), login, strings.Join(slices.Compact(scopes), ",")))
	default:
		return response, nil
	}
	response.Body.Close()
	return nil, err
}

func (b bearer) send(request *http.Request, rejected string) (*http.Response, string, error) {
	token, err := b.client.Account().Token(request.Context(), rejected, b.client.mask)
	if err != nil {
		return nil, "", err
	}
	request = request.Clone(request.Context())
	request.Header.Del("Authorization")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := b.base.RoundTrip(request)
	return response, token, err
}

// isRefused looks only at messages. A server may refuse its optional stream and still take those.
func isRefused(request *http.Request, response *http.Response) bool {
	return request.Method == http.MethodPost && response.StatusCode == http.StatusUnauthorized
}

func missingScope(response *http.Response) string {
	if response.StatusCode != http.StatusForbidden {
		return ""
	}
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate"))
	for _, challenge := range challenges {
		if challenge.Params["error"] == "insufficient_scope" {
			return challenge.Params["scope"]
		}
	}
	return ""
}
