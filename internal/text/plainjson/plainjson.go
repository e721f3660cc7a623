// Package plainjson encodes JSON for models and files, where escaping <, > and & would only obscure it.
package plainjson

import (
	"bytes"
	"encoding/json"
	"regexp"
	"sync"
)

// Marshal is json.Marshal without the escapes for HTML.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// escapes matches a surrogate pair, half of one, or the start of any other escape.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\\(ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|ud[89a-f][0-9a-f]{2}|.)`)
})

// WellFormed replaces each half of a surrogate pair that stands alone with U+FFFD. A model may
// write one, and the APIs then refuse every request that holds it.
func WellFormed(text []byte) []byte {
	if !bytes.Contains(text, []byte(`\ud`)) && !bytes.Contains(text, []byte(`\uD`)) {
		return text
	}
	return escapes().ReplaceAllFunc(text, func(escape []byte) []byte {
		if replacement := []byte(`\ufffd`); len(escape) == len(replacement) {
			return replacement
		}
		return escape
	})
}
