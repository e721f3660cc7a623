package guard

import (
	"net/url"
	"strings"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/spec"
)

const webKey = "web.allowedDomains"

func web(p *Policy, _ *State, c *Call) Verdict {
	for _, domain := range c.Claims.Domains {
		if !p.Web.Covers(domain) {
			return deny("%s may not be searched. %s", domain, allowedDomains(p)).at(webKey, "")
		}
	}
	if c.Claims.URL == "" && !c.Tool.Fetches {
		return Verdict{}
	}
	address, err := url.Parse(c.Claims.URL)
	isWeb := err == nil && (address.Scheme == "http" || address.Scheme == "https")
	switch {
	case !isWeb:
		return deny("%q is not an http or https URL. %s", c.Claims.URL, allowedDomains(p)).at(webKey, "")
	case p.Web.Match(address) == netrule.None:
		return deny("%q is not an allowed host. %s", address.Host, allowedDomains(p)).at(webKey, "")
	}
	return Verdict{}
}

func allowedDomains(p *Policy) string {
	if p.Web.Empty() {
		return "This agent may not use the web."
	}
	return "Allowed: " + strings.Join(p.Web.Entries(), ", ") + "."
}

// Redirect judges the next address of a fetch that was allowed. Nobody is asked in mid-call.
func Redirect(p *Policy, s *State, c *Call, to *url.URL) Verdict {
	next := *c
	next.Claims.URL = to.String()
	if verdict := web(p, s, &next); verdict.Decision == Deny {
		verdict.Rule = "web"
		return verdict
	}
	// An open redirect on a named host would carry the model's data to any other. A first
	// address that "*" alone allows has been vouched for already, or there was no need.
	if !onlyByWildcard(p, c.Claims.URL) {
		if verdict := untrustedContent(p, s, &next); verdict.Decision == Ask {
			verdict.Rule = "untrusted-content"
			return verdict.Denied("Fetch " + next.Claims.URL + " directly, so that the person can be asked.")
		}
	}
	return Verdict{Decision: Allow}
}

func onlyByWildcard(p *Policy, address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && p.Web.Match(parsed) == netrule.Anywhere
}

// Reach judges a running command's request for a "host:port" that shell.allowedHosts does not list.
// The fact is what a yes to its question changes: the host is open for the rest of the session.
func Reach(p *Policy, s *State, address string) (Verdict, fact.Fact) {
	grant := fact.Grant{Rule: "web", Target: digest(address)}
	verdict := ask("The command wants to reach %s, which shell.allowedHosts does not list. "+
		"If you allow it, any command of this session can send it what that command can read.", address)
	if _, held := p.Secrets.Holds(address); held || s.mode == spec.Autonomous {
		verdict.Decision = Deny
	} else if s.grants[grant] {
		verdict = Verdict{Decision: Allow}
	}
	verdict.Rule = "web"
	return verdict, fact.Fact{Grants: []fact.Grant{grant}}
}
