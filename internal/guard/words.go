package guard

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const minQuoteWords = 3

func (s *State) addWords(words string) {
	s.words = append(s.words, lower(words))
	for word := range wordsIn(words) {
		if !strings.Contains(word, ".") && !strings.Contains(word, "://") {
			continue
		}
		// Punctuation after an address may be the sentence's or its own.
		word = strings.TrimLeft(word, "(['")
		s.addLinks(word, strings.TrimRight(word, ".,;:!?'"), strings.TrimRight(word, ".,;:!?')]"))
	}
}

// addLinks notes addresses that the model did not make up.
func (s *State) addLinks(addresses ...string) {
	for _, address := range addresses {
		if plain := plainURL(address); plain != "" {
			s.urls.add(plain)
		}
	}
}

// plainURL drops what carries no data to the host: the scheme, the fragment and a final slash.
func plainURL(address string) string {
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	parsed.Scheme, parsed.Fragment, parsed.Host = "", "", strings.ToLower(parsed.Host)
	return strings.TrimSuffix(parsed.String(), "/")
}

func (s *State) personSaid(quote string) bool {
	quote = plainWords(quote)
	return len(strings.Fields(quote)) >= minQuoteWords &&
		slices.ContainsFunc(s.words, func(words string) bool { return strings.Contains(plainWords(words), quote) })
}

// plainWords returns the words in lower case, with a space on each side of every one, so
// that only whole words match. In scripts without spaces each character is a word.
func plainWords(text string) string {
	var spaced strings.Builder
	for _, r := range norm.NFC.String(strings.ToLower(text)) {
		switch {
		case unspaced(r):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.IsPunct(r):
			spaced.WriteByte(' ')
		default:
			spaced.WriteRune(r)
		}
	}
	return " " + strings.Join(strings.Fields(spaced.String()), " ") + " "
}
