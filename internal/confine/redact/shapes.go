package redact

import (
	"bytes"
	"sync"
)

// class is a set of kinds of byte.
type class uint8

const (
	digit class = 1 << iota
	upper
	lower
	dash // - and _
	dot
	base64Sign // + / and =
	hexDigit

	alphanumeric = digit | upper | lower
	urlSafe      = alphanumeric | dash
)

var classes = func() (table [256]class) {
	for kind, members := range map[class]string{
		digit: "0123456789", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", lower: "abcdefghijklmnopqrstuvwxyz",
		dash: "-_", dot: ".", base64Sign: "+/=", hexDigit: "0123456789abcdefABCDEF",
	} {
		for _, c := range []byte(members) {
			table[c] |= kind
		}
	}
	return table
}()

// maxToken bounds what follows a token's prefix.
const maxToken = 16 << 10

// shape describes a kind of token: a prefix at the start of a word, and then a body.
type shape struct {
	name     string
	prefixes []string // none may contain another shape's prefix
	body     class
	least    int
	exact    bool  // the word ends after least bytes of body
	first    class // if set, what the body starts with
	// own measures a body that the fields above cannot describe.
	own func(text []byte) (size int, open bool)
}

var shapes = []shape{
	{name: "ANTHROPIC_KEY", prefixes: []string{"sk-ant-"}, body: urlSafe, least: 24},
	{name: "OPENAI_KEY", prefixes: []string{"sk-proj-", "sk-svcacct-", "sk-admin-"}, body: urlSafe, least: 32},
	{name: "GITHUB_TOKEN", prefixes: []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_"}, body: alphanumeric, least: 30},
	{name: "GITHUB_TOKEN", prefixes: []string{"github_pat_"}, body: urlSafe, least: 40, first: digit | upper},
	{name: "GITLAB_TOKEN", prefixes: []string{"glpat-"}, body: urlSafe | dot, least: 20},
	{name: "AWS_KEY_ID", prefixes: []string{"AKIA", "ASIA"}, body: digit | upper, least: 16, exact: true},
	{name: "GOOGLE_KEY", prefixes: []string{"AIza"}, body: urlSafe, least: 35, exact: true},
	{name: "SLACK_TOKEN", prefixes: []string{"xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"}, body: urlSafe, least: 20, first: digit},
	{name: "STRIPE_KEY", prefixes: []string{"sk_live_", "rk_live_"}, body: alphanumeric, least: 20},
	{name: "NPM_TOKEN", prefixes: []string{"npm_"}, body: alphanumeric, least: 36, exact: true},
	{name: "PYPI_TOKEN", prefixes: []string{"pypi-AgE"}, body: urlSafe, least: 50},
	{name: "JWT", prefixes: []string{"eyJhbGciOi", "eyJ0eXAiOi", "eyJraWQiOi"}, body: urlSafe | dot, least: 50},
	{name: "URL_LOGIN", prefixes: []string{"https://", "http://"}, own: measureLogin},
	{name: "GIT_HEADER", prefixes: []string{"extraheader", "extraHeader"}, own: measureHeader},
}

// shapePrefixes returns the prefixes of all the shapes, and an automaton that finds them.
var shapePrefixes = sync.OnceValues(func() (prefixes [][]byte, _ *automaton) {
	for _, shape := range shapes {
		for _, prefix := range shape.prefixes {
			prefixes = append(prefixes, []byte(prefix))
		}
	}
	return prefixes, newAutomaton(prefixes)
})

// tokenStarts returns, in order, the places where a shape's prefix stands or may be cut short by the end of text.
func tokenStarts(text []byte) (starts []int) {
	prefixes, finder := shapePrefixes()
	partial := finder.scan(text, func(prefix, end int) { starts = append(starts, end-len(prefixes[prefix])) })
	for at := len(text) - partial; at < len(text); at++ {
		starts = append(starts, at)
	}
	return starts
}

// findShapes returns the places of tokens and private keys in text, in no order.
func findShapes(text []byte, more bool) findings {
	found := findKeys(text, more)
	tokenEnd := 0
	for _, at := range tokenStarts(text) {
		if at < tokenEnd || !startsWord(text, at) {
			continue
		}
		for i := range shapes {
			size, open := shapes[i].measure(text[at:])
			if open && more {
				found.open = min(found.open, at)
				return found
			}
			if size > 0 {
				tokenEnd = at + size
				found.spans = append(found.spans, Span{at, tokenEnd, shapes[i].name})
				break
			}
		}
	}
	return found
}

// startsWord also accepts a place just after an escape, such as \n or %20.
func startsWord(text []byte, at int) bool {
	return at == 0 || classes[text[at-1]]&alphanumeric == 0 ||
		at >= 2 && text[at-2] == '\\' || at >= 3 && text[at-3] == '%'
}

// measure returns the size of the token that text starts with, or 0, and whether more text could change that.
func (s *shape) measure(text []byte) (size int, open bool) {
	for _, prefix := range s.prefixes {
		if hasPrefix(text, prefix) {
			size, open = s.measureBody(text[len(prefix):])
			if size > 0 {
				size += len(prefix)
			}
			return size, open
		}
		open = open || cutShort(text, prefix)
	}
	return 0, open
}

func (s *shape) measureBody(text []byte) (size int, open bool) {
	if s.own != nil {
		return s.own(text)
	}
	if s.first != 0 && len(text) > 0 && classes[text[0]]&s.first == 0 {
		return 0, false
	}
	most := maxToken
	if s.exact {
		most = s.least
	}
	size = run(text[:min(len(text), most)], s.body)
	open = size == len(text)
	if s.exact && !open && classes[text[size]]&alphanumeric != 0 {
		return 0, false
	}
	if size < s.least {
		return 0, open
	}
	// A full stop at the end belongs to the sentence.
	return max(s.least, len(bytes.TrimSuffix(text[:size], []byte(".")))), open
}

// run counts the bytes of a class that text starts with.
func run(text []byte, of class) int {
	for i, c := range text {
		if classes[c]&of == 0 {
			return i
		}
	}
	return len(text)
}
