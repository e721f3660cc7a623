package mcp

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxName is the longest name of a tool that the model's API takes.
const maxName = 64

// AdaptName turns a full name, mcp__<server>__<tool>, into the one that the model is offered.
// A name that the API takes stays as it is.
func AdaptName(name string) string {
	adapted := PlainName(name)
	// A hash keeps apart the names that lose their end, or their letters of another script.
	if len(adapted) <= maxName && utf8.RuneCountInString(name) == len(name) {
		return adapted
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return adapted[:min(len(adapted), maxName-len(suffix))] + suffix
}

// PlainName replaces all but letters, digits and dashes with underscores.
func PlainName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
}

func prefix(server string) string { return "mcp__" + server + "__" }

// Clash reports whether a tool of one server could pass for the other's, and so be
// matched by its rules: crm clashes with CRM, crm_ and crm__mail, but not with crm_mail.
func Clash(server, other string) bool {
	a, b := strings.ToLower(PlainName(prefix(server))), strings.ToLower(PlainName(prefix(other)))
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}
