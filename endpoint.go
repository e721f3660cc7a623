package corral

import (
	"net/http"
)

// Endpoint is a server that speaks the engine's API. If it is zero, the address and the credentials
// come from the engine's variables, which docs/reference/models.md lists. If URL or Key is set, none of those is used.
type Endpoint struct {
	// URL is Anthropic's API by default. With a Key, the OpenAI engines need it to be set.
	URL string
	// Key is masked like any secret.
	Key string `json:"-" yaml:"-"`
	// Client makes the requests of every engine but claude-code. It may be nil.
	Client *http.Client `json:"-" yaml:"-"`
}
