package mcpconfig

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/spec"
)

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{([A-Za-z_][\w.-]*)(:-[^}]*)?\}`)
})

// Lookup returns an environment variable's value, or why it has none to give.
type Lookup func(name string) (string, error)

// Variables returns the names in the server's placeholders, in order.
func Variables(s spec.MCPServer) []string {
	names := map[string]bool{}
	rewrite(s, func(_, text string) string {
		for _, match := range placeholder().FindAllStringSubmatch(text, -1) {
			names[match[1]] = true
		}
		return text
	})
	return slices.Sorted(maps.Keys(names))
}

// Expand fills in ${NAME} and ${NAME:-default}, and returns the values that look like secrets.
// If an environment variable has neither value nor default, it stays as written and the error says why.
func Expand(s spec.MCPServer, lookup Lookup) (expanded spec.MCPServer, secrets []redact.Secret, missing error) {
	expanded = rewrite(s, func(key, text string) string {
		if !strings.Contains(text, "${") {
			return text
		}
		return placeholder().ReplaceAllStringFunc(text, func(written string) string {
			name, fallback, hasFallback := strings.Cut(written[2:len(written)-1], ":-")
			value, err := lookup(name)
			switch {
			case hasFallback && value == "":
				return fallback
			case err != nil:
				missing = err
				return written
			}
			if secret := secretPart(key, name, value); secret != "" {
				secrets = append(secrets, redact.Secret{Name: name, Value: secret})
			}
			return value
		})
	})
	return expanded, secrets, missing
}

// rewrite returns a copy with each text changed. Its key is the environment variable, header or flag that it is the value of.
func rewrite(s spec.MCPServer, change func(key, text string) string) spec.MCPServer {
	values := func(old map[string]string) map[string]string {
		changed := maps.Clone(old)
		for _, key := range slices.Sorted(maps.Keys(old)) {
			changed[key] = change(key, old[key])
		}
		return changed
	}
	args := slices.Clone(s.Args)
	for i, arg := range s.Args {
		key := ""
		if i > 0 && strings.HasPrefix(s.Args[i-1], "--") {
			key = s.Args[i-1]
		}
		args[i] = change(key, arg)
	}
	s.Command, s.Args, s.Env, s.Cwd = change("", s.Command), args, values(s.Env), change("", s.Cwd)
	s.URL, s.Headers = change("", s.URL), values(s.Headers)
	s.OAuth.ClientID, s.OAuth.ClientSecret = change("", s.OAuth.ClientID), change("clientSecret", s.OAuth.ClientSecret)
	return s
}

// Identity is equal for two declarations that start the same program or call the same address, in the same way.
func Identity(s spec.MCPServer) string {
	return fmt.Sprintf("%q %q %q %q %q %q", s.Command, s.Args, s.Env, s.Cwd, s.URL, s.Headers)
}

// Describe says what starting the server means, beginning with a verb. Passwords written
// into its environment variables and headers are left out; the command is always shown whole.
func Describe(s spec.MCPServer) string {
	if s.URL != "" {
		client := map[string]string{"clientId": s.OAuth.ClientID, "clientSecret": s.OAuth.ClientSecret, "scopes": strings.Join(s.OAuth.Scopes, " ")}
		maps.DeleteFunc(client, func(_, value string) bool { return value == "" })
		return "connect to " + quote(s.URL) + settings(" with the headers ", s.Headers) + settings(", and sign in with ", client)
	}
	words := []string{"run", quote(s.Command)}
	for _, arg := range s.Args {
		words = append(words, quote(arg))
	}
	if s.Cwd != "" {
		words = append(words, "in", quote(s.Cwd))
	}
	return strings.Join(words, " ") + settings(" with ", s.Env)
}

func settings(lead string, values map[string]string) string {
	if len(values) == 0 {
		return ""
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := quote(values[key])
		if LooksSecret(key) && !placeholder().MatchString(value) {
			value = "(not shown)"
		}
		parts = append(parts, quote(key)+"="+value)
	}
	return lead + strings.Join(parts, ", ")
}

func quote(text string) string {
	if text == "" || strings.ContainsAny(text, " \t\n\"") {
		return fmt.Sprintf("%q", text)
	}
	return text
}
