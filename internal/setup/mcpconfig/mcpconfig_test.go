package mcpconfig

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/spec"
)

func TestParse(t *testing.T) {
	for _, test := range []struct{ text, names, note, fault string }{
		{text: `{"mcpServers": {"a": {"command": "x"}, "b": {"type": "HTTP", "url": "https://b.example"}}}`, names: "a b"},
		{text: `{"$schema": "s", "a": {"command": "x"}}`, names: "a"},
		{text: "\n"},
		{text: `{"a": {"command": "x", "disabled": true}}`},
		{text: `{"a": {"command": "x", "timeout": 5}}`, names: "a", note: `"timeout"`},
		{text: `{"a": {"type": "sse", "url": "u"}, "b": {"command": "x"}}`, names: "b", note: `"sse"`},
		{text: `{"a": {"command": "x", "url": "u"}}`, note: "either a command or a url"},
		{text: `{"a": {"command": "x", "args": "-v"}}`, note: "args holds a JSON string"},
		{text: `{"a": 1}`, note: "must be an object"},
		{text: "{\n\"a\": {},\n}", fault: "line 3"},
		{text: `{"mcpServers": []}`, fault: "must be an object"},
	} {
		config, err := Parse([]byte(test.text))
		if (err != nil) != (test.fault != "") || err != nil && !strings.Contains(err.Error(), test.fault) {
			t.Errorf("%s: the error is %v, want %q", test.text, err, test.fault)
		}
		notes := strings.Join(config.Notes, "\n")
		if names := strings.Join(config.Names(), " "); names != test.names || !strings.Contains(notes, test.note) || test.note == "" && notes != "" {
			t.Errorf("%s: got %q with the notes %q", test.text, names, notes)
		}
	}
}

func TestOnlyListedKeysCount(t *testing.T) {
	for entry, want := range map[string]spec.MCPServer{
		`"tools": "*", "sandbox": true, "oauth": true`:                          {},
		`"oauth": {"callbackPort": "x"}`:                                        {},
		`"oauth": {"clientId": "c", "callbackPort": 3118, "scopes": "a b"}`:     {OAuth: spec.OAuth{ClientID: "c", CallbackPort: 3118, Scopes: []string{"a", "b"}}},
		`"OAuth": {"scopes": ["a", "b"], "other": 1}, "readOnlyTools": ["get"]`: {OAuth: spec.OAuth{Scopes: []string{"a", "b"}}, ReadOnlyTools: []string{"get"}},
	} {
		want.URL = "u"
		config, err := Parse([]byte(`{"a": {"url": "u", ` + entry + `}}`))
		if err != nil || !reflect.DeepEqual(config.Servers["a"], want) {
			t.Errorf("%s: got %+v, %v", entry, config, err)
		}
	}
}

func lookupIn(values map[string]string) Lookup {
	return func(name string) (string, error) {
		if value, set := values[name]; set {
			return value, nil
		}
		return "", errors.New(name + " is not set")
	}
}

func TestExpand(t *testing.T) {
	keyFile := t.TempDir()
	lookup := lookupIn(map[string]string{
		"CRM_TOKEN": "t", "A": "a", "B": "b", "EMPTY": "", "REGION": "eu", "AUTHOR": "me", "NESTED": "${A}",
		"DATABASE": "postgres://me:pw@db/x", "SSH_KEY": keyFile,
	})
	server := spec.MCPServer{
		Command: "x", Args: []string{"$A", "${UNSET:-d}${EMPTY:-e}${EMPTY}", "${NESTED}", "--api-key", "${B}", "${DATABASE}"},
		Env:     map[string]string{"T": "${CRM_TOKEN}", "R": "${REGION}-${AUTHOR}", "F": "${SSH_KEY}"},
		Headers: map[string]string{"Authorization": "Bearer ${A}"},
	}
	got, secrets, err := Expand(server, lookup)
	want := spec.MCPServer{
		Command: "x", Args: []string{"$A", "de", "${A}", "--api-key", "b", "postgres://me:pw@db/x"},
		Env:     map[string]string{"T": "t", "R": "eu-me", "F": keyFile},
		Headers: map[string]string{"Authorization": "Bearer a"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if want := []redact.Secret{{Name: "B", Value: "b"}, {Name: "DATABASE", Value: "pw"}, {Name: "CRM_TOKEN", Value: "t"}, {Name: "A", Value: "a"}}; !slices.Equal(secrets, want) {
		t.Errorf("the secrets are %v, want %v", secrets, want)
	}
	if server.Env["T"] != "${CRM_TOKEN}" || server.Args[4] != "${B}" {
		t.Error("expanding changed the original")
	}
	if _, _, err := Expand(spec.MCPServer{URL: "${UNSET}"}, lookup); err == nil {
		t.Error("a variable that is not set is no error")
	}
}

func TestDescribeShowsAllButPasswords(t *testing.T) {
	server := spec.MCPServer{Command: "sh", Args: []string{"-c", "a b"}, Env: map[string]string{"TOKEN": "hunter2", "KEY": "${K}", "NODE_OPTIONS": "--inspect"}}
	if got, want := Describe(server), `run sh -c "a b" with KEY=${K}, NODE_OPTIONS=--inspect, TOKEN=(not shown)`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// The user is shown Variables, so expanding must never look up another.
func FuzzParse(f *testing.F) {
	f.Add(`{"mcpServers": {"a": {"command": "${A}", "args": ["${B:-${C}}"], "env": {"K": "${user_config.k}"}}}}`)
	f.Add(`{"a": {"url": "${", "headers": {"h": "${A:-}"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		config, _ := Parse([]byte(text))
		for _, server := range config.Servers {
			_, _, err := Expand(server, func(name string) (string, error) {
				if !slices.Contains(Variables(server), name) {
					return "", errors.New(name + " was not listed")
				}
				return "${HIDDEN}", nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}
