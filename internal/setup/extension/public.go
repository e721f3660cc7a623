package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/corral/corral/internal/confine/netrule"
)

// GitAddress returns a git source as a URL, in whichever way it is written. A path has no host.
func GitAddress(text string) *url.URL {
	if !strings.Contains(text, "://") && scpAddress().MatchString(text) {
		host, path, _ := strings.Cut(text, ":")
		text = "ssh://" + host + "/" + path
	}
	address, err := url.Parse(text)
	if err != nil {
		return &url.URL{}
	}
	return address
}

// keepPublic holds git to a public host, for an address that a stranger chose. Git is given
// the IP addresses that were checked and follows no redirect, so the name cannot change its meaning.
func keepPublic(ctx context.Context, git *fetcher, written string) error {
	rewritten, err := git.run(ctx, "ls-remote", "--get-url", "--", written)
	if err != nil {
		return err
	}
	git.args = append(git.args, "-c", "http.followRedirects=false")
	address := GitAddress(rewritten)
	if address.Hostname() != GitAddress(written).Hostname() {
		return nil // the user's own insteadOf names a mirror
	}
	anyPublic, _ := netrule.Parse([]string{"*"})
	port := cmp.Or(address.Port(), "443")
	resolved, err := anyPublic.Resolve(ctx, address.Hostname(), port)
	if _, refused := errors.AsType[*netrule.Refusal](err); refused {
		return fmt.Errorf("%s is not a public host; if it is yours, add the marketplace again with --allow-source", address.Host)
	}
	if err != nil {
		if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: address}); proxy != nil {
			return nil // on such a network only the proxy knows outside names
		}
		return err
	}
	var pinned []string
	for _, ip := range resolved {
		if ip.Is6() {
			pinned = append(pinned, "["+ip.String()+"]")
		} else {
			pinned = append(pinned, ip.String())
		}
	}
	git.args = append(git.args, "-c", "http.curloptResolve="+address.Hostname()+":"+port+":"+strings.Join(pinned, ","))
	return nil
}
