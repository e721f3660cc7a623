package redact

import (
	"bytes"
	"slices"
	"strings"
)

// Git keeps a login in a remote's URL or in an extra header, and prints both freely.

// measureLogin measures the "user:password@" or "token@" that follows a URL's scheme.
func measureLogin(text []byte) (size int, open bool) {
	const leastPassword, leastToken = 4, 20
	text = text[:min(len(text), maxToken)]
	end := slices.IndexFunc(text, func(c byte) bool { return classes[c]&(urlSafe|dot) == 0 && !strings.ContainsRune(":%!~+=&^", rune(c)) })
	if end < 0 || text[end] != '@' {
		return 0, end < 0 && len(text) < maxToken
	}
	user, password, _ := strings.Cut(strings.ToLower(string(text[:end])), ":")
	isExample := slices.Contains([]string{"pass", "passwd", "password", "secret", "token"}, password)
	if (len(password) >= leastPassword && !isExample) || (len(user) >= leastToken && strings.ContainsAny(user, "0123456789")) {
		return end + 1, false
	}
	return 0, false
}

// measureHeader measures the ` = Name: value` that follows the key extraheader, up to the end of the line.
func measureHeader(text []byte) (size int, open bool) {
	const maxStart = 80 // up to the colon
	start := text[:min(len(text), maxStart)]
	rest := bytes.TrimLeft(start, " \t=\"'")
	name := run(rest, urlSafe)
	if name == len(rest) {
		return 0, len(start) < maxStart
	}
	if name == 0 || len(rest) == len(start) || rest[name] != ':' {
		return 0, false
	}
	text = text[:min(len(text), maxToken)]
	switch end := bytes.IndexAny(text, "\r\n$"); {
	case end < 0:
		return len(text), len(text) < maxToken
	case text[end] == '$': // a script's variable
		return 0, false
	default:
		return end, false
	}
}
