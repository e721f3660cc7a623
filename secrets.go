package corral

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-envparse"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/redact"
	"github.com/corral/corral/internal/textfile"
)

const maxEnvFile = 1 << 20

// variables returns a session's view of the environment: its own secret values, then its
// env file, then the process's. The process's environment is never changed.
func variables(envFile string, secrets map[string]string) (func(string) (string, bool), error) {
	values, err := readEnvFile(envFile)
	if err != nil {
		return nil, err
	}
	maps.Copy(values, secrets)
	return func(name string) (string, bool) {
		if value, ok := values[name]; ok {
			return value, true
		}
		return os.LookupEnv(name)
	}, nil
}

func readEnvFile(path string) (map[string]string, error) {
	if path == "" {
		return map[string]string{}, nil
	}
	text, err := textfile.Read(path, maxEnvFile)
	if err != nil {
		return nil, fmt.Errorf("the env file: %w", err)
	}
	values, err := envparse.Parse(strings.NewReader(text))
	// The parser's own words can quote part of a value.
	if fault, ok := errors.AsType[*envparse.ParseError](err); ok {
		return nil, fmt.Errorf("%s:%d: not a NAME=value line; close any quotes on the same line, and put a value with backslashes in single quotes",
			path, max(fault.Line, 1))
	}
	return values, err
}

// knownSecrets gathers the values to mask, and warns of named ones that cannot be.
func (w *workspace) knownSecrets(own map[string]string, endpoint engine.Endpoint) (secrets []redact.Secret, warnings []string) {
	named := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(w.spec.Secrets), maps.Keys(own)))))
	for _, name := range named {
		switch value := w.variable(name); {
		case value == "":
			warnings = append(warnings, fmt.Sprintf("The secret %s is not set, so nothing is masked for it. Set it, or load it with --env-file.", name))
		case !redact.Maskable(value):
			warnings = append(warnings, fmt.Sprintf("The secret %s is too short to mask, and is NOT hidden. Give it at least %d characters.", name, redact.MinLength))
		}
	}
	add := func(name, value string) {
		if secret := (redact.Secret{Name: name, Value: value}); value != "" && !slices.Contains(secrets, secret) {
			secrets = append(secrets, secret)
		}
	}
	for _, name := range slices.Concat(named, credentialVariables) {
		add(name, w.variable(name))
		add(name, os.Getenv(name)) // a value that this session overrides is no less secret
	}
	add(apiKeyVariable, endpoint.APIKey)
	if address, err := url.Parse(endpoint.BaseURL); err == nil {
		password, _ := address.User.Password()
		add("ANTHROPIC_BASE_URL", password)
	}
	return secrets, warnings
}
