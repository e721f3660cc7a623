package guard

import (
	"html"
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// linkShape matches a word that a reader's program could turn into a link or an address.
var linkShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		`(?:^|[:=(])[/\\]{2}.`, // a host after two slashes, with a scheme or none
		`\b(?:https?|ftp|wss?|mailto|tel|sms|data|javascript|file):.`,
		`.@.`,
		`[\pL\pN\pM\pS_-](?:\.|%2e)(?:\pL[\pL\pM]|%)`, // a domain name
		`[a-z0-9]。[a-z]{2}`,                           // browsers take this stop for a dot
		`\d\.\d+\.\d+\.\d`,
	}, "|"))
})

// fileEnding matches common endings of files that are no top-level domain.
var fileEnding = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\.(?:pdf|txt|csv|json|ya?ml|html?|docx?|xlsx?|pptx?|od[tsp]|png|jpe?g|gif)$`)
})

// linksIn yields the links and addresses in a text, without the punctuation around them.
func linksIn(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range wordsIn(text) {
			word = strings.TrimRight(strings.TrimLeft(word, opening+"*"), closing+"*。")
			if isLink(word) && !yield(strings.TrimPrefix(word, "mailto:")) {
				return
			}
		}
	}
}

// isLink judges a word as a page or a mail program may show it.
func isLink(word string) bool {
	shown := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Cc, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, norm.NFKC.String(html.UnescapeString(word)))
	shown = strings.ReplaceAll(shown, `\.`, ".") // as Markdown escapes it
	return strings.ContainsAny(shown, `.:@%/\。`) && linkShape().MatchString(fileEnding().ReplaceAllString(shown, ""))
}

// wordsIn splits a text at spaces, and at what stands around a link in HTML and Markdown.
func wordsIn(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(strings.ReplaceAll(text, "](", " "), func(r rune) bool {
		return unicode.IsSpace(r) || (r != '。' && strings.ContainsRune(separating, r))
	})
}
