package corral

import (
	"net/http"
)

// Endpoint is a server that speaks the Messages API. If it is zero, the address and the
// credentials come from ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN and
// CLAUDE_CODE_OAUTH_TOKEN. If URL or Key is set, none of those is used.
type Endpoint struct {
	// URL is Anthropic's API by default.
	URL string
	// Key is masked like any secret.
	Key string `json:"-" yaml:"-"`
	// Client makes the api engine's requests. It may be nil.
	Client *http.Client `json:"-" yaml:"-"`
}
