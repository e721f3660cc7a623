package spec

// HTTPRule lets shell commands send requests to one URL and to all paths below it. The sandbox's proxy inspects
// each request to that URL's host, and the guard applies the rule with the longest matching path.
type HTTPRule struct {
	// URL is an http or https URL with no query. Read requests to it are allowed: GET and HEAD with no body, and
	// git fetch.
	URL string `json:"url" yaml:"url"`
	// Write says what happens to any request that is not a read. The default is deny.
	Write HTTPWrite `json:"write,omitempty" yaml:"write,omitempty"`
	// Push lists the branches that git may create or fast-forward without approval. A * matches any text. Write
	// applies to every other push.
	Push []string `json:"push,omitempty" yaml:"push,omitempty"`
	// Token names an environment variable. Commands get a placeholder under that name, and the
	// proxy sends the real value in the Authorization header.
	Token string `json:"token,omitempty" yaml:"token,omitempty"`
	// GitCredentials makes the proxy send the login that the user's git credential helper has for URL.
	GitCredentials bool `json:"gitCredentials,omitempty" yaml:"gitCredentials,omitempty"`
}

// HTTPWrite says what happens to a request that is not a read.
type HTTPWrite string

// The values of HTTPRule.Write.
const (
	WriteDeny  HTTPWrite = "deny"  // the request is refused
	WriteAsk   HTTPWrite = "ask"   // the user is shown the request, and a yes covers that request alone
	WriteAllow HTTPWrite = "allow" // the request is sent
)
