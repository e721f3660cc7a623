package httprule

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/spec"
)

var forge = netrule.Origin{Scheme: "https", Host: "forge.example", Port: 443}

func rulesFor(t testing.TB, paths ...string) Rules {
	t.Helper()
	var entries []spec.HTTPRule
	for _, path := range paths {
		entries = append(entries, spec.HTTPRule{URL: "https://forge.example" + path})
	}
	rules, err := Parse(entries)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestTheLongestPathWinsByWholeSegments(t *testing.T) {
	const none, refused = "none", "refused"
	rules := rulesFor(t, "/api/", "/api/admin", "/@acme", "/acme/app.git")
	for path, want := range map[string]string{
		"/api": "/api", "/api/": "/api", "/api/x/y": "/api", "/%61pi/x": "/api", "//api/./x": "/api", "/api/a%2Fb": "/api",
		"/api/admin": "/api/admin", "/api//admin/x": "/api/admin", "/api/administrator": "/api",
		"/api/v1.0...v2.0": "/api", "/api/100%25": "/api", "/api/caf%C3%A9": "/api", "/api/a;b=c": "/api",
		"/@acme%2fname": "/@acme", "/@acme%2Fname/-/name-1.0.0.tgz": "/@acme",
		"": none, "/": none, "/apix": none, "/acme/app.git2": none, "/acme": none, "/@acme-evil%2fname": none,

		"/api/../x": refused, "/api/%2e%2e/x": refused, "/api/.%2E/x": refused, "/api/%252e%252e/x": refused,
		"/api/..%2fx": refused, "/api/..%5cx": refused, "/api/..;/x": refused, "/api/..%20/x": refused, "/api/x/..": refused,
		"/api/%c0%ae%c0%ae/x": refused, "/api/%EF%BC%8E%EF%BC%8E/x": refused, "/@acme%2f..%2fx": refused,
		"/api%2fx": refused, "/API/x": refused, "/api/Admin": refused, "/api/admin;x": refused, "/api/admin.": refused,
		"/api/admin%2fx": refused, "/api/admin%3fx": refused, "/api/%2561dmin": refused, "/api/adm%C4%B1n": refused,
		"/api/x%00": refused, "/api/x%0a": refused, "/api/%zz": refused, "*": refused, "/api/%252525252e": refused,
	} {
		rule, err := rules.Match(forge, path)
		got := none
		if err != nil {
			got = refused
		} else if rule != nil {
			got = strings.TrimPrefix(rule.URL, "https://forge.example")
		}
		if got != want {
			t.Errorf("%q: got %s, want %s (%v)", path, got, want, err)
		}
	}
}

func TestARuleIsForOneOrigin(t *testing.T) {
	rules := rulesFor(t, "")
	for origin, covered := range map[netrule.Origin]bool{
		{Scheme: "http", Host: "forge.example", Port: 80}:     true,
		{Scheme: "http", Host: "forge.example", Port: 443}:    true,
		{Scheme: "https", Host: "forge.example", Port: 8443}:  false,
		{Scheme: "https", Host: "a.forge.example", Port: 443}: false,
	} {
		if rule, _ := rules.Match(origin, "/"); rule != nil || rules.Covers(origin) != covered {
			t.Errorf("%s: matched %v, and Covers should be %v", origin, rule, covered)
		}
	}
}

func TestBadEntriesNameTheirFault(t *testing.T) {
	const good = "https://forge.example/x"
	for want, entry := range map[string]spec.HTTPRule{
		"starts with https://": {URL: "forge.example"},
		"cannot hold a login":  {URL: "https://pat:hunter2@forge.example"},
		"query":                {URL: good + "?key=hunter2"},
		"takes no *":           {URL: "https://*.example"},
		"no valid host":        {URL: "https://0x7f.1"},
		`".."`:                 {URL: good + "/../y"},
		"deny, ask or allow":   {URL: good, Write: "yes"},
		"not both":             {URL: good, Token: "T", GitCredentials: true},
		"unencrypted":          {URL: "http://forge.example", Token: "T"},
		"name of a branch":     {URL: good, Push: []string{"refs/tags/*"}},
		`push has ""`:          {URL: good, Push: []string{""}},
		"listed twice":         {URL: "HTTPS://Forge.example:443/API/"},
	} {
		if _, err := rulesFor(t, "/api").With(entry); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v, want %q", entry, err, want)
		}
	}
}

func TestPushListsBranchesOnly(t *testing.T) {
	rule := &Rule{HTTPRule: spec.HTTPRule{Push: []string{"agent/*", "docs"}}}
	for ref, want := range map[string]bool{
		"refs/heads/agent/x": true, "refs/heads/agent/x/y": true, "refs/heads/docs": true,
		"refs/heads/agent": false, "refs/heads/docs2": false, "refs/heads/x/agent/y": false, "refs/tags/agent/x": false, "agent/x": false,
	} {
		if rule.ListsRef(ref) != want {
			t.Errorf("%s: want %v", ref, want)
		}
	}
}

// FuzzMatch checks that a path that gets a rule stays under that rule however a server decodes and cleans it.
func FuzzMatch(f *testing.F) {
	for _, seed := range []string{"/api/x", "/api/%2e%2e/x", "/api/admin%2fx", "/api/..;/x", "/api\\admin", "/api/%252e"} {
		f.Add(seed)
	}
	rules := rulesFor(f, "/api", "/api/admin")
	f.Fuzz(func(t *testing.T, escaped string) {
		rule, err := rules.Match(forge, escaped)
		if err != nil || rule == nil {
			return
		}
		for decoded, rounds := escaped, 0; rounds < 2; rounds++ {
			if decoded, err = url.PathUnescape(decoded); err != nil {
				return
			}
			for _, reading := range []string{decoded, strings.ReplaceAll(decoded, `\`, "/"), strings.ToLower(decoded)} {
				clean := path.Clean(reading) + "/"
				if !strings.HasPrefix(clean, "/api/") || strings.HasPrefix(clean, "/api/admin/") != (rule == rules[1]) {
					t.Fatalf("%q got the rule %s, but can be read as %q", escaped, rule.URL, clean)
				}
			}
		}
	})
}
