package corral

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/engine"
)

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
	add(engine.APIKeyVariable, endpoint.APIKey)
	if address, err := url.Parse(endpoint.BaseURL); err == nil {
		password, _ := address.User.Password()
		add(engine.BaseURLVariable, password)
	}
	return secrets, warnings
}
