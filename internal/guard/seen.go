package guard

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// The seen test accepts a word that a tool returned. An attacker may have chosen that word, but the model cannot
// have encoded the user's data in it. That is true only if the model did not itself put the word into the result,
// so the guard also remembers the words that the model has sent to tools.

// maxSeen bounds the words that a run remembers from results, and separately those from inputs.
const maxSeen = 100_000

// ModelWritesResult reports whether the model can make a tool return any text that it likes.
// The seen test takes nothing from such a tool.
func ModelWritesResult(t tool.Traits) bool {
	return t.Origin == tool.Builtin && (t.Reads == 0 || t.Writes != 0)
}

// Sees reports whether a seen test takes values from the tool's results.
func (p *Policy) Sees(t *tool.Tool) bool { return len(p.seenTests(t)) > 0 }

func (p *Policy) seenTests(t *tool.Tool) []spec.Test {
	return p.testsWhere(func(test spec.Test) bool { return Names(test.Seen).Covers(t) && !ModelWritesResult(t.Traits) })
}

// hasSeen reports whether a value appeared in a result of a tool that the test names. Letter case must match,
// because the model could otherwise encode data in the case.
func (s *State) hasSeen(test spec.Test, value scalar) bool {
	return slices.ContainsFunc(spellings(value), func(spelling string) bool { return s.seen[vouchedKey(test.String(), spelling)] })
}

// seenIn returns the digests of the new words that a result gives to the seen tests.
func seenIn(p *Policy, s *State, t *tool.Tool, got Received) []string {
	tests, text := p.seenTests(t), cmp.Or(got.Text, string(got.Structured))
	// A file that an exposed session wrote is the model's own text.
	if len(tests) == 0 || len(text) > maxStructured || got.Mark.written() || len(s.composed) > maxSeen {
		return nil
	}
	words := wordsOf(p.Secrets.String(text))
	maps.DeleteFunc(words, func(word string, _ bool) bool { return s.composed[composedKey(word)] })
	var sources, found set[string]
	for _, test := range tests {
		sources.add(test.String())
	}
	for source := range sources {
		for word := range words {
			if key := vouchedKey(source, word); !s.seen[key] {
				found.add(key)
			}
		}
	}
	if len(s.seen)+len(found) > maxSeen {
		return nil
	}
	return slices.Sorted(maps.Keys(found))
}

// composedIn returns the digests of the words in a call's input, if any seen test needs them.
func composedIn(p *Policy, c *Call) []string {
	if len(p.testsWhere(func(test spec.Test) bool { return test.Seen != nil })) == 0 {
		return nil
	}
	var found set[string]
	for word := range wordsOf(string(c.Input)) {
		found.add(composedKey(word))
	}
	return slices.Sorted(maps.Keys(found))[:min(len(found), maxSeen+1)]
}

// addComposed remembers words that the model sent to tools. It stops just past maxSeen, and from then on the seen
// tests take no more words from any result.
func (s *State) addComposed(keys []string) {
	for _, key := range keys {
		if len(s.composed) <= maxSeen {
			s.composed.add(key)
		}
	}
}

// composedKey ignores what a tool may change when it echoes a word: letter case, a URL's scheme, and punctuation.
// A URL with the full stop of "Nothing found for URL." would still carry the model's data.
func composedKey(word string) string {
	bare := spellings(scalar{text: lower(bareWord(word))})[0]
	return digest(strings.TrimFunc(bare, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }))
}

// wordsOf returns the words of a text, with and without the punctuation around them. If the
// text is JSON, they are the words of its keys and values, with escapes undone.
func wordsOf(text string) (words set[string]) {
	parts := []scalar{{text: text}}
	if json.Valid([]byte(text)) {
		parts = appendScalars(nil, decode([]byte(text)), schemaPart{})
	}
	for _, part := range parts {
		for word := range wordsIn(part.text) {
			words.add(word, bareWord(word))
		}
	}
	return words
}
