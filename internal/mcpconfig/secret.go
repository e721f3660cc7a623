package mcpconfig

// LooksSecret reports whether a variable or header of this name is likely to hold a secret.
func LooksSecret(name string) bool { return secretName().MatchString(name) }
