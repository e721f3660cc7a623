package wiring

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/corral/corral/internal/confine/gitwire"
	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/guard"
)

// RequestTool stands in a check for an HTTP request that a command makes. No model gets a tool of this name.
const RequestTool = "HTTP"

// supposedRequest is the input of RequestTool.
type supposedRequest struct {
	URL    string `json:"url"`
	Method string `json:"method"`
	Body   string `json:"body"`
	// Push is a branch or a full ref. With it, URL is that of a repository.
	Push   string `json:"push"`
	Force  bool   `json:"force"`
	Delete bool   `json:"delete"`
}

// RequestAction returns what the proxy would put to the guard for a request.
func (s *Setup) RequestAction(input json.RawMessage) (guard.Action, error) {
	var in supposedRequest
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return nil, fmt.Errorf("HTTP takes url, with method and body or with push, force and delete: %w", err)
	}
	target, err := url.Parse(in.URL)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New(`HTTP needs a url, as in {"method":"PUT","url":"https://registry.npmjs.org/name"}`)
	}
	origin, err := netrule.OriginOf(target)
	if err != nil {
		return nil, fmt.Errorf("the url has no valid host: %w", err)
	}
	if !s.Policy.HTTP.Covers(origin) {
		return &guard.Host{Address: origin.Address(), Listed: s.Policy.ShellHosts.Match(target) != netrule.None}, nil
	}
	request := &httprule.Request{
		Method: strings.ToUpper(cmp.Or(in.Method, http.MethodGet)), Origin: origin, Path: target.EscapedPath(), Query: target.RawQuery,
		HasBody: in.Body != "", Body: []byte(in.Body),
	}
	if in.Push != "" {
		request.Method, request.Path = http.MethodPost, strings.TrimSuffix(request.Path, "/")+"/"+gitwire.PushService
		request.Push = &gitwire.Push{Updates: []gitwire.Update{in.update()}}
	}
	return &guard.Request{Request: request}, nil
}

func (in supposedRequest) update() gitwire.Update {
	update := gitwire.Update{Ref: in.Push, Kind: gitwire.FastForward}
	if !strings.HasPrefix(in.Push, "refs/") {
		update.Ref = gitwire.BranchPrefix + in.Push
	}
	switch {
	case in.Delete:
		update.Kind = gitwire.Delete
	case in.Force:
		update.Kind = gitwire.Unproven
	}
	return update
}
