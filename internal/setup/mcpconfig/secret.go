package mcpconfig

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"sync"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/spec"
)

var secretName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(token|secret|key|password|passwd|passphrase|credentials?|authorization|cookie|(^|[_.-])(auth|pass|pat|dsn))$`)
})

// LooksSecret reports whether an environment variable or header of this name is likely to hold a secret.
func LooksSecret(name string) bool { return secretName().MatchString(name) }

// secretPart judges by names, since masking a region or a path would also stop the calls that hold it.
func secretPart(key, name, value string) string {
	if address, err := url.Parse(value); err == nil {
		if password, ok := address.User.Password(); ok {
			return password
		}
	}
	if !LooksSecret(key) && !LooksSecret(name) {
		return ""
	}
	if _, err := os.Stat(value); err == nil {
		return "" // the path of a key, not the key
	}
	return value
}

// LiteralSecrets returns the secrets that are written out in a server's settings, as an editor passes them.
func LiteralSecrets(s spec.MCPServer) (secrets []redact.Secret) {
	rewrite(s, func(key, text string) string {
		if secret := secretPart(key, "", text); secret != "" {
			secrets = append(secrets, redact.Secret{Name: cmp.Or(key, "password"), Value: secret})
		}
		return text
	})
	return secrets
}
