package guard

import (
	"errors"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

func TestAVerdictNamesItsCauseAndTheWayOn(t *testing.T) {
	typed := map[string]spec.Arguments{"send": {"to": {{Typed: true}}, "body": {{Text: true}}}}
	sending := func(input string) func(*Policy, *State, *Call) {
		return func(p *Policy, s *State, c *Call) { p.AllowedCalls, s.exposure, c.Input = typed, "mail", []byte(input) }
	}
	for want, arrange := range map[string]func(*Policy, *State, *Call){
		`ask allowedCalls.send.bcc: does not list its argument "bcc"`: sending(`{"bcc":"a"}`),
		`ask allowedCalls.send.to: has a value of 300 bytes`:          sending(`{"to":"` + strings.Repeat("a", 300) + `"}`),
		`ask allowedCalls.send.body: has "a.example", which`:          sending(`{"body":"See a.example and b.example."}`),
		"ask untrusted: `untrusted: {paths: [], tools: []}`": func(_ *Policy, s *State, c *Call) {
			s.exposure, *c = "mail", *fetchOf("https://any.test")
		},
		"allow : approved send with this very input for this session": func(p *Policy, s *State, c *Call) {
			s.mode = spec.Interactive
			s.Apply(Grant([]Rule{"step"}, p, c))
		},
		"deny extraWritableDirs: You may write in: drafts": func(p *Policy, _ *State, c *Call) {
			c.Paths = append(c.Paths, must(p.Scope.Resolve("outside", scope.Write)))
		},
		"deny : too many symlinks":               func(_ *Policy, _ *State, c *Call) { c.BadPath = errors.New("too many symlinks") },
		"deny : Give it a narrower path":         func(_ *Policy, _ *State, c *Call) { c.FindsDenied = true },
		"deny : no shell. Answer without tools.": func(_ *Policy, _ *State, c *Call) { *c = Call{Name: tool.Bash} },
		"deny subagents.helper.tools: no tool":   func(_ *Policy, _ *State, c *Call) { c.Tool = nil },
		"deny web.allowedDomains: not an http":   func(_ *Policy, _ *State, c *Call) { *c = *fetchOf("ftp://named.test") },
		"deny web.allowedDomains: may not use the web": func(p *Policy, _ *State, c *Call) {
			p.Web, *c = nil, *fetchOf("https://named.test")
		},
		"deny limits.maxTime: counts its resumes": func(p *Policy, s *State, _ *Call) { p.Limits.Budget.Time, s.spent.Time = 5, 5 },
	} {
		p, s, c := newPolicy(t), &State{}, sendOf(`{}`)
		arrange(p, s, c)
		got := Judge(p, s, c)
		if head, reason, _ := strings.Cut(want, ": "); string(got.Decision)+" "+got.Key != head || !strings.Contains(got.Explanation(), reason) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
