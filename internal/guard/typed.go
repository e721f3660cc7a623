package guard

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Punctuation that may stand before and after a word without being part of it.
const (
	opening = "([{'‘“«„¿¡$€£¥"
	closing = ")]}'’”».,;:!?…€£¥"
	// These never occur inside an address, so they end a word as a space does.
	separating = "<>\"`、。，；：！？「」『』（）"
)

// maxPunctuation bounds the punctuation on one side of a word, and so the work of a search.
const maxPunctuation = 8

// typed reports whether the user wrote a value as a whole word or phrase.
func (s *State) typed(value scalar) bool {
	if value.text != strings.TrimSpace(value.text) {
		return false
	}
	value.text = lower(value.text)
	return slices.ContainsFunc(spellings(value), func(spelling string) bool {
		return slices.ContainsFunc(s.words, func(words string) bool { return holdsWhole(words, spelling) })
	})
}

// spellings returns the ways to write a value that mean the same. For a URL, the first has no scheme or final slash.
func spellings(value scalar) []string {
	text := value.text
	if value.number {
		// Three decimals are left out: 1.000 is a thousand in many countries.
		switch _, decimals, _ := strings.Cut(text, "."); len(decimals) {
		case 0:
			return []string{text, text + ".0", text + ".00"}
		case 1:
			return []string{text, text + "0"}
		}
	}
	bare, found := strings.CutPrefix(text, "https://")
	if !found {
		bare = strings.TrimPrefix(text, "http://")
	}
	host, _, _ := strings.Cut(bare, "/")
	if !strings.ContainsAny(host, ".:") || strings.ContainsAny(host, "@ ") || strings.HasSuffix(host, ":") {
		return []string{text}
	}
	bare = strings.TrimSuffix(bare, "/")
	return []string{bare, bare + "/", "https://" + bare, "https://" + bare + "/", "http://" + bare, "http://" + bare + "/"}
}

// lower leaves alone a look-alike such as the Kelvin sign, whose lower case is an ordinary k.
func lower(text string) string {
	return strings.Map(func(r rune) rune {
		if small := unicode.ToLower(r); unicode.ToUpper(small) == r {
			return small
		}
		return r
	}, text)
}

// holdsWhole reports whether a phrase occurs in the words with a word boundary on both sides.
func holdsWhole(words, phrase string) bool {
	for from := 0; from < len(words); {
		at := strings.Index(words[from:], phrase)
		if at < 0 {
			break
		}
		start, end := from+at, from+at+len(phrase)
		if startsWord(words[:start], phrase) && endsWord(phrase, words[end:]) && !splitsNumber(words, start) && !splitsNumber(words, end) {
			return true
		}
		from = start + 1
	}
	return false
}

// numberJoint matches a number with a | at one of the places where a word could otherwise end:
// beside a space that groups thousands, or between a digit and a Chinese or Japanese numeral.
var numberJoint = lazyRegexp(`(?:^|\D)\d{1,3}(?:\|[\p{Zs}，]|[\p{Zs}，]\|)\d{3}(?:\D|$)|\d\|[十百千万萬亿億]|[十百千万萬亿億]\|\d`)

// splitsNumber reports whether a place in the words is inside a number, such as "1 500" or "1万500".
func splitsNumber(words string, at int) bool {
	const reach = 8 // bytes: three digits, a separator, and what is beyond them
	before, after := words[max(0, at-reach):at], words[at:min(len(words), at+reach)]
	return numberJoint().MatchString(strings.ReplaceAll(before, "|", "/") + "|" + strings.ReplaceAll(after, "|", "/"))
}

func startsWord(before, phrase string) bool {
	first, _ := utf8.DecodeRuneInString(phrase)
	if strings.HasSuffix(before, "](") || inAddressList(phrase, strings.HasSuffix, before) {
		return true
	}
	for range maxPunctuation {
		r, size := utf8.DecodeLastRuneInString(before)
		if size == 0 || separates(r, first) {
			return true
		}
		if !strings.ContainsRune(opening, r) {
			break
		}
		before = before[:len(before)-size]
	}
	return false
}

func endsWord(phrase, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(phrase)
	if strings.HasPrefix(after, "](") || inAddressList(phrase, strings.HasPrefix, after) {
		return true
	}
	after = strings.TrimPrefix(strings.TrimPrefix(after, "'s"), "’s")
	for range maxPunctuation {
		r, size := utf8.DecodeRuneInString(after)
		if size == 0 || separates(r, last) {
			return true
		}
		if !strings.ContainsRune(closing, r) {
			break
		}
		after = after[size:]
	}
	return false
}

// inAddressList reports whether a mail address has a comma or a semicolon on one side, as in a list without spaces.
func inAddressList(phrase string, touches func(side, mark string) bool, side string) bool {
	return strings.Contains(phrase, "@") && (touches(side, ",") || touches(side, ";"))
}

// separates reports whether a character ends the word that has edge at that end.
func separates(r, edge rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(separating, r) || (unspaced(r) && !unspaced(edge))
}

// unspaced reports whether a character is of a script that has no spaces between words.
func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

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

// addLinks remembers URLs that came from the user or from a fetched page, and so were not composed by the model.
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

func (s *State) userSaid(quote string) bool {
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
