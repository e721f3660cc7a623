// Package httprule holds the rules of shell.http, and finds the rule that applies to a URL.
// It does no input or output, so the guard can use it.
package httprule

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitwire"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/spec"
)

// Rule is one entry of shell.http, after validation. Its Write is never empty.
type Rule struct {
	spec.HTTPRule
	Origin netrule.Origin
	path   readings
}

// Rules are the entries of shell.http. The value never changes after Parse.
type Rules []*Rule

// Parse validates the entries of shell.http.
func Parse(entries []spec.HTTPRule) (rules Rules, err error) {
	for _, entry := range entries {
		if rules, err = rules.With(entry); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// With returns the rules with one more entry. If the entry is invalid, it returns them unchanged, with an error.
func (rules Rules) With(entry spec.HTTPRule) (Rules, error) {
	rule := &Rule{HTTPRule: entry}
	rule.Write = cmp.Or(entry.Write, spec.WriteDeny)
	if err := rule.parseURL(); err != nil {
		return rules, err
	}
	if err := rule.check(); err != nil {
		return rules, fmt.Errorf("%s: %w", rule.URL, err)
	}
	for _, earlier := range rules {
		if earlier.Origin == rule.Origin && slices.Equal(earlier.path.lenient, rule.path.lenient) {
			return rules, fmt.Errorf("%s is listed twice; merge the two entries", rule.URL)
		}
	}
	return append(slices.Clip(rules), rule), nil
}

// parseURL quotes no URL in an error until it knows that the URL holds no password or query, which may be secret.
func (r *Rule) parseURL() error {
	u, err := url.Parse(strings.TrimSpace(r.URL))
	switch {
	case err != nil || u.Scheme != "https" && u.Scheme != "http":
		return errors.New("each entry needs a url that starts with https:// or http://, such as https://registry.npmjs.org")
	case u.User != nil:
		return errors.New("a url cannot hold a login; remove it, and use token or gitCredentials")
	case u.RawQuery != "" || u.Fragment != "":
		return errors.New("a url cannot have a query or a fragment; rules apply to paths")
	case strings.Contains(r.URL, "*"):
		return fmt.Errorf("%s: a url takes no *; it names one host, and covers all paths below its own", u)
	}
	if r.Origin, err = netrule.OriginOf(u); err != nil {
		return fmt.Errorf("%s has no valid host: %w", u, err)
	}
	if r.path, err = readPath(u.EscapedPath()); err != nil {
		return fmt.Errorf("%s: %w", u, err)
	}
	r.URL = r.Origin.String() + strings.TrimRight(u.EscapedPath(), "/")
	return nil
}

func (r *Rule) check() error {
	switch {
	case !slices.Contains([]spec.HTTPWrite{spec.WriteDeny, spec.WriteAsk, spec.WriteAllow}, r.Write):
		return fmt.Errorf("write is %.40q; use deny, ask or allow", r.Write)
	case r.Token != "" && r.GitCredentials:
		return errors.New("use either token or gitCredentials, not both")
	case r.HasLogin() && r.Origin.Scheme == "http" && !r.Origin.IsLoopback():
		return errors.New("over http:// the login would cross the network unencrypted; use https://")
	}
	for _, pattern := range r.Push {
		if strings.HasPrefix(pattern, "refs/") || !gitwire.ValidRef(gitwire.BranchPrefix+strings.ReplaceAll(pattern, "*", "x")) {
			return fmt.Errorf("push has %.80q; write the name of a branch, such as main or agent/*", pattern)
		}
	}
	return nil
}

// HasLogin reports whether the proxy adds a credential to the rule's requests.
func (r *Rule) HasLogin() bool { return r.Token != "" || r.GitCredentials }

// ListsRef reports whether a ref is a branch that the rule's push list matches.
func (r *Rule) ListsRef(ref string) bool {
	branch, isBranch := strings.CutPrefix(ref, gitwire.BranchPrefix)
	// As in git's refspecs, * also matches a slash. No ref holds a colon, or another character that path.Match interprets.
	flatten := strings.NewReplacer("/", ":").Replace
	return isBranch && slices.ContainsFunc(r.Push, func(pattern string) bool {
		matched, _ := path.Match(flatten(pattern), flatten(branch))
		return matched
	})
}

// Covers reports whether the proxy reads the requests to an origin. Ports 80 and 443 go together,
// so that plain HTTP is no way around the rules for a host.
func (rules Rules) Covers(origin netrule.Origin) bool {
	isWeb := func(port uint16) bool { return port == 80 || port == 443 }
	return slices.ContainsFunc(rules, func(rule *Rule) bool {
		return rule.Origin.Host == origin.Host && (rule.Origin.Port == origin.Port || isWeb(rule.Origin.Port) && isWeb(origin.Port))
	})
}

// Match returns the rule with the longest path that holds escapedPath, or nil if there is none.
// It returns an error if servers could disagree on which rule's path that is.
func (rules Rules) Match(origin netrule.Origin, escapedPath string) (*Rule, error) {
	wanted, err := readPath(escapedPath)
	if err != nil {
		return nil, err
	}
	literal := rules.longest(origin, wanted.literal, func(r *Rule) []string { return r.path.literal })
	lenient := rules.longest(origin, wanted.lenient, func(r *Rule) []string { return r.path.lenient })
	if literal != lenient {
		return nil, fmt.Errorf("the path can be read in two ways, of which only one is under %s; spell the path as that url does", cmp.Or(lenient, literal).URL)
	}
	return literal, nil
}

func (rules Rules) longest(origin netrule.Origin, segments []string, pathOf func(*Rule) []string) (best *Rule) {
	for _, rule := range rules {
		prefix := pathOf(rule)
		holds := rule.Origin == origin && len(prefix) <= len(segments) && slices.Equal(prefix, segments[:len(prefix)])
		if holds && (best == nil || len(prefix) > len(pathOf(best))) {
			best = rule
		}
	}
	return best
}

// Tokens returns the names of the environment variables that hold the rules' tokens.
func (rules Rules) Tokens() (names []string) {
	for _, rule := range rules {
		if rule.Token != "" && !slices.Contains(names, rule.Token) {
			names = append(names, rule.Token)
		}
	}
	return names
}

// InWords returns each rule's URL, with what the rule permits.
func (rules Rules) InWords() (lines []string) {
	for _, rule := range rules {
		lines = append(lines, rule.String())
	}
	return lines
}

// Permits says in words what the rule lets a command do, such as "read, ask to write".
func (r *Rule) Permits() string {
	parts := []string{"read"}
	if len(r.Push) > 0 {
		parts = append(parts, "push to "+strings.Join(r.Push, " and "))
	}
	switch r.Write {
	case spec.WriteAsk:
		parts = append(parts, "ask to write")
	case spec.WriteAllow:
		parts = append(parts, "write")
	}
	if r.HasLogin() {
		parts = append(parts, "with "+r.LoginInWords())
	}
	return strings.Join(parts, ", ")
}

// LoginInWords names the credential of a rule that has one.
func (r *Rule) LoginInWords() string {
	if r.GitCredentials {
		return "your git login"
	}
	return "the token in " + r.Token
}

func (r *Rule) String() string { return r.URL + " (" + r.Permits() + ")" }
