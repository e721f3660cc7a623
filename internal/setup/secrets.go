package setup

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/corral/corral/internal/confine/redact"
)

// gatherSecrets makes the mask, and warns of named secrets that cannot be masked.
func (s *Setup) gatherSecrets() (err error) {
	named := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(s.Spec.Secrets), maps.Keys(s.Options.Secrets)))))
	for _, name := range named {
		switch value := s.Variable(name); {
		case value == "":
			s.Warnings = append(s.Warnings, fmt.Sprintf("The secret %s is not set, so nothing is masked for it. Set it, or load it with --env-file.", name))
		case !redact.Maskable(value):
			s.Warnings = append(s.Warnings, fmt.Sprintf("The secret %s is too short to mask, and is NOT hidden. Give it at least %d characters.", name, redact.MinLength))
		}
	}
	add := func(name, value string) {
		if secret := (redact.Secret{Name: name, Value: value}); value != "" && !slices.Contains(s.Secrets, secret) {
			s.Secrets = append(s.Secrets, secret)
		}
	}
	for _, name := range named {
		add(name, s.Variable(name))
		add(name, os.Getenv(name)) // a value that this session overrides is no less secret
	}
	for _, name := range tokenVariables(s.Spec) {
		add(name, s.Variable(name))
		add(name, os.Getenv(name))
	}
	for _, secret := range s.Engine.Secrets() {
		add(secret.Name, secret.Value)
	}
	s.Secrets = append(s.Secrets, s.Plan.Secrets...)
	s.Mask, err = redact.New(s.Secrets)
	return err
}
