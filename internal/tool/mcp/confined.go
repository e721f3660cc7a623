package mcp

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxFailureText is the longest result that may be a failure which its server did not mark as one.
const maxFailureText = 1000

// outOfReach knows how common languages report a missing folder or network. It only chooses what to explain.
var outOfReach = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bE(NOENT|ACCES|PERM|ROFS|NOTFOUND|AI_AGAIN|CONNREFUSED|NETUNREACH)\b|(?i:no such (file|host)|` +
		`permission denied|access denied|read-only file system|unable to open|fetch failed|failed to fetch|getaddrinfo|` +
		`name resolution|resolve host|network is unreachable|connection (refused|issue|error)|tunnel connection|corral's sandbox)`)
})

//nolint:staticcheck // the newest revision deprecates roots, and servers still go by them
func (s Server) roots() []*sdk.Root {
	roots := make([]*sdk.Root, len(s.Roots))
	for i, dir := range s.Roots {
		address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
		roots[i] = &sdk.Root{URI: address.String(), Name: filepath.Base(dir)}
	}
	return roots
}

// sandboxNote returns what to add to a confined server's answer that is, or reads like, a failure.
// If a folder or a host seems to be the cause, the user is told too.
func (c *client) sandboxNote(text string, failed bool) string {
	if c.SandboxAdvice == "" || !failed && len(text) > maxFailureText {
		return ""
	}
	if outOfReach().MatchString(text) {
		c.warn("may have failed for a folder or a host. %s", c.SandboxAdvice)
	} else if !failed {
		return ""
	}
	return "\n[" + c.SandboxAdvice + "]"
}
