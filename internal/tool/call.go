package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/url"

	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/types"
)

// MaxText is the most bytes of a result that the model gets. Dispatch masks a
// result first and then cuts it here.
const MaxText = 80_000

// Identity distinguishes one call from all others.
type Identity struct {
	Tenant, Run, Agent, Tool string
	ID                       string // the model's, which it may use again
	Key                      string // Corral's, which stays the same if the call is taken up again

	User     string // of the latest prompt
	Metadata map[string]string
}

// With returns the call as the host sees it, with a copy of the input.
func (id Identity) With(input json.RawMessage) types.Call {
	return types.Call{
		Agent: id.Agent, Tool: id.Tool, Input: bytes.Clone(input), Tenant: id.Tenant, Run: id.Run, ID: id.ID, Key: id.Key,
		User: id.User, Metadata: maps.Clone(id.Metadata),
	}
}

// Call is one allowed call, with everything that the tool needs to run it.
type Call struct {
	Identity
	Input json.RawMessage
	// Paths are the claimed paths as they were judged, in order. Open these through Files, never a name from Input.
	Paths []scope.Path
	Files *Files
	// Mask hides secrets. A tool must apply it to text before it pages, truncates or searches that text.
	Mask *redact.Redactor
	// CacheDir is a folder in Corral's home, for what is slow to make and safe to delete. It may be empty.
	CacheDir string
	// Abilities are those of the model that gets the result. Dispatch cuts one that is much over ResultBytes.
	Abilities engine.Abilities
	// Exposed is set once the session has received untrusted content.
	Exposed bool
	// Ask puts a question to the user. It fails if there is nobody to ask or no answer in time.
	Ask func(context.Context, ask.Question) (ask.Answer, error)
	// Redirect asks the guard whether a fetch may go on to another address.
	Redirect func(*url.URL) error
	// Reach asks the guard whether a command may connect to a host.
	Reach func(context.Context, netrule.Connection) bool
	// Request asks the guard whether a command may send a request to a host under shell.http.
	Request httprule.Judge
	// Detach returns the same call for work that goes on after Run has returned, such as a background job.
	// The new call's landings, hosts and questions are judged and recorded like the first's, until ctx ends.
	Detach func(ctx context.Context) *Call
	// Warn tells the user, not the model.
	Warn func(text string)
	// Output shows the user the next piece of a result that is still coming. It must have passed a Stream of Mask.
	Output func(piece string)
}

// Result is a call's output. All of it is used even when Run also returns an error.
type Result struct {
	Text  string
	Media []Media
	More  string // how to get the rest, should Text be cut
	// Unanswered goes with an error, and says that a request was sent but no answer came, so it may have had its effect.
	Unanswered bool
	// Structured is the result as data, if the tool itself gave it that form. Never fill it from a text.
	Structured json.RawMessage

	// NothingFound says that the result, and any error, holds nothing of the files or web pages that the
	// tool reads: a search had no match, or a request reached no server. Otherwise the guard assumes that it does.
	NothingFound bool
	Links        []string // absolute URLs that a fetched page links to
}

// Media is an image or a PDF.
type Media struct {
	Type string // image/png, image/jpeg, image/gif, image/webp or application/pdf
	Data []byte
}
