// Package redact masks secrets in text. It finds known secret values, also when they are encoded or escaped, and
// strings in the formats of well-known tokens.
//
// A value has only a few encodings (hex, base64), so each encoding becomes a pattern in one Aho-Corasick automaton.
// A value can be escaped in countless ways (JSON, URL, XML), so the text is unescaped instead and searched again.
// White space is ignored in both the value and the text, which covers wrapped lines and CRLF. The exception is a
// value so short and plain that ordinary words could match it once their spaces were removed.
package redact

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// The limits on a value, in bytes. White space does not count towards MinLength.
const (
	MinLength = 8
	MaxLength = 64 << 10
)

// Secret is a value to mask, and the name that its mask shows.
type Secret struct{ Name, Value string }

// Span is a part of a text that is to be masked.
type Span struct {
	Start, End int
	Name       string
}

// Redactor masks a set of secrets. Secrets can be added, but never removed. It is safe for concurrent use.
type Redactor struct {
	known  atomic.Pointer[known]
	adding sync.Mutex
}

// known is a fixed set of secrets.
type known struct {
	secrets []Secret
	values  *values
	masks   masks
}

// Maskable reports whether a value is long enough to be distinguished from ordinary text.
func Maskable(value string) bool {
	return len(squeeze([]byte(strings.TrimSpace(value)))) >= MinLength
}

// New returns a Redactor for the secrets that are Maskable, and for token shapes.
func New(secrets []Secret) (*Redactor, error) {
	r := &Redactor{}
	if err := r.set(secrets); err != nil {
		return nil, err
	}
	return r, nil
}

// Add masks one more secret from now on, such as a token that was just refreshed.
func (r *Redactor) Add(secret Secret) error {
	r.adding.Lock()
	defer r.adding.Unlock()
	secrets := r.known.Load().secrets
	if !Maskable(secret.Value) || slices.Contains(secrets, secret) {
		return nil
	}
	return r.set(append(slices.Clip(secrets), secret))
}

func (r *Redactor) set(secrets []Secret) error {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(s Secret) bool { return !Maskable(s.Value) })
	masks := newMasks(secrets)
	for _, secret := range secrets {
		if len(secret.Value) > MaxLength {
			return fmt.Errorf("secret %s is longer than %d KiB, the most that can be masked", secret.Name, MaxLength>>10)
		}
		if _, mask := masks.next([]byte(secret.Value)); mask != "" {
			return fmt.Errorf("secret %s holds a mask: set it to the real value", secret.Name)
		}
	}
	r.known.Store(&known{secrets: secrets, values: newValues(secrets), masks: masks})
	return nil
}

// String returns text with each secret replaced by its mask. Masking it again changes nothing.
func (r *Redactor) String(text string) string {
	data := []byte(text)
	if spans := r.Spans(data); len(spans) > 0 {
		return string(replace(data, spans))
	}
	return text
}

// Bytes is like String. It returns text itself if there is nothing to mask.
func (r *Redactor) Bytes(text []byte) []byte {
	if spans := r.Spans(text); len(spans) > 0 {
		return replace(text, spans)
	}
	return text
}

// Holds reports whether text contains a known secret, in any encoding, and returns the secret's name. A string that
// only has the format of a token does not count.
func (r *Redactor) Holds(text string) (name string, ok bool) {
	k := r.known.Load()
	for _, piece := range k.masks.between([]byte(text)) {
		if spans := k.values.find(piece, false).spans; len(spans) > 0 {
			return merge(spans)[0].Name, true
		}
	}
	return "", false
}

// Spans returns what is to be masked in text, in order and without overlaps.
func (r *Redactor) Spans(text []byte) []Span { return r.known.Load().find(text, false).spans }

// findings are what a search of a text gives.
type findings struct {
	spans []Span
	open  int // where the first thing starts that more text could turn into a secret
}

// add takes in what was found in the part of the text that starts at offset.
func (f *findings) add(part findings, offset int, more bool) {
	for _, span := range part.spans {
		f.spans = append(f.spans, Span{span.Start + offset, span.End + offset, span.Name})
	}
	if more {
		f.open = min(f.open, part.open+offset)
	}
}

// find searches text, of which there may be more to come. It never looks into a mask.
func (k *known) find(text []byte, more bool) findings {
	found := findings{open: len(text)}
	if more {
		found.open = k.masks.unfinished(text)
	}
	for offset, piece := range k.masks.between(text) {
		more := more && offset+len(piece) == len(text)
		found.add(k.findInPiece(piece, more), offset, more)
	}
	return found
}

func (k *known) findInPiece(text []byte, more bool) findings {
	found := k.values.find(text, more)
	known := merge(found.spans)
	found.spans = slices.Clone(known)
	found.add(findShapes(text, more), 0, more)
	if len(known) > 0 {
		// A token that touches a value will stand free once that is masked.
		from := 0
		for _, span := range known {
			found.add(findShapes(text[from:span.Start], false), from, false)
			from = span.End
		}
		found.add(findShapes(text[from:], more), from, more)
	}
	found.spans = merge(found.spans)
	nameAfter(found.spans, known)
	return found
}

// merge sorts spans and joins those that overlap, under the name of the first and longest.
func merge(spans []Span) []Span {
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	merged := spans[:0]
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span.Start < merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// nameAfter names each span after the first known value in it, which says more than a shape.
func nameAfter(spans, known []Span) {
	i := len(spans) - 1
	for _, value := range slices.Backward(known) {
		for spans[i].Start > value.Start {
			i--
		}
		spans[i].Name = value.Name
	}
}

func replace(text []byte, spans []Span) []byte {
	var out bytes.Buffer
	out.Grow(len(text))
	from := 0
	for _, span := range spans {
		out.Write(text[from:span.Start])
		out.WriteString(Mask(span.Name))
		from = span.End
	}
	out.Write(text[from:])
	return out.Bytes()
}
