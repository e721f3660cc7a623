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
	text = text[:min(len(text), maxToken)]
	rest := bytes.TrimLeft(text, " \t=\"'")
	name := run(rest, urlSafe)
	if name == len(rest) {
		return 0, len(text) < maxToken
	}
	if name == 0 || len(rest) == len(text) || rest[name] != ':' {
		return 0, false
	}
	if size = bytes.IndexAny(text, "\r\n"); size < 0 {
		size, open = len(text), len(text) < maxToken
	}
	if bytes.ContainsRune(text[:size], '$') { // a script's variable
		return 0, open
	}
	return size, open
}
