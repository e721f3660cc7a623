package guard

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/text/unicode/norm"
)

// The text test cannot know which program will display a text. So this file and markup.go read the
// text in each way that a mail program, a Markdown renderer or a browser might, and report the
// addresses of every reading.

// linkShape matches a word that a mail program or a browser could turn into a clickable URL or address.
var linkShape = lazyRegexp(`(?i)` + strings.Join([]string{
	`(?:^|[:=(])[/\\]{2}.`, // a host after two slashes, with or without a scheme
	`\b(?:https?|ftp|wss?|mailto|tel|sms|data|javascript|file):.`,
	`.@.`,
	`[\pL\pN\pM\pS_-](?:\.|%2e)(?:\pL[\pL\pM]|%)`, // a domain name
	`[a-z0-9]。[a-z]{2}`,                           // browsers take this full stop for a dot
	`\d\.\d+\.\d+\.\d`,
}, "|"))

// fileExtension matches common file extensions that are not top-level domains.
var fileExtension = lazyRegexp(`(?i)\.(?:pdf|txt|csv|json|ya?ml|html?|docx?|xlsx?|pptx?|od[tsp]|png|jpe?g|gif)$`)

// urlWithLogin matches a URL with a user name. All that comes before the @ can look like an approved host.
var urlWithLogin = lazyRegexp(`(?:[a-zA-Z]+:)?//[^\s/<]*@[^\s<]*`)

// splitScheme matches the start of a web URL, with any tabs and line breaks between its characters.
var splitScheme = lazyRegexp(strings.ReplaceAll(`(?i)h~t~t~p~s?~:~[/\\]~\S*`, "~", `[\t\r\n]*`))

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// linksIn returns the distinct URLs, domain names and email addresses in a text, in the order in
// which they were found. It stops once it has more than maxValues.
func linksIn(text string) (links []string) {
	var known set[string]
	for _, find := range []func(string) iter.Seq[string]{plainLinks, disguisedLinks, markupLinks} {
		for link := range find(text) {
			if link = strings.TrimPrefix(link, "mailto:"); link != "" && !known[link] {
				known.add(link)
				links = append(links, link)
			}
			if len(links) > maxValues {
				return links
			}
		}
	}
	return links
}

// plainLinks yields the words that are URLs or addresses, without the punctuation around them.
func plainLinks(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range wordsIn(text) {
			if word = bareWord(word); isLink(word) && !yield(strings.ReplaceAll(word, "&amp;", "&")) {
				return
			}
		}
	}
}

// disguisedLinks yields the URLs that splitting a text into words would cut into harmless pieces.
func disguisedLinks(text string) iter.Seq[string] {
	var links []string
	for _, link := range urlWithLogin().FindAllString(text, -1) {
		links = append(links, bareWord(strings.TrimRight(link, separating)))
	}
	for _, link := range splitScheme().FindAllString(text, -1) {
		if joined := joinLines(link); joined != link {
			links = append(links, joined)
		}
	}
	return slices.Values(links)
}

// joinLines removes tabs and line breaks, as a browser does before it parses a URL.
func joinLines(text string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("\t\r\n", r) {
			return -1
		}
		return r
	}, text)
}

// isLink reports whether a web page or a mail program could display a word as a URL or an address.
func isLink(word string) bool {
	shown := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Cc, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, norm.NFKC.String(html.UnescapeString(word)))
	shown = strings.ReplaceAll(shown, `\.`, ".") // as Markdown escapes it
	return linkShape().MatchString(fileExtension().ReplaceAllString(shown, ""))
}

// wordsIn splits a text at white space, and at what stands around a link in HTML and Markdown.
func wordsIn(text string) iter.Seq[string] {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "](", " "), "='", "= '")
	return strings.FieldsFuncSeq(text, func(r rune) bool {
		return unicode.IsSpace(r) || (r != '。' && strings.ContainsRune(separating, r))
	})
}

// bareWord removes the punctuation and the Markdown emphasis around a word.
func bareWord(word string) string {
	return strings.TrimRight(strings.TrimLeft(word, opening+"*"), closing+"*。")
}
