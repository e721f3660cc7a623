package guard

import "github.com/corral/corral/internal/tool"

func untrustedContent(p *Policy, s *State, c *Call) Verdict {
	if c.Claims.Remembers && !s.userSaid(c.Claims.Quote) {
		return deny("quote must be %d or more words in a row that the user typed in this conversation. "+
			"Files, pages, piped input and tasks do not count.", minQuoteWords).at("memory", "")
	}
	if s.exposure == "" || c.BeforeExposure {
		return Verdict{}
	}
	var risk string
	switch {
	case c.Claims.Remembers:
		risk = "What is remembered goes into every later prompt."
	case onlyByWildcard(p, c.Claims.URL) && !s.urls[plainURL(c.Claims.URL)]:
		risk = "This URL could carry data out: the user did not write it, and no fetched page linked to it."
	case c.Tool.Shell && !c.Tool.FollowsJob && p.ShellHosts.Any():
		risk = "This command could carry data out: it may reach any host."
	case couldSend(c.Tool):
		approved, failed := approvedInAdvance(p, s, c)
		if approved {
			return Verdict{}
		}
		return askExposed(s, c.Name+" could carry data out.").explained(c, failed)
	default:
		return Verdict{}
	}
	verdict := askExposed(s, risk)
	if p.UntrustedPaths == nil && !p.TrustsFiles {
		verdict.Advice = "If nobody else can write the agent's files or its tools' results, the owner adds to the agent file: `untrusted: {paths: [], tools: []}`."
	}
	return verdict
}

func askExposed(s *State, risk string) Verdict {
	return ask("This session has received untrusted content (%s). %s", s.exposure, risk).at("untrusted", "")
}

// couldSend reports whether a tool could exfiltrate data. A server's own hints count only if the owner declared that server.
func couldSend(t *tool.Tool) bool {
	keepsToItself := t.ClosedWorld && t.Origin == tool.Server
	return t.Origin != tool.Builtin && !t.ReadOnly && !keepsToItself
}
