package engine

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Endpoint says where the model is and how to sign in.
type Endpoint struct {
	Provider    Provider
	URL         string            // "" for the provider's own
	Credentials map[string]string // by the name of the environment variable
	Client      *http.Client      // nil for the default
}

// A Source is one place that environment variables come from, such as an env file.
type Source func(name string) (value string, set bool)

// Lookup returns the value from the first source that sets the environment variable.
func Lookup(name string, sources []Source) string {
	for _, source := range sources {
		if value, set := source(name); set {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// EndpointFrom reads the provider's environment variables. Earlier sources override later ones. A source
// that changes the address gets none of the later ones' credentials, which were meant for another server.
func (p Provider) EndpointFrom(sources []Source) Endpoint {
	e := Endpoint{Provider: p, URL: Lookup(p.URL, sources), Credentials: map[string]string{}}
	addressFrom := func(i int) string {
		return strings.TrimSuffix(cmp.Or(Lookup(p.URL, sources[i:]), p.DefaultURL), "/")
	}
	agreeing := 0
	for agreeing < len(sources) && addressFrom(agreeing) == addressFrom(0) {
		agreeing++
	}
	for _, name := range p.Credentials() {
		if value := Lookup(name, sources[:agreeing]); value != "" {
			e.Credentials[name] = value
		}
	}
	return e
}

// Key returns the provider's API key, or "".
func (e Endpoint) Key() string { return e.Credentials[e.Provider.Key] }

// Address returns the server's URL.
func (e Endpoint) Address() (*url.URL, error) {
	base, err := url.Parse(cmp.Or(e.URL, e.Provider.DefaultURL))
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, fmt.Errorf("%s is not an http or https address; write it like %s", e.Provider.URL, e.Provider.DefaultURL)
	}
	return base, nil
}

// NeedsKey reports whether the requests go straight to the provider, which answers none without a credential.
func (e Endpoint) NeedsKey() bool {
	isDefault := e.URL == "" || strings.TrimSuffix(e.URL, "/") == e.Provider.DefaultURL
	return isDefault && e.Client == nil
}

// Header returns the user's own headers. It also checks that each credential can be sent in one.
func (e Endpoint) Header() (http.Header, error) {
	for name, value := range e.Credentials {
		if name != e.Provider.Headers && !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("%s holds a line break or another control character", name)
		}
	}
	header := http.Header{}
	for i, line := range strings.Split(e.Credentials[e.Provider.Headers], "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf(`line %d of %s is not a header; write one "Name: value" on each line`, i+1, e.Provider.Headers)
		}
		header.Add(name, value)
	}
	return header, nil
}

// Secret is a value to mask, with the environment variable that it came from.
type Secret struct{ Name, Value string }

// Secrets returns every credential, those in the headers and in the address too.
func (e Endpoint) Secrets() []Secret {
	var secrets []Secret
	add := func(name, value string) {
		secret := Secret{name, strings.TrimSpace(value)}
		if secret.Value != "" && !slices.Contains(secrets, secret) {
			secrets = append(secrets, secret)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Credentials)) {
		add(name, e.Credentials[name])
	}
	for line := range strings.Lines(e.Credentials[e.Provider.Headers]) {
		name, value, _ := strings.Cut(line, ":")
		if isPlainHeader(name) {
			continue
		}
		add(e.Provider.Headers, value)
		if scheme, token, _ := strings.Cut(strings.TrimSpace(value), " "); strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "Basic") {
			add(e.Provider.Headers, token)
		}
	}
	address, err := url.Parse(e.URL)
	if err != nil {
		return secrets
	}
	password, _ := address.User.Password()
	add(e.Provider.URL, cmp.Or(password, address.User.Username()))
	for name, values := range address.Query() {
		if name != "api-version" {
			add(e.Provider.URL, values[0])
		}
	}
	return secrets
}

// isPlainHeader knows the headers whose values are everyday words, which a mask would garble in every file.
func isPlainHeader(name string) bool {
	plain := []string{"accept", "content-type", "user-agent", "http-referer", "x-title"}
	return slices.Contains(plain, strings.ToLower(strings.TrimSpace(name)))
}
