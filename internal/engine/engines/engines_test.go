package engines

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/scripted"
)

func isMasked(c *Choice, value string) bool {
	return slices.ContainsFunc(c.Secrets(), func(s engine.Secret) bool { return s.Value == value })
}

// A new field that could hold or name a credential fails here until it is masked, or classed as public.
func TestEveryFieldIsMaskedOrClassed(t *testing.T) {
	public := []string{"Server.URL", "Server.Client", "Provider.URL", "Provider.DefaultURL", "Provider.DefaultModel", "Endpoint.Provider", "Endpoint.URL", "Endpoint.Client"}
	for value, holds := range map[any]func(any) bool{
		&Server{}:          func(v any) bool { return isMasked(choose(t, Wanted{Server: *v.(*Server)}), "canary") },
		&engine.Provider{}: func(v any) bool { return slices.Contains(v.(*engine.Provider).Credentials(), "canary") },
		&engine.Endpoint{}: func(v any) bool { return len(v.(*engine.Endpoint).Secrets()) > 0 },
	} {
		whole := reflect.ValueOf(value).Elem()
		for field, inner := range whole.Fields() {
			whole.SetZero()
			for _, canary := range []any{"canary", []string{"canary"}, map[string]string{"NEW": "canary"}} {
				if reflect.TypeOf(canary) == field.Type {
					inner.Set(reflect.ValueOf(canary))
				}
			}
			if name := whole.Type().Name() + "." + field.Name; !holds(value) && !slices.Contains(public, name) {
				t.Errorf("%s is neither masked nor classed as public", name)
			}
		}
	}
}

func TestEveryCredentialOfEveryEngineIsMaskedInEverySource(t *testing.T) {
	for _, name := range CredentialVariables() {
		c := choose(t, Wanted{Sources: []engine.Source{variables(name, "X: near"), variables(name, "X: far")}})
		if !isMasked(c, "X: near") || !isMasked(c, "X: far") {
			t.Errorf("%s: %q", name, c.Secrets())
		}
	}
	c := choose(t, Wanted{Sources: []engine.Source{variables(
		"ANTHROPIC_CUSTOM_HEADERS", "A: one\r\nAuthorization: Bearer two\nAccept: text/plain",
		"OPENAI_BASE_URL", "https://me:three@host.invalid/v1?key=four&api-version=2026-01-01")}})
	for value, want := range map[string]bool{"one": true, "two": true, "three": true, "four": true, "text/plain": false, "2026-01-01": false} {
		if isMasked(c, value) != want {
			t.Errorf("%s: %q", value, c.Secrets())
		}
	}
}

func TestAKeyGoesOnlyToTheAddressInForceWhereItWasSet(t *testing.T) {
	const here, there = "http://here.invalid", "http://there.invalid"
	onEach(t, func(t *testing.T, name string) {
		kind, _ := kindOf(name)
		address, key, headers := kind.Provider.URL, kind.Provider.Key, kind.Provider.Headers
		process := variables(address, here, key, "process", headers, "X-Own: process")
		for what, test := range map[string]struct {
			session engine.Source
			want    string
		}{
			"nothing":               {variables(), "process process"},
			"the same address":      {variables(address, here+"/"), "process process"},
			"another address":       {variables(address, there), ""},
			"no address":            {variables(address, ""), ""},
			"an address with a key": {variables(address, there, key, "session"), "session"},
			"a key":                 {variables(key, "session"), "session process"},
		} {
			model := scripted.New()
			start(t, Wanted{Engine: name, Server: Server{Client: model.Client()}, Sources: []engine.Source{test.session, process}}).next()
			header := last(model).Header
			sent := cmp.Or(header.Get("X-Api-Key"), strings.TrimPrefix(header.Get("Authorization"), "Bearer ")) + " " + header.Get("X-Own")
			if strings.TrimSpace(sent) != test.want {
				t.Errorf("when the session sets %s, the server gets %q", what, sent)
			}
		}
	})
}

func TestOnlyTheHostsEndpointSignsIn(t *testing.T) {
	model := scripted.New()
	wanted := inMemory("api", model)
	wanted.Sources = []engine.Source{variables("ANTHROPIC_AUTH_TOKEN", "token", "ANTHROPIC_CUSTOM_HEADERS", "Authorization: token")}
	if start(t, wanted).next(); last(model).Header.Get("Authorization") != "" {
		t.Error(last(model).Header)
	}
	_, err := Choose(Wanted{Engine: "openai", Server: Server{Key: testKey}})
	wantError(t, err, "Endpoint.URL")
}

func TestCustomHeadersAddToTheEnginesOwn(t *testing.T) {
	model := scripted.New()
	headers := variables("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: wrkspc_1\r\n\r\nanthropic-beta: mine")
	start(t, Wanted{Server: Server{Client: model.Client()}, Sources: []engine.Source{headers}}).next()
	if got := last(model).Header; got.Get("Anthropic-Workspace-Id") != "wrkspc_1" || !strings.HasPrefix(got.Get("Anthropic-Beta"), "mine,thinking") {
		t.Error(got)
	}
}

func TestNewNamesTheFix(t *testing.T) {
	for want, test := range map[string]struct {
		engine string
		source engine.Source
	}{
		"set ANTHROPIC_API_KEY": {"", variables("OPENAI_API_KEY", "hunter2")},
		"set OPENAI_API_KEY":    {"openai", variables("ANTHROPIC_API_KEY", "hunter2")},
		"--engine claude-code":  {"api", variables("CLAUDE_CODE_OAUTH_TOKEN", "hunter2")},
		"OPENAI_BASE_URL is":    {"openai-chat", variables("OPENAI_BASE_URL", "localhost:11434")},
		"http or https":         {"", variables("ANTHROPIC_BASE_URL", "http://me:hunter2%zz@host")},
		"line break":            {"", variables("ANTHROPIC_API_KEY", "hunter2\nmore")},
		"line 2 of":             {"", variables("ANTHROPIC_CUSTOM_HEADERS", "A: b\nhunter2")},
	} {
		_, err := choose(t, Wanted{Engine: test.engine, Sources: []engine.Source{test.source}}).New(nil)
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}
}

func TestShortNames(t *testing.T) {
	for _, test := range []struct{ engine, model, override, session, subagent string }{
		{"", "", "", opus, "claude-haiku-5-5"},
		{"", "Sonnet", "", "claude-sonnet-5-5", "claude-haiku-5-5"},
		{"", "us.anthropic.claude-opus-5-6", "sonnet", "us.anthropic.claude-sonnet-5-5", "us.anthropic.claude-haiku-5-5"},
		{"", "qwen3", "opus", opus, "claude-haiku-5-5"},
		{"", "qwen3", "", "qwen3", "qwen3"},
		{"openai", "", "", "gpt-6.1-sol", "gpt-6.1-sol"},
	} {
		c := choose(t, Wanted{Engine: test.engine, Model: test.model, Override: test.override})
		if subagent := c.Beside("haiku", c.Model); c.Model != test.session || subagent != test.subagent {
			t.Errorf("%+v: got %s and %s", test, c.Model, subagent)
		}
	}
}

func TestSettingsDescribeTheAgentsOwnModel(t *testing.T) {
	free := engine.Settings{Prices: &engine.Prices{}}
	if c := choose(t, Wanted{Model: "qwen3", Override: opus, Settings: free}); c.Known(c.Model).Prices.Input == 0 {
		t.Error("another model took its prices")
	}
	if c := choose(t, Wanted{Override: "qwen3", Settings: free}); c.Known(c.Model).Prices == nil {
		t.Error("with no model in the spec, they are the session's")
	}
}
