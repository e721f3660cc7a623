// Package wire is what the engines that speak HTTP have in common: retries, stream reading,
// the repair of a refused request, and what is learnt of a server. Each of those engines is a Format.
package wire

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"sync"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// Format encodes requests and reads replies. Each thread has its own.
type Format interface {
	// Encode returns a request, all but its conversation.
	Encode(Options, *convo.Prefix) Request
	// EncodeTurn returns the items that stand for a turn in the request's list: at least one, each to be sent as JSON.
	// The turns alternate between the two sides. The items of a turn that is not recent are kept for later
	// requests, so they may depend only on the arguments.
	EncodeTurn(turn Turn, model engine.Model, recent bool) []any
	// Read fills in the answer. It returns nil only for a whole one, since a stream can end early with no error.
	Read(*Events, *Answer) error
	// Adapt reports whether the format has dropped or renamed a parameter that the server's error names.
	// It does so a bounded number of times.
	Adapt(*Fault) bool
}

// Options are what may differ between one request and the next.
type Options struct {
	Model    engine.Model // its OutputTokens is this request's limit
	TextOnly bool         // there are tools, and none may be called
}

// Request is an HTTP request to a model.
type Request struct {
	Path    string // below the server's address
	Header  http.Header
	Members any    // a struct with the members of the JSON body, except the list of the conversation
	List    string // the name of that list
	Opening []any  // its items before the first turn
}

// Protocol describes an API.
type Protocol struct {
	Name      string // as its maker calls it
	URLHint   string // how its address ends
	NewFormat func() Format
	Header    http.Header // of every request
	// Fix returns the fix for an error that is particular to this API, or "". It may be nil.
	Fix func(*Fault) string
	// PDFs names the family whose PDFs reach the model. Other servers drop them in silence.
	PDFs engine.Family
	// SharedReasoning says that any model of a server can be sent the reasoning of another.
	SharedReasoning bool
}

// Engine is an engine.Engine. It is safe for concurrent use.
type Engine struct {
	protocol Protocol
	config   engine.Config
	base     *url.URL
	server   string // scheme and host only: the rest of a URL may hold a credential
	header   http.Header
	client   *http.Client

	mutex  sync.Mutex
	learnt map[string]learnt // by model
}

// New checks the endpoint. It does no I/O.
func New(config engine.Config, protocol Protocol) (*Engine, error) {
	base, err := config.Endpoint.Address()
	if err != nil {
		return nil, err
	}
	own, err := config.Endpoint.Header()
	if err != nil {
		return nil, err
	}
	if to := config.Endpoint; to.NeedsKey() && len(to.Credentials) == 0 {
		return nil, fmt.Errorf("no API key: set %s, or %s for a server that needs none", to.Provider.Key, to.Provider.URL)
	}
	header := http.Header{"User-Agent": {"corral"}, "Content-Type": {"application/json"}}
	maps.Copy(header, protocol.Header)
	maps.Copy(header, own)
	return &Engine{
		protocol: protocol,
		config:   config,
		base:     base,
		server:   base.Scheme + "://" + base.Host,
		header:   header,
		client:   withoutRedirects(config.Endpoint.Client),
		learnt:   map[string]learnt{},
	}, nil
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
func (e *Engine) Open() engine.Thread { return e.OpenWith(e.protocol.NewFormat()) }

// OpenWith starts a conversation in a format of the caller's own.
func (e *Engine) OpenWith(format Format) engine.Thread {
	return &thread{engine: e, format: format, release: shared.hold()}
}

// origin stands for the provider of a model's replies, in what is stored.
func (e *Engine) origin(model string) string {
	if e.protocol.SharedReasoning {
		model = ""
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(e.protocol.Name+" "+e.base.Host+" "+model)))
}
