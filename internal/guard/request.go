package guard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/corral/corral/internal/confine/gitwire"
	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/spec"
)

// RuleHTTP is the rule that applies shell.http.
const RuleHTTP Rule = "http"

const (
	httpKey = "shell.http"
	// maxDeclined is how many of one command's requests the user may decline. Later requests are denied without a
	// question.
	maxDeclined = 3
	// maxURLBytes is the longest URL that a reason quotes in full, and that the user is asked about.
	maxURLBytes     = 2000
	maxShownCommits = 20
)

// Request is an HTTP request of a program in the sandbox, to a host under shell.http.
type Request struct {
	*httprule.Request
	// Declined counts the same command's earlier requests that the user did not approve.
	Declined int

	approved bool
}

var requestRules = []rule[*Request]{{"plan", requestWhilePlanning}, {RuleHTTP, requestAllowed}}

// Describe implements [Action].
func (r *Request) Describe() (kind, target string) {
	if r.Push == nil {
		return "request", r.Method + " " + r.URL()
	}
	var changes []string
	for _, update := range r.Push.Updates {
		changes = append(changes, fmt.Sprintf("%s %.12s..%.12s", update.Ref, update.Old, update.New))
	}
	return "push", r.repository() + " " + strings.Join(changes, ", ")
}

// Approve implements [Action]. An approval covers only this request, even if it was given for the session.
func (r *Request) Approve(*Policy, Verdict, bool) fact.Fact {
	r.approved = true
	return fact.Fact{}
}

func (r *Request) verdicts(p *Policy, s *State) []Verdict { return apply(requestRules, p, s, r) }

func (r *Request) repository() string { return strings.TrimSuffix(r.URL(), "/"+gitwire.PushService) }

// title names the request in a reason. It masks first, because a secret that was cut in two no longer matches.
func (r *Request) title(p *Policy) string {
	title := r.Method + " " + r.URL()
	if r.Push != nil {
		title = "git push to " + r.repository()
	}
	return printable.Short(p.Secrets.String(title), 2*maxURLBytes)
}

// requestWhilePlanning applies plan mode to background jobs and servers, which keep running when the session enters
// plan mode.
func requestWhilePlanning(p *Policy, s *State, r *Request) Verdict {
	if s.mode == spec.Plan && !r.IsRead() {
		return deny("%s is a write, and nothing may change in plan mode.", r.title(p))
	}
	return Verdict{}
}

func requestAllowed(p *Policy, _ *State, r *Request) Verdict {
	entry, err := p.HTTP.Match(r.Origin, r.Path)
	switch {
	case r.Fault != nil:
		return deny("%s is refused: %v.", r.title(p), r.Fault).at(httpKey, "")
	case err != nil:
		return deny("%s is refused: %v.", r.title(p), err).at(httpKey, "")
	case entry == nil && r.IsRead() && r.Fetch:
		return Verdict{} // it follows the GET that opens a fetch, which the user has approved
	case entry == nil && r.IsRead():
		return r.ask(p, "The command wants to %s, which is under no url of shell.http. It would be sent with no token.", r.title(p)).at(httpKey, "")
	case entry == nil:
		return deny("%s is a write, under no url of shell.http. The owner can add its url there, with `write: ask`.", r.title(p)).at(httpKey, "")
	}
	return r.judgeUnder(p, entry).at(httpKey+"."+strconv.Itoa(slices.Index(p.HTTP, entry)), "")
}

// judgeUnder judges a request that lies under an entry of shell.http.
func (r *Request) judgeUnder(p *Policy, entry *httprule.Rule) Verdict {
	switch {
	case r.IsRead():
		return Verdict{}
	// What follows an upgrade can be neither shown nor masked, and HTTP/2 would carry requests for other paths.
	case r.Upgrade != "" && (entry.Write != spec.WriteAllow || entry.HasLogin() || !strings.EqualFold(r.Upgrade, "websocket")):
		return deny("%s asks for an upgrade to %.40q. Under shell.http only a WebSocket may open, and only with `write: allow` and no token.", r.title(p), r.Upgrade)
	case entry.Write == spec.WriteAllow:
		return Verdict{}
	case r.Push != nil:
		return r.judgePush(p, entry)
	case entry.Write == spec.WriteDeny:
		return deny("%s is a write, and shell.http allows only reads of %s. The owner can set `write: ask` there.", r.title(p), entry.URL)
	case len(r.Body) > httprule.MaxShownBody:
		return deny("%s has a body of more than %d KiB, which is too long to show to the user. Send less, or the owner can set `write: allow` for its url under shell.http.",
			r.title(p), httprule.MaxShownBody>>10)
	}
	verdict := r.ask(p, "This write has `write: ask` under shell.http. The command wants to send %s%s.", r.title(p), withLogin(entry))
	verdict.Detail = bodyInWords(p.Secrets.Bytes(r.Body))
	return verdict
}

func (r *Request) judgePush(p *Policy, entry *httprule.Rule) Verdict {
	objection := pushObjection(entry, r.Push)
	switch {
	case objection == "":
		return Verdict{}
	case entry.Write == spec.WriteDeny:
		return deny("%s Under shell.http, the owner can list branches in `push`, or set `write: ask`, for %s.", objection, entry.URL)
	}
	verdict := r.ask(p, "The `push` list of shell.http does not cover this. The command wants to %s%s.", r.title(p), withLogin(entry))
	verdict.Detail = pushInWords(r.Push)
	return verdict
}

// pushObjection says why an entry's push list does not cover a push, or returns "".
func pushObjection(entry *httprule.Rule, push *gitwire.Push) string {
	for _, update := range push.Updates {
		switch {
		case !entry.ListsRef(update.Ref):
			return update.Ref + " is not a branch that may be pushed to."
		case update.Kind == gitwire.Delete:
			return "The push would delete " + update.Ref + "."
		case update.Kind == gitwire.Unproven:
			return "The push to " + update.Ref + " may be forced: its commits do not prove a fast-forward."
		}
	}
	if len(push.Options) > 0 {
		return "The push has options, with which a forge may merge the branch or change its settings."
	}
	return ""
}

// ask returns a question about the request, unless the user has already approved the request or cannot be asked
// about it.
func (r *Request) ask(p *Policy, format string, args ...any) Verdict {
	switch {
	case r.approved:
		return Verdict{}
	case len(r.Method)+len(r.URL()) > maxURLBytes:
		return deny("%s is refused: a URL of more than %d bytes is too long to show to the user.", r.title(p), maxURLBytes)
	case r.Declined >= maxDeclined:
		return ask(format, args...).Denied(fmt.Sprintf("The user is not asked, since %d requests of this command were not approved.", maxDeclined))
	}
	return ask(format, args...)
}

func withLogin(entry *httprule.Rule) string {
	if entry.HasLogin() {
		return ", with " + entry.LoginInWords()
	}
	return ""
}

func bodyInWords(body []byte) string {
	switch {
	case len(body) == 0:
		return "It has no body."
	case utf8.Valid(body):
		return "Its body:\n" + string(body)
	}
	return fmt.Sprintf("Its body is not text:\n%q", body)
}

// pushInWords has a line for each ref and each commit. A subject is quoted, so that it cannot pass for one of these lines.
func pushInWords(push *gitwire.Push) string {
	verbs := map[gitwire.Kind]string{
		gitwire.Create: "creates", gitwire.FastForward: "fast-forwards", gitwire.Delete: "DELETES", gitwire.Unproven: "may OVERWRITE the history of",
	}
	var lines []string
	for _, update := range push.Updates {
		line := fmt.Sprintf("It %s %s", verbs[update.Kind], strings.Replace(update.Ref, gitwire.BranchPrefix, "the branch ", 1))
		if update.Kind != gitwire.Delete {
			line += fmt.Sprintf(", to %.12s. New commits: %d", update.New, len(update.Commits))
		}
		lines = append(lines, line+".")
		for i, commit := range update.Commits {
			if i == maxShownCommits {
				lines = append(lines, fmt.Sprintf("  and %d more", len(update.Commits)-i))
				break
			}
			lines = append(lines, fmt.Sprintf("  %.12s %q", commit.ID, commit.Subject))
		}
	}
	for _, option := range push.Options {
		lines = append(lines, fmt.Sprintf("It has the option %q.", option))
	}
	return strings.Join(lines, "\n")
}
