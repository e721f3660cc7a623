package redact

import "bytes"

const (
	privateKey = "PRIVATE_KEY"
	keyBegin   = "-----BEGIN "
	keyEnd     = "-----END "

	maxKey      = 64 << 10
	maxKeyLabel = 48  // as in "OPENSSH PRIVATE KEY-----"
	maxKeyGap   = 200 // between lines of key material: room for headers, quotes and indentation
)

// findKeys returns the places of private-key blocks. A BEGIN line counts only if key material
// follows, and a block with no END line ends with its material.
func findKeys(text []byte, more bool) findings {
	found := findings{open: len(text)}
	for at := 0; ; {
		skip := bytes.Index(text[at:], []byte(keyBegin))
		if skip < 0 {
			break
		}
		at += skip
		size, open := measureKey(text[at:min(len(text), at+maxKey)])
		if open && more && len(text)-at < maxKey {
			found.open = at
			return found
		}
		if size > 0 {
			found.spans = append(found.spans, Span{at, at + size, privateKey})
		}
		at += max(size-len("-----"), 1)
	}
	for at := len(text) - 1; at >= max(0, len(text)-len(keyBegin)); at-- {
		if cutShort(text[at:], keyBegin) {
			found.open = at
		}
	}
	return found
}

// measureKey returns the size of the block that text starts with, or 0, and whether more text could change that.
func measureKey(text []byte) (size int, open bool) {
	at, open := measureArmor(text, keyBegin)
	if at == 0 {
		return 0, open
	}
	for last := at; at < len(text); {
		if at-last > maxKeyGap || hasPrefix(text[at:], keyBegin) {
			return size, false
		}
		if hasPrefix(text[at:], keyEnd) {
			armor, open := measureArmor(text[at:], keyEnd)
			if size > 0 && armor > 0 {
				size = at + armor
			}
			return size, open
		}
		end := at
		for end < len(text) && (classes[text[end]]&(alphanumeric|base64Sign) != 0 || text[end] == '\\') {
			end++
		}
		if isKeyMaterial(text, at, end) {
			size, last = end, end
		}
		at = max(end, at+1)
	}
	return size, true
}

// measureArmor returns the size of a private key's BEGIN or END line at the start of text, or 0.
func measureArmor(text []byte, prefix string) (size int, open bool) {
	rest := text[len(prefix):min(len(text), len(prefix)+maxKeyLabel)]
	label, _, closed := bytes.Cut(rest, []byte("-----"))
	if !closed {
		return 0, len(rest) < maxKeyLabel && !bytes.Contains(rest, []byte("\n"))
	}
	if !bytes.Contains(label, []byte("PRIVATE KEY")) {
		return 0, false
	}
	return len(prefix) + len(label) + len("-----"), false
}

// isKeyMaterial reports whether a run of base64 is too long for a word, or fills a line.
func isKeyMaterial(text []byte, start, end int) bool {
	const longerThanWords, shortestLine = 40, 16
	if size := end - start; size < shortestLine || size >= longerThanWords {
		return size >= longerThanWords
	}
	if text[start] == '\\' { // its line breaks are escaped
		return true
	}
	return text[start-1] == '\n' && end < len(text) && (text[end] == '\n' || text[end] == '\r')
}
