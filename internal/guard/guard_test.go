package guard

import (
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPolicy(t testing.TB) *Policy {
	project := t.TempDir()
	return &Policy{
		Scope:      must(scope.New(scope.Config{Project: project, Writable: []string{filepath.Join(project, "drafts")}})),
		Secrets:    must(redact.New([]redact.Secret{{Name: "TOKEN", Value: "a-secret-value"}})),
		Web:        must(netrule.Parse([]string{"named.test", "*"})),
		ShellHosts: must(netrule.Parse([]string{"*"})),
		Limits:     Limits{Turns: -1, Tokens: -1, Subagents: -1}, FullSandbox: true,
	}
}

func callOf(name string, traits tool.Traits, claims tool.Claims) *Call {
	if entry := tool.Lookup(name); entry.Name != "" {
		traits = entry.Traits
	}
	return &Call{Subagent: "helper", Name: name, Tool: &tool.Tool{Name: name, Traits: traits}, Claims: claims}
}

func fetchOf(address string) *Call {
	return callOf(tool.WebFetch, tool.Traits{ReadOnly: true}, tool.Claims{URL: address})
}

func TestARuleThatPanicsDenies(t *testing.T) {
	p := newPolicy(t)
	p.Secrets = nil
	c := callOf("send", tool.Traits{}, tool.Claims{})
	c.Strings = []string{"a-secret-value"}
	if got := Judge(p, &State{}, c); got.Decision != Deny || got.Rule != "secrets" || !strings.Contains(got.Reason, "could not be judged") {
		t.Errorf("got %+v", got)
	}
}

// A call that breaks many rules is mended one at a time, and each rule has its turn.
func TestTheFirstRuleInTheTableIsReported(t *testing.T) {
	p, s := newPolicy(t), &State{mode: spec.Plan, exposure: "mail"}
	p.Disallowed, p.Ask, p.Limits.Subagents = Names{"Bash"}, Names{"Agent"}, 0
	c := &Call{
		Name: tool.Bash, BadInput: errors.New("bad"), Hook: Verdict{Decision: Deny}, Strings: []string{"a-secret-value"},
		Claims: tool.Claims{URL: "ftp://named.test"}, Paths: []scope.Path{must(p.Scope.Resolve("outside", scope.Write))},
	}
	mend := []func(){
		func() { p.Disallowed = nil },
		func() { c.Name = tool.Agent },
		func() { c.Tool = &tool.Tool{Name: tool.Agent, Traits: tool.Traits{Delegates: true}} },
		func() { c.BadInput = nil },
		func() { c.Hook = Verdict{} },
		func() { p.Subagents, c.Claims.Subagent = map[string]Subagent{"helper": {}}, "helper" },
		func() { c.Paths, c.Tool.Delegates = nil, false },
		func() { c.Tool.Delegates, s.mode = true, spec.Interactive },
		func() { c.Strings = nil },
		func() { c.Claims.URL = "https://any.test" },
		func() { p.Limits.Subagents = 1 },
		func() {
			s.mode, c.Paths = spec.Guided, []scope.Path{must(p.Scope.Resolve("drafts/.envrc", scope.Write))}
		},
		func() { c.Paths = nil },
		func() { p.Ask = nil },
		func() { s.exposure, p.AllowedCalls = "", map[string]spec.Arguments{"*": {"n": {{Max: new(1.0)}}}} },
		func() {
			c.Input, c.Tool.Origin = []byte(`{"n":1}`), tool.Host
			s.Apply(AfterUnknownOutcome(p, s, c, "key", false))
		},
		func() { s.Apply(AfterSuccess(p, s, c, "key")) },
	}
	for i, rule := range callRules {
		want := string(rule.name)
		got := Judge(p, s, c)
		if string(got.Rule) != want || got.Decision == Allow {
			t.Fatalf("got %+v, want the %s rule", got, want)
		}
		mend[i]()
	}
	if got := Judge(p, s, c); got.Decision != Allow {
		t.Errorf("got %+v at the end", got)
	}
}

func TestOneQuestionGivesEveryReason(t *testing.T) {
	p, s := newPolicy(t), &State{mode: spec.Interactive, exposure: "inbox/mail.txt"}
	c := callOf("send", tool.Traits{Origin: tool.Server, Destructive: true}, tool.Claims{})
	got := Judge(p, s, c)
	if !slices.Equal(got.Asking, []Rule{"step", "approval", "untrusted-content"}) || !strings.Contains(got.Reason, "inbox/mail.txt") {
		t.Errorf("got %+v", got)
	}
}

func TestWhatNeedsApproval(t *testing.T) {
	for name, c := range map[string]struct {
		call           *Call
		plain, exposed Decision
	}{
		"a declared server's tool":   {callOf("mcp__a__send", tool.Traits{Origin: tool.Server}, tool.Claims{}), Allow, Ask},
		"one in allowedTools":        {callOf("mcp__ok__send", tool.Traits{Origin: tool.Extension, Destructive: true}, tool.Claims{}), Allow, Allow},
		"an extension's tool":        {callOf("mcp__a__send", tool.Traits{Origin: tool.Extension}, tool.Claims{}), Ask, Ask},
		"its read-only tool":         {callOf("mcp__a__look", tool.Traits{Origin: tool.Extension, ReadOnly: true}, tool.Claims{}), Allow, Allow},
		"a Go tool":                  {callOf("send", tool.Traits{Origin: tool.Host}, tool.Claims{}), Allow, Ask},
		"a write":                    {callOf(tool.Write, tool.Traits{}, tool.Claims{}), Allow, Allow},
		"a shell with any host":      {callOf(tool.Bash, tool.Traits{}, tool.Claims{Command: "true"}), Allow, Ask},
		"a named host":               {fetchOf("https://named.test/?q=data"), Allow, Allow},
		"any host":                   {fetchOf("https://any.test/?q=data"), Allow, Ask},
		"a URL that was typed":       {fetchOf("https://Typed.test/page#top"), Allow, Allow},
		"one typed with no scheme":   {fetchOf("https://bare.test/"), Allow, Allow},
		"one in brackets":            {fetchOf("https://wiki.test/Go_(game)"), Allow, Allow},
		"a typed URL with more":      {fetchOf("https://typed.test/page?q=data"), Allow, Ask},
		"a typed URL with less":      {fetchOf("https://typed.test/pa"), Allow, Ask},
		"a typed URL with a user":    {fetchOf("https://data@typed.test/page"), Allow, Ask},
		"a URL that a page had":      {fetchOf("https://linked.test/next"), Allow, Allow},
		"no URL":                     {fetchOf(""), Deny, Deny},
		"remembering what was said":  {callOf("remember", tool.Traits{}, tool.Claims{Remembers: true, Quote: "WANT  metric units"}), Allow, Ask},
		"remembering in Japanese":    {callOf("remember", tool.Traits{}, tool.Claims{Remembers: true, Quote: "猫が好き"}), Allow, Ask},
		"remembering too few words":  {callOf("remember", tool.Traits{}, tool.Claims{Remembers: true, Quote: "metric units ."}), Deny, Deny},
		"remembering parts of words": {callOf("remember", tool.Traits{}, tool.Claims{Remembers: true, Quote: "ant metric unit"}), Deny, Deny},
	} {
		p, s := newPolicy(t), &State{mode: spec.Guided}
		p.Allowed = Names{"mcp__ok"}
		s.addWords("I want metric units. See [this](https://typed.test/page), bare.test and https://wiki.test/Go_(game). 私は猫が好きです")
		s.addLinks("https://linked.test/next")
		plain := Judge(p, s, c.call).Decision
		s.exposure = "mail"
		if exposed := Judge(p, s, c.call).Decision; plain != c.plain || exposed != c.exposed {
			t.Errorf("%s: got %s, and %s once exposed; want %s and %s", name, plain, exposed, c.plain, c.exposed)
		}
	}
}

func TestAShellOutsideTheFullSandboxAsks(t *testing.T) {
	p := newPolicy(t)
	p.FullSandbox = false
	if got := Judge(p, &State{}, callOf(tool.Bash, tool.Traits{}, tool.Claims{Command: "true"})); got.Decision != Ask || got.Rule != "approval" {
		t.Errorf("got %+v", got)
	}
}

func TestAGrantIsNarrow(t *testing.T) {
	p, s := newPolicy(t), &State{mode: spec.Interactive}
	command := func(text string) *Call { return callOf(tool.Bash, tool.Traits{}, tool.Claims{Command: text}) }
	send := func(input string) *Call {
		c := callOf("send", tool.Traits{Origin: tool.Host}, tool.Claims{})
		c.Input = []byte(input)
		return c
	}
	for _, c := range [][3]*Call{ // granted, covered, not covered
		{command("make test"), command("make test"), command("make test; rm -r .")},
		{fetchOf("https://any.test/a"), fetchOf("https://ANY.test/b"), fetchOf("https://sub.any.test/a")},
		{send(`{"to":"a"}`), send(`{"to":"a"}`), send(`{"to":"b"}`)},
	} {
		s.exposure = ""
		s.Apply(Grant(Judge(p, s, c[0]).Asking, p, c[0]))
		covered, other := Judge(p, s, c[1]), Judge(p, s, c[2])
		s.exposure = "mail"
		if exposed := Judge(p, s, c[1]); covered.Decision != Allow || other.Decision != Ask || exposed.Rule != "untrusted-content" {
			t.Errorf("%s: got %+v, %+v and %+v", Covers(p, c[0]), covered, other, exposed)
		}
	}
}

func TestARedirectIsJudgedLikeAFetch(t *testing.T) {
	p, s := newPolicy(t), &State{exposure: "mail"}
	for _, c := range []struct {
		from, to string
		want     Rule
	}{
		{"https://named.test/a", "https://named.test/b", ""},
		{"https://named.test/a", "file:///etc/hostname", "web"},
		{"https://named.test/go?to=any.test/data", "https://any.test/data", "untrusted-content"},
		{"https://approved.test", "https://www.approved.test", ""},
	} {
		if got := Judge(p, s, &Redirect{fetchOf(c.from), must(url.Parse(c.to))}); got.Rule != c.want || (got.Decision == Allow) != (c.want == "") {
			t.Errorf("%s to %s: got %+v", c.from, c.to, got)
		}
	}
}

func TestNames(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"Read", "Read"}: true, {"Read", "ReadMore"}: false, {"mcp__CRM__delete_*", "mcp__crm__Delete_all"}: true,
		{"mcp__crm", "mcp__crm__send"}: true, {"mcp__crm", "mcp__crm2__send"}: false, {"mcp__crm__send", "mcp__crm__send__all"}: false,
		{"mcp__*__wipe", "mcp__crm__wipe"}: true, {"a*a", "a"}: false, {"*b*b", "ab"}: false, {"*", ""}: true,
		{"a*b*", "ac"}: false,
	} {
		if got := (Names{pair[0]}).Match(pair[1]); got != want {
			t.Errorf("%q on %q: got %v", pair[0], pair[1], got)
		}
	}
	for entry, want := range map[string]bool{"mc*": true, "Re*": false, "crm": false, "mcp__c*__send": true, "mcp__other": false} {
		if got := MayMatchServer(entry, "crm"); got != want {
			t.Errorf("%q on a server: got %v", entry, got)
		}
	}
	adapted := &tool.Tool{Name: "mcp__crm__users_del", Alias: "mcp__crm__users.delete"}
	if given := (&Policy{Disallowed: Names{"mcp__crm__*.delete"}}).Given("", spec.Guided, []*tool.Tool{adapted}); len(given) > 0 {
		t.Error("a tool got past disallowedTools under its adapted name")
	}
}

func TestAnExtensionsSubagentGetsNothingThatTheAgentLacks(t *testing.T) {
	var all []*tool.Tool
	for _, name := range []string{tool.Read, tool.Write, tool.Bash} {
		all = append(all, &tool.Tool{Name: name, Traits: tool.Lookup(name).Traits})
	}
	p := &Policy{Core: Names{tool.Read, tool.Bash}, Subagents: map[string]Subagent{"crm:helper": {Requested: tool.NamesOf(all)}}}
	if got := tool.NamesOf(p.Given("crm:helper", spec.Guided, all)); !slices.Equal(got, []string{tool.Read}) {
		t.Errorf("got %v", got)
	}
}

func FuzzWildcard(f *testing.F) {
	f.Add("a*b*a", "abba")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if strings.ContainsFunc(pattern+name, func(r rune) bool { return r > 'z' || strings.ContainsRune(`?[\/`, r) }) {
			return
		}
		if want := must(filepath.Match(pattern, name)); wildcard(pattern, name) != want {
			t.Errorf("%q on %q: want %v", pattern, name, want)
		}
	})
}
