package redact

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

const maskPrefix = "[redacted:"

// Mask returns the placeholder that replaces the secret with the given name.
func Mask(name string) string { return maskPrefix + name + "]" }

// MasksIn returns the masks, of this redactor's names and shapes, that occur in text.
func (r *Redactor) MasksIn(text string) []string {
	var found []string
	for rest := []byte(text); ; {
		at, mask := r.known.Load().masks.next(rest)
		if mask == "" {
			return found
		}
		if !slices.Contains(found, mask) {
			found = append(found, mask)
		}
		rest = rest[at+len(mask):]
	}
}

// HasMask reports whether data holds something that looks like a mask, for any secret's name.
func HasMask(data []byte) bool { return bytes.Contains(data, []byte(maskPrefix)) }

// Masks returns every mask that this redactor can write.
func (r *Redactor) Masks() []string { return slices.Clone(r.known.Load().masks) }

// masks are all those that one Redactor can write.
type masks []string

func newMasks(secrets []Secret) masks {
	all := masks{Mask(privateKey)}
	for _, shape := range shapes {
		all = append(all, Mask(shape.name))
	}
	for _, secret := range secrets {
		all = append(all, Mask(secret.Name))
	}
	return all
}

// next returns the first mask in text and its place, or len(text) and "".
func (m masks) next(text []byte) (at int, mask string) {
	for ; ; at += len(maskPrefix) {
		skip := bytes.Index(text[at:], []byte(maskPrefix))
		if skip < 0 {
			return len(text), ""
		}
		at += skip
		for _, mask := range m {
			if hasPrefix(text[at:], mask) {
				return at, mask
			}
		}
	}
}

// between yields the pieces of text that lie between masks, each with its offset.
func (m masks) between(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for offset := 0; offset < len(text); {
			size, mask := m.next(text[offset:])
			if size > 0 && !yield(offset, text[offset:offset+size]) {
				return
			}
			offset += size + len(mask)
		}
	}
}

// unfinished returns the place of a mask that the end of text cuts short, or len(text).
func (m masks) unfinished(text []byte) int {
	at := bytes.LastIndexByte(text, maskPrefix[0])
	if at >= 0 && slices.ContainsFunc(m, func(mask string) bool { return cutShort(text[at:], mask) }) {
		return at
	}
	return len(text)
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// cutShort reports whether text is the start of whole, and not all of it.
func cutShort(text []byte, whole string) bool {
	return len(text) < len(whole) && strings.HasPrefix(whole, string(text))
}
