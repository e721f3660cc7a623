package setup

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/confine/credential"
	"github.com/corral/corral/internal/confine/gateway"
	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/internal/setup/variables"
	"github.com/corral/corral/spec"
)

// httpRules validates shell.http.
func (v *validator) httpRules(s *spec.Spec) {
	if s.Sandbox == spec.SandboxReduced && len(s.Shell.HTTP) > 0 {
		v.fail("shell.http", "", "the reduced sandbox has no network; use sandbox: full, or remove this key")
	}
	tunnelled, _ := netrule.Parse(s.Shell.AllowedHosts) // its faults are reported under its own key
	var rules httprule.Rules
	for i := range s.Shell.HTTP {
		entry := &s.Shell.HTTP[i]
		entry.Write = spec.HTTPWrite(strings.ToLower(string(entry.Write)))
		err := checkToken(entry.Token, s)
		if err == nil {
			rules, err = rules.With(*entry)
		}
		if err == nil {
			err = checkNotTunnelled(rules[len(rules)-1].Origin, tunnelled)
		}
		if err != nil {
			v.fail("shell.http."+strconv.Itoa(i), "", "%w", err)
		}
	}
}

func checkToken(name string, s *spec.Spec) error {
	switch {
	case name == "":
		return nil
	case checkVariableName(name) != nil:
		return fmt.Errorf("token: %w", checkVariableName(name))
	case redactsAsToken(name):
		return errors.New("token takes the name of an environment variable, such as GITHUB_TOKEN, and never the token itself")
	case slices.Contains(engines.CredentialVariables(), name):
		return fmt.Errorf("%s is the model's credential, and no command can use it; remove it", name)
	case slices.Contains(s.Shell.Env, name):
		return fmt.Errorf("%s is also under shell.env, which would give commands its real value; remove it there", name)
	}
	return nil
}

// redactsAsToken reports whether a text has the shape of a well-known token. Many of those are also valid names.
func redactsAsToken(text string) bool {
	shapes, _ := redact.New(nil) // only a secret can be at fault
	return shapes.String(text) != text
}

func checkNotTunnelled(origin netrule.Origin, tunnelled *netrule.Hosts) error {
	if tunnelled.Match(&url.URL{Scheme: origin.Scheme, Host: origin.Address()}) == netrule.Named {
		return fmt.Errorf("%s is also under shell.allowedHosts, which allows any request; list it in only one of the two", origin.Authority())
	}
	return nil
}

// httpDemands makes each entry of shell.http a permission. Any change to the entry asks for trust again.
func httpDemands(d *demands, s *spec.Spec) {
	rules, _ := httprule.Parse(s.Shell.HTTP) // the spec has been validated
	for _, rule := range rules {
		facts := append([]string{string(rule.Write), rule.Token, strconv.FormatBool(rule.GitCredentials)}, rule.Push...)
		d.permissions = append(d.permissions, trust.NewPermission("shell http "+rule.URL, "let shell commands and sandboxed servers use "+rule.String(), facts...))
	}
}

// tokenVariables returns the names of the environment variables that hold the tokens of shell.http.
func tokenVariables(s *spec.Spec) []string {
	rules, _ := httprule.Parse(s.Shell.HTTP) // the spec has been validated
	return rules.Tokens()
}

// newGateway makes the proxy for shell.http, which is nil if that list is empty.
func (s *Setup) newGateway() *gateway.Gateway {
	config := gateway.Config{Rules: s.Policy.HTTP, Tokens: map[string]string{}, GitLogin: s.gitLogin}
	for _, name := range config.Rules.Tokens() {
		// White space cannot be part of a header, and a token that was read from a file often ends in a newline.
		value, _ := s.Variables.Lookup(name)
		if value = strings.TrimSpace(value); value == "" {
			s.Warnings = append(s.Warnings, fmt.Sprintf("shell.http names the token %s, which %s. Requests are sent without it.", name, variables.Missing(name)))
			continue
		}
		if config.Tokens[name] = value; !redact.Maskable(value) {
			s.Warnings = append(s.Warnings, fmt.Sprintf("The token %s is too short to mask, so a reply that echoes it reaches the command. Give it at least %d characters.", name, redact.MinLength))
		}
	}
	if len(config.Rules) > 0 && s.Sandbox() == spec.SandboxOff {
		s.Warnings = append(s.Warnings, "With the sandbox off, commands use the network directly: shell.http does not bind them, and adds no token.")
	}
	return gateway.New(config)
}

// gitLogin asks the user's credential helper, and masks the password from then on.
func (s *Setup) gitLogin(ctx context.Context, url string) (credential.Token, error) {
	if s.Variables.Only {
		return credential.Token{}, errors.New("a session with its own secrets or a tenant cannot use the logins of the host's account; use token in place of gitCredentials")
	}
	login, err := credential.GitLogin(ctx, s.Programs(), url)
	if err != nil {
		return login, err
	}
	secret := redact.Secret{Name: login.Name, Value: login.Value}
	return login, s.Mask.Add(secret)
}
