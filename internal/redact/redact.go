// Package redact masks secrets in text.
package redact

// Secret is a value to mask, and the name that its mask shows.
type Secret struct{ Name, Value string }

// Redactor masks a fixed set of secrets. It is safe for concurrent use.
type Redactor struct{}
