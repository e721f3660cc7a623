package guard

import (
	"fmt"
	"net/url"
	"strings"
)

// grant is a yes for the rest of the session. It answers one rule only, so a yes from
// before the session was exposed does not answer a question about untrusted content.
type grant struct {
	rule         Rule
	tool, target string
}

// Grant remembers the person's yes to the rules, for calls that Covers describes.
func (s *State) Grant(rules []Rule, p *Policy, c *Call) {
	target, _ := targetOf(p, c)
	for _, rule := range rules {
		s.grants.add(grant{rule, c.Name, target})
	}
}

func (s *State) granted(rule Rule, p *Policy, c *Call) bool {
	target, _ := targetOf(p, c)
	return s.grants[grant{rule, c.Name, target}]
}

// Covers says which calls count as the same as this one.
func Covers(p *Policy, c *Call) string {
	_, words := targetOf(p, c)
	return c.Name + " " + words
}

// targetOf returns what a call acts on, as a key and in words.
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
