package corral

import (
	"net/http"
)

// Endpoint is the server to which the engine sends its model requests. Set it in [Options] to use a gateway, a
// local server or a scripted model.
//
// With the zero Endpoint, the address and the credentials come from the engine's environment variables, which
// docs/reference/models.md lists. If URL or Key is set, all of those environment variables are ignored.
type Endpoint struct {
	// URL is the server's address. The default is Anthropic's API. The OpenAI engines require a URL if Key is set.
	URL string
	// Key is the API key. Corral masks it like any other secret.
	Key string `json:"-" yaml:"-"`
	// Client sends the HTTP requests of every engine except claude-code. It may be nil.
	Client *http.Client `json:"-" yaml:"-"`
}
