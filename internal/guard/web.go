package guard

import (
	"net/url"
	"strings"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/guard/fact"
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

// Redirect is the next URL of a fetch that was allowed. Its rules never ask.
type Redirect struct {
	Call *Call
	To   *url.URL
}

var redirectRules = []rule[*Redirect]{
	{"web", func(p *Policy, s *State, r *Redirect) Verdict { return web(p, s, r.asCall()) }},
	{"untrusted-content", redirectExfiltrates},
}

// Describe implements [Action].
func (r *Redirect) Describe() (kind, target string) { return "redirect", r.To.Redacted() }

// Approve implements [Action].
func (*Redirect) Approve(*Policy, Verdict, bool) fact.Fact { return fact.Fact{} }

func (r *Redirect) verdicts(p *Policy, s *State) []Verdict { return apply(redirectRules, p, s, r) }

// asCall returns the call that would fetch the next URL directly.
func (r *Redirect) asCall() *Call {
	next := *r.Call
	next.Claims.URL = r.To.String()
	return &next
}

// redirectExfiltrates stops an open redirect on an allowlisted host from exfiltrating data to any other host. If
// only "*" allows the first URL, the untrusted-content rule has already judged that URL.
func redirectExfiltrates(p *Policy, s *State, r *Redirect) Verdict {
	verdict := untrustedContent(p, s, r.asCall())
	if verdict.Decision != Ask || onlyByWildcard(p, r.Call.Claims.URL) {
		return Verdict{}
	}
	return verdict.Denied("Fetch " + r.To.String() + " directly, so that the user can be asked.")
}

func onlyByWildcard(p *Policy, address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && p.Web.Match(parsed) == netrule.Anywhere
}

// Host is a connection that a program in the sandbox wants to make.
type Host netrule.Connection

var hostRules = []rule[*Host]{{"web", hostAllowed}}

// Describe implements [Action].
func (h *Host) Describe() (kind, target string) { return "host", h.Address }

// Approve implements [Action]. Any yes opens the host for the rest of the session.
func (h *Host) Approve(*Policy, Verdict, bool) fact.Fact {
	return fact.Fact{Grants: []fact.Grant{h.grant()}}
}

func (h *Host) verdicts(p *Policy, s *State) []Verdict { return apply(hostRules, p, s, h) }

func (h *Host) grant() fact.Grant { return fact.Grant{Rule: "web", Target: digest(h.Address)} }

func hostAllowed(p *Policy, s *State, h *Host) Verdict {
	name, held := p.Secrets.Holds(h.Address)
	switch {
	case h.Refusal != "":
		return deny("%s.", h.Refusal)
	case held:
		return deny("The host's name holds the secret %s.", name)
	case h.Listed:
		return Verdict{}
	case s.grants[h.grant()]:
		return Verdict{Decision: Allow, Reason: "The user approved " + h.Address + " for this session."}
	}
	return ask("The command wants to reach %s, which shell.allowedHosts does not list. "+
		"If you allow it, any command of this session can send it what that command can read.", h.Address).at("shell.allowedHosts", "")
}
