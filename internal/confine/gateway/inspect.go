package gateway

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/gitwire"
	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/spec"
)

const (
	// maxGitBytes is how much of a fetch or a push is held in memory for inspection.
	maxGitBytes = 16 << 20
	// maxRepositories bounds the list of paths that have answered as git repositories.
	maxRepositories = 1000

	advertisementPath = "/info/refs"
)

// describe returns what a request's first line and headers say.
func describe(r *http.Request, origin netrule.Origin) *httprule.Request {
	request := &httprule.Request{
		Method: r.Method, Origin: origin, Path: r.URL.EscapedPath(), Query: r.URL.RawQuery,
		HasBody: r.ContentLength != 0, Upgrade: strings.Join(r.Header.Values("Upgrade"), ", "),
	}
	named, err := netrule.OriginOf(&url.URL{Scheme: origin.Scheme, Host: r.Host})
	switch override := findOverride(r); {
	case err != nil || named != origin:
		request.Fault = fmt.Errorf("its Host header, %.100q, names another host than its connection does", r.Host)
	case r.Method == http.MethodConnect || r.URL.Opaque != "":
		request.Fault = errors.New("it names no path")
	case override != "":
		request.Fault = fmt.Errorf("it has %.100s, with which a server may use another method, host or path than the one that was judged", override)
	}
	return request
}

// findOverride returns a header or a query parameter that web frameworks take in place of the method, the host or the path.
func findOverride(r *http.Request) string {
	overrides := []string{
		"x-http-method-override", "x-http-method", "x-method-override", "x-original-method",
		"x-original-url", "x-original-uri", "x-rewrite-url", "x-forwarded-host", "x-host", "x-http-host-override",
	}
	for name := range r.Header {
		if slices.Contains(overrides, strings.ToLower(strings.ReplaceAll(name, "_", "-"))) { // CGI reads _ and - alike
			return "the header " + name
		}
	}
	for parameter := range strings.FieldsFuncSeq(r.URL.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		name, _, _ := strings.Cut(parameter, "=")
		name, _ = url.QueryUnescape(name)
		if name = strings.ToLower(name); name == "_method" || name == ".method" || slices.Contains(overrides, name) { // PHP reads . as _
			return "the parameter " + name
		}
	}
	return ""
}

// inspectBody reads as much of a body as the guard needs, and adds what it finds to request.
// It returns the whole body, for forwarding. The rule may be nil, and service is "" unless the request is git's.
func inspectBody(r *http.Request, request *httprule.Request, rule *httprule.Rule, service string) io.ReadCloser {
	if !request.HasBody || request.Fault != nil {
		return r.Body
	}
	var start bytes.Buffer
	unread := &io.LimitedReader{R: io.TeeReader(r.Body, &start), N: maxGitBytes}
	switch encoding := strings.Join(r.Header.Values("Content-Encoding"), ", "); {
	case service == gitwire.FetchService:
		request.Fetch = isFetch(unread, encoding) && unread.N > 0
	case service == gitwire.PushService && encoding != "":
		request.Fault = errors.New("it is a compressed push, which git never sends")
	case service == gitwire.PushService:
		request.Push, request.Fault = gitwire.ReadPush(unread)
	}
	if !request.Fetch && service != gitwire.PushService && rule != nil && rule.Write == spec.WriteAsk {
		if _, err := io.CopyN(&start, r.Body, httprule.MaxShownBody+1-int64(start.Len())); err != nil && !errors.Is(err, io.EOF) {
			request.Fault = fmt.Errorf("its body cannot be read: %w", err)
		}
		request.Body = bytes.Clone(start.Bytes()[:min(start.Len(), httprule.MaxShownBody+1)])
	}
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&start, r.Body), r.Body}
}

func isFetch(body io.Reader, encoding string) bool {
	if encoding != "gzip" {
		return encoding == "" && gitwire.IsFetch(body)
	}
	inflated, err := gzip.NewReader(body)
	if err != nil {
		return false
	}
	limited := &io.LimitedReader{R: inflated, N: maxGitBytes}
	return gitwire.IsFetch(limited) && limited.N > 0
}

// repositories lists the URLs at which a server has offered a git service. Git always asks for that offer first.
// Without the list, a command could upload to any read-only host by ending a path with a service's name.
type repositories struct {
	mutex    sync.Mutex
	services []string
}

// learn notes a reply that advertises a git service.
func (r *repositories) learn(request *httprule.Request, reply *http.Response) {
	repository, isAdvertisement := strings.CutSuffix(request.Path, advertisementPath)
	service := strings.TrimPrefix(request.Query, "service=")
	if !isAdvertisement || reply.StatusCode != http.StatusOK || !strings.HasPrefix(reply.Header.Get("Content-Type"), "application/x-"+service+"-advertisement") {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if serviceURL := request.Origin.String() + repository + "/" + service; !slices.Contains(r.services, serviceURL) {
		r.services = append(r.services[max(0, len(r.services)-maxRepositories+1):], serviceURL)
	}
}

// serviceOf returns the git service that a request calls, or "".
func (r *repositories) serviceOf(request *httprule.Request) string {
	service := path.Base(request.Path)
	if request.Method != http.MethodPost || service != gitwire.FetchService && service != gitwire.PushService {
		return ""
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !slices.Contains(r.services, request.URL()) {
		return ""
	}
	return service
}
