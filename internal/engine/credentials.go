package engine

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
)

const defaultURL = "https://api.anthropic.com"

// The variables that say where the model is and how to sign in.
const (
	BaseURLVariable    = "ANTHROPIC_BASE_URL"
	APIKeyVariable     = "ANTHROPIC_API_KEY"
	authTokenVariable  = "ANTHROPIC_AUTH_TOKEN"
	oauthTokenVariable = "CLAUDE_CODE_OAUTH_TOKEN"
	// ClaudeVariable names the Claude Code binary.
	ClaudeVariable = "CORRAL_CLAUDE"
)

// CredentialVariables returns the names of the variables that hold the model's credentials.
func CredentialVariables() []string {
	return []string{APIKeyVariable, authTokenVariable, oauthTokenVariable}
}

// OrFrom fills in an endpoint from variables, unless it has an address or a key. It never
// mixes the two, which could send a key to a server that it was not meant for.
func (e Endpoint) OrFrom(variable func(name string) string) Endpoint {
	if e.BaseURL == "" && e.APIKey == "" {
		e.BaseURL, e.APIKey = variable(BaseURLVariable), variable(APIKeyVariable)
		e.AuthToken, e.OAuthToken = variable(authTokenVariable), variable(oauthTokenVariable)
	}
	return e
}

// Address returns the server's URL.
func (e Endpoint) Address() (*url.URL, error) {
	base, err := url.Parse(cmp.Or(strings.TrimSpace(e.BaseURL), defaultURL))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("ANTHROPIC_BASE_URL is not an http or https address; write it like http://localhost:11434")
	}
	return base, nil
}

// OnlySubscription reports whether the sole credential is one that only Claude Code can use.
func (e Endpoint) OnlySubscription() bool {
	return e.OAuthToken != "" && e.APIKey == "" && e.AuthToken == ""
}
