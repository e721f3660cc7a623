// Package plainjson encodes JSON for models and files, where escaping <, > and & would only obscure it.
package plainjson

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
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

// ForYAML prepares JSON for a YAML parser, and leaves any other text as it is. JSON may write
// an emoji as a surrogate pair of escapes, which YAML lacks, so each pair becomes one long escape.
func ForYAML(text string) string {
	if !strings.Contains(text, `\u`) || !json.Valid([]byte(text)) {
		return text
	}
	return escapes().ReplaceAllStringFunc(text, func(escape string) string {
		var character string
		if json.Unmarshal([]byte(`"`+escape+`"`), &character) != nil {
			return escape // the start of an ordinary \u escape
		}
		quoted := strconv.QuoteToASCII(character)
		return quoted[1 : len(quoted)-1]
	})
}
