// Package credential lets a program in a sandbox use a token that it never holds. The program gets
// a [Placeholder]. A proxy outside the sandbox sends the program's requests through [Token.Transport],
// which puts the real token in each request and keeps it out of each reply. For a key that belongs
// in another header than Authorization, set that header and use [Masking].
package credential

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"strings"
)

// defaultUser goes with a token in Basic authentication. GitHub's app tokens need this name, and other forges accept any.
const defaultUser = "x-access-token"

// Placeholder returns the value that a sandbox gets for the environment variable of a token.
// It is no secret: a request gets the real token because of its URL, not because it holds the placeholder.
func Placeholder(name string) string { return "corral-placeholder-" + name }

// Token is a credential that stays outside the sandbox.
type Token struct {
	Name  string // what the token's placeholder and mask call it
	Value string
	// User is set for a login, which is always sent by Basic authentication.
	User string
}

// Transport returns a transport that sets each request's Authorization header to the token, and masks the reply. If the program sent the placeholder,
// the token takes the placeholder's place, in the same scheme. Any other Authorization is replaced
// whole, by Basic authentication if basic is set and otherwise by Bearer.
func (t Token) Transport(next http.RoundTripper, basic bool) http.RoundTripper {
	return authorizing{token: t, basic: basic, next: next}
}

type authorizing struct {
	token Token
	basic bool
	next  http.RoundTripper
}

func (a authorizing) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	return Masking(a.next, a.token.authorize(request, a.basic)...).RoundTrip(request)
}

// authorize sets the header, and returns the texts that a reply must not hold.
func (t Token) authorize(request *http.Request, basic bool) (secrets []string) {
	placeholder := Placeholder(t.Name)
	user, password, _ := request.BasicAuth()
	sent := request.Header.Get("Authorization")
	scheme, rest, _ := strings.Cut(sent, " ")
	switch {
	case t.User == "" && password == placeholder:
		password = t.Value
	case t.User == "" && user == placeholder:
		user = t.Value
	case t.User == "" && sent == placeholder: // as cargo sends it
		request.Header.Set("Authorization", t.Value)
		return []string{t.Value}
	case t.User == "" && rest == placeholder && !strings.EqualFold(scheme, "Basic"):
		request.Header.Set("Authorization", scheme+" "+t.Value)
		return []string{t.Value}
	case t.User == "" && !basic:
		request.Header.Set("Authorization", "Bearer "+t.Value)
		return []string{t.Value}
	default:
		user, password = cmp.Or(t.User, defaultUser), t.Value
	}
	request.SetBasicAuth(user, password)
	return []string{t.Value, base64.StdEncoding.EncodeToString([]byte(user + ":" + password))}
}
