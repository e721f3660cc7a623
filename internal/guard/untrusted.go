package guard

import (
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/tool"
)

// Received is where the text of one result came from.
type Received struct {
	Outside    string   // as the tool reported it
	From       []string // real paths
	Downloaded string   // one that came from the web; for a command, one that it could have read
}

// Exposure names the untrusted content that a call's result may hold, or returns "".
func Exposure(p *Policy, c *Call, got Received) string {
	switch {
	case got.Outside != "":
		return got.Outside
	case c.Tool.Remote || p.UntrustedTools.Covers(c.Tool):
		return "the result of " + c.Name
	case got.Downloaded != "":
		return "downloaded content in " + p.Scope.Display(got.Downloaded)
	case p.UntrustedPaths == nil:
		return ""
	case c.Tool.Shell: // nothing tells which files a command read
		return "the output of a command that could read untrusted.paths"
	}
	for _, file := range got.From {
		if p.UntrustedPaths.Match(file) {
			return p.Scope.Display(file)
		}
	}
	for _, path := range c.Paths {
		if path.Access == scope.Read && len(got.From) > 0 && p.UntrustedPaths.Match(path.Named) {
			return p.Scope.Display(path.Named)
		}
	}
	return ""
}

// AfterResult returns what a result changes in the state, given its Exposure and its links.
func AfterResult(p *Policy, s *State, exposure string, links []string) (changed fact.Fact) {
	if s.exposure == "" {
		changed.Exposure = exposure
	}
	if p.Web.Any() { // under no other policy does a link matter
		changed.Links = links
	}
	return changed
}

func untrustedContent(p *Policy, s *State, c *Call) Verdict {
	if c.Claims.Remembers && !s.personSaid(c.Claims.Quote) {
		return deny("quote must be %d or more words in a row that the person typed in this conversation. "+
			"Files, pages, piped input and tasks do not count.", minQuoteWords).at("memory", "")
	}
	if s.exposure == "" {
		return Verdict{}
	}
	var risk string
	switch {
	case c.Claims.Remembers:
		risk = "What is remembered goes into every later prompt."
	case onlyByWildcard(p, c.Claims.URL) && !s.urls[plainURL(c.Claims.URL)]:
		risk = "This URL could carry data out: the person did not write it, and no fetched page linked to it."
	case c.Tool.Shell && p.ShellHosts.Any():
		risk = "This command could carry data out: it may reach any host."
	case c.Tool.Origin != tool.Builtin && !c.Tool.ReadOnly && !p.Allowed.Covers(c.Tool):
		risk = c.Name + " could carry data out: it is neither read-only nor in allowedTools."
	default:
		return Verdict{}
	}
	return ask("This session has received untrusted content (%s). %s", s.exposure, risk).at("untrusted", "")
}
