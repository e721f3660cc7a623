package httprule

import (
	"context"
	"net/http"

	"github.com/corral/corral/internal/confine/gitwire"
	"github.com/corral/corral/internal/confine/netrule"
)

// MaxShownBody is the most bytes of a body that a question shows. The user is never asked about a longer body.
const MaxShownBody = 64 << 10

// Request is what the proxy found out about one HTTP request, for the guard to judge.
type Request struct {
	Method string
	Origin netrule.Origin
	// Path and Query are percent-encoded, exactly as they will be sent.
	Path, Query string
	// Fault says why the proxy cannot tell what the request would do. The guard denies such a request.
	Fault error
	// Upgrade is the protocol that the request wants to switch to, if any.
	Upgrade string

	HasBody bool
	// Body is read only under a rule with `write: ask`, and only up to one byte more than MaxShownBody.
	Body []byte
	// Fetch is set for a well-formed git fetch, sent to a path that has answered as a git repository.
	Fetch bool
	// Push is set likewise for a git push.
	Push *gitwire.Push
}

// Judge decides whether a request may be sent, and may ask the user first. Its error is the reason for a refusal.
type Judge func(context.Context, *Request) error

// IsRead reports whether the request only reads: a GET or HEAD with no body, or a git fetch.
func (r *Request) IsRead() bool {
	return r.Upgrade == "" && (r.Fetch || !r.HasBody && (r.Method == http.MethodGet || r.Method == http.MethodHead))
}

// URL returns the whole URL of the request.
func (r *Request) URL() string {
	if r.Query == "" {
		return r.Origin.String() + r.Path
	}
	return r.Origin.String() + r.Path + "?" + r.Query
}
