package linematch

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxLiterals = 16
	// window is how far one literal is sought before the next has its turn, so that a
	// rare one is not sought to the end of the text for each hit of a common one.
	window = 4 << 10
	// commonBytes are the usual bytes of prose and code, the most frequent first.
	commonBytes = " \tetrnaisolc0du,p.mf()g_/h1x=b\"v2y:{}kw-"
)

// literal is text that a match must hold.
type literal struct {
	text []byte
	fold bool // its ASCII letters, here in lower case, may be in either
	rare int  // the place of the byte that is sought first
}

// required returns literals of which every match of the expression holds one, or nil.
func required(tree *syntax.Regexp) []literal {
	switch tree.Op {
	case syntax.OpLiteral:
		return literalsOf(tree.Rune, tree.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		return required(tree.Sub[0])
	case syntax.OpConcat:
		var best []literal
		for _, part := range tree.Sub {
			if found := required(part); shortest(found) > shortest(best) {
				best = found
			}
		}
		return best
	case syntax.OpAlternate:
		var all []literal
		for _, branch := range tree.Sub {
			found := required(branch)
			if all = append(all, found...); found == nil || len(all) > maxLiterals {
				return nil
			}
		}
		return all
	}
	return nil
}

func shortest(literals []literal) (size int) {
	for i, l := range literals {
		if i == 0 || len(l.text) < size {
			size = len(l.text)
		}
	}
	return size
}

// literalsOf takes the longest run of characters that can be compared byte by byte.
func literalsOf(runes []rune, fold bool) []literal {
	text := ""
	for run := range strings.FieldsFuncSeq(string(runes), func(r rune) bool {
		return r == '\n' || r == utf8.RuneError || fold && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
	}) {
		if len(run) > len(text) {
			text = run
		}
	}
	if text == "" {
		return nil
	}
	if !fold {
		return []literal{newLiteral(text, false)}
	}
	text = strings.ToLower(text)
	literals := []literal{newLiteral(text, true)}
	// Two ASCII letters have a third form: the Kelvin sign and the long s.
	if strings.Contains(text, "k") {
		literals = append(literals, newLiteral("\u212a", false))
	}
	if strings.Contains(text, "s") {
		literals = append(literals, newLiteral("\u017f", false))
	}
	return literals
}

func newLiteral(text string, fold bool) literal {
	rarity := func(at int) uint { return uint(strings.IndexByte(commonBytes, text[at])) } // the most if absent
	l := literal{text: []byte(text), fold: fold}
	for at := range len(text) {
		if rarity(at) > rarity(l.rare) {
			l.rare = at
		}
	}
	return l
}

// index returns the first place in text[from:to] where the literal starts, or to.
func (l literal) index(text []byte, from, to int) int {
	anchor := l.text[l.rare]
	to = l.indexBy(anchor, text, from, to)
	if l.fold && 'a' <= anchor && anchor <= 'z' {
		to = l.indexBy(anchor-'a'+'A', text, from, to)
	}
	return to
}

func (l literal) indexBy(anchor byte, text []byte, from, to int) int {
	for end := min(to, len(text)-len(l.text)+1); from < end; from++ {
		skip := bytes.IndexByte(text[from+l.rare:end+l.rare], anchor)
		if skip < 0 {
			break
		}
		if from += skip; l.starts(text[from:]) {
			return from
		}
	}
	return to
}

// starts reports whether text, which is long enough, starts with the literal.
func (l literal) starts(text []byte) bool {
	for i, want := range l.text {
		if got := text[i]; got != want && (!l.fold || got < 'A' || got > 'Z' || got-'A'+'a' != want) {
			return false
		}
	}
	return true
}

// anyOf is a clue by which every match holds one of some literals.
type anyOf []literal

func (literals anyOf) first(text []byte) int {
	for from := 0; from < len(text); from += window {
		to := min(from+window, len(text))
		first := to
		for _, l := range literals {
			first = l.index(text, from, first)
		}
		if first < to {
			return first
		}
	}
	return len(text)
}

func (literals anyOf) mayUse(piece string) bool {
	return slices.ContainsFunc(literals, func(l literal) bool {
		text, piece := string(l.text), piece
		if l.fold {
			piece = strings.ToLower(piece)
		}
		return overlaps(text, piece) || overlaps(piece, text)
	})
}

// overlaps reports whether b can start somewhere in a.
func overlaps(a, b string) bool {
	for ; a != ""; a = a[1:] {
		if strings.HasPrefix(a, b) || strings.HasPrefix(b, a) {
			return true
		}
	}
	return false
}
