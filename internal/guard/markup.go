package guard

import (
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// These bound the work on one text. Markup beyond them counts as an address, so the call asks.
const (
	maxTags    = 10_000
	maxTagSize = 8 << 10
)

var (
	tagStart = lazyRegexp(`<[a-zA-Z]`)
	// quoteMarks matches the marks of a Markdown block quote, which a renderer removes even inside a tag.
	quoteMarks = lazyRegexp(`([\r\n])[ \t]*>[ \t>]*`)
	// destinationStart matches what comes before the address of a Markdown link, image or link definition.
	destinationStart = lazyRegexp(`\][(:]\s*`)
	// fragment matches an address that only names a place in the same page.
	fragment = lazyRegexp(`^#[\pL\pN_-]*$`)
	// harmlessCSS matches the start of the CSS functions that take no address.
	harmlessCSS = lazyRegexp(`(?i)\b(?:rgba?|hsla?|calc)\(`)
)

// urlAttributes hold an address even when their value does not look like one, as a relative URL does not.
var urlAttributes = []string{
	"href", "xlink:href", "src", "srcset", "imagesrcset", "srcdoc", "action", "formaction",
	"poster", "background", "data", "cite", "ping", "content",
}

// markupLinks yields the addresses in a text's HTML and Markdown, each whole and as a browser would read it.
func markupLinks(text string) iter.Seq[string] {
	unquoted := quoteMarks().ReplaceAllString(text, "$1")
	return slices.Values(slices.Concat(htmlLinks(text), htmlLinks(unquoted), markdownLinks(unquoted)))
}

// htmlLinks starts a new tokenizer at every tag. Programs disagree on whether a tag inside a
// comment, a code span or another tag is live, so each one is taken to be.
func htmlLinks(text string) (links []string) {
	for i, start := range tagStart().FindAllStringIndex(text, maxTags+1) {
		rest := text[start[0]:]
		// The page around the text would close a tag that the text leaves open.
		tokenizer := html.NewTokenizer(strings.NewReader(rest[:min(len(rest), maxTagSize)] + closeTag(rest)))
		kind := tokenizer.Next()
		tag := tokenizer.Token()
		if kind == html.ErrorToken || i == maxTags || tag.Data == "script" || tag.Data == "style" {
			return append(links, rest) // what cannot be read here could hold any address
		}
		for _, attribute := range tag.Attr {
			if value := strings.TrimSpace(joinLines(attribute.Val)); holdsAddress(attribute.Key, value) {
				links = append(links, value)
			}
		}
	}
	return links
}

// closeTag returns what ends a tag in any state, unless the tag may go on past maxTagSize.
func closeTag(rest string) string {
	if len(rest) > maxTagSize {
		return ""
	}
	return `>'">`
}

// holdsAddress reports whether an HTML attribute could make a browser request something.
func holdsAddress(name, value string) bool {
	switch {
	case name == "alt" || name == "title" || fragment().MatchString(value):
		return false
	case slices.Contains(urlAttributes, name) || strings.HasPrefix(name, "on"):
		return true
	}
	// CSS, which SVG accepts in many attributes, names an address inside a function and can escape any letter.
	isCSS := strings.ContainsAny(harmlessCSS().ReplaceAllString(value, ""), `(\`)
	return isCSS || slices.ContainsFunc(slices.Collect(wordsIn(value)), isLink)
}

// markdownLinks returns the destinations of links, images and link definitions.
func markdownLinks(text string) (links []string) {
	for {
		start := destinationStart().FindStringIndex(text)
		if start == nil {
			return links
		}
		isDefinition := text[start[0]+1] == ':'
		var address string
		address, text = cutDestination(text[start[1]:])
		isProse := isDefinition && !strings.ContainsAny(address, `/\?&:(`) // as in "[Note]: bring a coat"
		if !isProse && !fragment().MatchString(address) {
			links = append(links, joinLines(address))
		}
	}
}

// cutDestination splits a text after the Markdown link destination that it starts with.
func cutDestination(text string) (address, rest string) {
	if inner, bracketed := strings.CutPrefix(text, "<"); bracketed {
		address, rest, _ = strings.Cut(inner, ">")
		return address, rest
	}
	depth := 0
	for i, r := range text {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth < 0 || strings.ContainsRune(" \t\r\n", r) {
			return text[:i], text[i:]
		}
	}
	return text, ""
}
