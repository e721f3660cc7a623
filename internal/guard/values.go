package guard

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scalar is a JSON string, number or boolean, as text. The zero value stands for an argument
// that is omitted, null or empty.
type scalar struct {
	text   string
	number bool
}

// decode keeps numbers exact. It returns nil for what is not JSON.
func decode(document json.RawMessage) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it checks the whole before it stores any
	return value
}

// asScalar fails for null, the empty string, a list and an object.
func asScalar(value any) (scalar, bool) {
	switch value := value.(type) {
	case string:
		return scalar{text: value}, value != ""
	case bool:
		return scalar{text: strconv.FormatBool(value)}, true
	case json.Number:
		text := string(value)
		if strings.Contains(text, ".") && !strings.ContainsAny(text, "eE") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
		return scalar{text: text, number: true}, true
	}
	return scalar{}, false
}

// appendScalars adds every scalar that a value holds, at any depth, or the zero scalar if the value
// is empty. An object's key counts too, unless the schema names it: the model chose that key.
func appendScalars(found []scalar, value any, schema schemaPart) []scalar {
	count := len(found)
	switch value := value.(type) {
	case []any:
		itemSchema := schema.items()
		for _, item := range value {
			found = appendScalars(found, item, itemSchema)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			itemSchema, named := schema.property(key)
			if !named {
				found = append(found, scalar{text: key})
			}
			found = appendScalars(found, value[key], itemSchema)
		}
	}
	if len(found) == count {
		one, _ := asScalar(value)
		found = append(found, one)
	}
	return found
}

// amount returns a number that is not negative.
func (v scalar) amount() (float64, bool) {
	number, err := strconv.ParseFloat(v.text, 64)
	return number, v.number && err == nil && number >= 0
}

// sum adds up the amounts among the values.
func sum(values []scalar) (total float64) {
	for _, value := range values {
		if amount, ok := value.amount(); ok {
			total += amount
		}
	}
	return total
}

// matches reports whether a text is a pattern's, in which * stands for letters, digits and . _ + -
func matches(pattern, text string) bool {
	// A * cannot match a separator, so both must have the same ones, with matching parts between.
	for {
		patternEnd := strings.IndexFunc(pattern, func(r rune) bool { return r != '*' && isSeparator(r) })
		textEnd := strings.IndexFunc(text, isSeparator)
		if patternEnd < 0 || textEnd < 0 {
			return patternEnd == textEnd && matchesPart(pattern, text)
		}
		separator, size := utf8.DecodeRuneInString(pattern[patternEnd:])
		rest, found := strings.CutPrefix(text[textEnd:], string(separator))
		if !found || !matchesPart(pattern[:patternEnd], text[:textEnd]) {
			return false
		}
		pattern, text = pattern[patternEnd+size:], rest
	}
}

// matchesPart does not let a * stand for "..", which would lead out of a folder.
func matchesPart(pattern, text string) bool {
	return pattern == text || (text != ".." && wildcard(pattern, text))
}

func isSeparator(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._+-", r)
}
