// Package lookalike tells when two texts differ only in ways that are hard to see.
package lookalike

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// folds each remove one kind of difference. None adds or removes a line feed.
var folds = []struct {
	name string
	fold func(string) string
}{
	{"how accents are encoded (composed or decomposed)", norm.NFC.String},
	{"the kind of quotes (curly or straight)", func(text string) string { return strings.Map(plainQuote, text) }},
	{"the kind of dash", func(text string) string { return strings.Map(plainDash, text) }},
	{"the kind of space (plain, no-break or zero-width)", func(text string) string { return strings.Map(plainSpace, text) }},
	{"white space (tabs or spaces, and how many)", squeeze},
}

// Fold gives one spelling to all the texts that look alike, with the same lines.
func Fold(text string) string { return foldBut(-1, text) }

func foldBut(left int, text string) string {
	for i, f := range folds {
		if i != left {
			text = f.fold(text)
		}
	}
	return text
}

// Difference names what keeps part from being found in whole, given that it is found there once both are folded.
func Difference(whole, part string) string {
	var names []string
	for i, f := range folds {
		if !strings.Contains(foldBut(i, whole), foldBut(i, part)) {
			names = append(names, f.name)
		}
	}
	if names == nil {
		return "white space"
	}
	return strings.Join(names, " and ")
}

func plainQuote(r rune) rune {
	switch r {
	case '‘', '’', '‚', 'ʼ', '′':
		return '\''
	case '“', '”', '„', '″':
		return '"'
	}
	return r
}

func plainDash(r rune) rune {
	if r >= '‐' && r <= '―' || r == '−' {
		return '-'
	}
	return r
}

func plainSpace(r rune) rune {
	switch {
	case r <= unicode.MaxASCII:
	case unicode.Is(unicode.Zs, r):
		return ' '
	case unicode.Is(unicode.Cf, r):
		return -1
	}
	return r
}

// squeeze makes one space of each run of spaces and tabs, and drops those at the ends of a line.
func squeeze(text string) string {
	var out strings.Builder
	pending, inLine := false, false
	for _, c := range []byte(text) {
		if c == ' ' || c == '\t' || c == '\r' {
			pending = inLine
			continue
		}
		if pending && c != '\n' {
			out.WriteByte(' ')
		}
		out.WriteByte(c)
		pending, inLine = false, c != '\n'
	}
	return out.String()
}
