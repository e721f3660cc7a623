package guard

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"

	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/tool"
)

func approval(p *Policy, s *State, c *Call) Verdict {
	if entry, found := p.Ask.findTool(c.Tool); found {
		return ask("%s needs approval: it is in askTools.", c.Name).at("askTools", entry)
	}
	var verdict Verdict
	switch {
	case c.Tool.Destructive:
		verdict = ask("%s needs approval: it is marked destructive.", c.Name)
	case c.Tool.Origin == tool.Extension && !c.Tool.ReadOnly:
		verdict = ask("%s needs approval: it comes from an extension and may change things.", c.Name)
	case c.Tool.Shell && !c.Tool.FollowsJob && !p.FullSandbox:
		verdict = ask("The command needs approval: it would run outside the full sandbox.").at("sandbox", "")
	default:
		return Verdict{}
	}
	approved, failed := approvedInAdvance(p, s, c)
	if approved {
		return Verdict{}
	}
	verdict.Advice = failed.Reason
	return verdict
}

// Grant returns the fact that records the user's approval, under the given rules, of the calls that Covers
// describes.
func Grant(rules []Rule, p *Policy, c *Call) (granted fact.Fact) {
	for _, rule := range rules {
		granted.Grants = append(granted.Grants, grantFor(rule, p, c))
	}
	return granted
}

func grantFor(rule Rule, p *Policy, c *Call) fact.Grant {
	target, _ := targetOf(p, c)
	return fact.Grant{Rule: string(rule), Tool: c.Name, Target: digest(target)}
}

// digest hashes a value for storage in a fact, so that the stored fact holds no secret to mask.
func digest(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:16])
}

// Covers describes, for the user, the calls that approving this call for the session would also approve.
func Covers(p *Policy, c *Call) string {
	_, words := targetOf(p, c)
	return c.Name + " " + words
}

// targetOf returns what a call acts on, both as a lookup key and as a description for the user.
func targetOf(p *Policy, c *Call) (key, words string) {
	var keys, parts []string
	if c.Claims.Command != "" {
		keys, parts = append(keys, c.Claims.Command), append(parts, "with this very command")
	}
	if address, err := url.Parse(c.Claims.URL); err == nil && address.Host != "" {
		host := strings.ToLower(address.Host)
		keys, parts = append(keys, host), append(parts, "from "+host)
	}
	for _, path := range c.Paths {
		keys, parts = append(keys, path.Real), append(parts, "on "+p.Scope.Display(path.Real))
	}
	if len(keys) == 0 {
		return string(c.Input), "with this very input"
	}
	return fmt.Sprintf("%q", keys), strings.Join(parts, " and ")
}
