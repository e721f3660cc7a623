package linematch

import (
	"math"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// byteRun is so many bytes in a row from one set, as every match of [0-9a-f]{40} holds.
type byteRun struct {
	set   [256]bool
	least int
}

// rarestRun returns the most telling run that every match holds. Its least is 0 if there is none.
func rarestRun(tree *syntax.Regexp) byteRun {
	_, rarest := byteRuns(tree)
	return rarest
}

// byteRuns returns the run that a whole match is, and the rarest that it holds.
func byteRuns(tree *syntax.Regexp) (whole, rarest byteRun) {
	switch tree.Op {
	case syntax.OpLiteral:
		for _, r := range tree.Rune {
			whole.addLetter(r, tree.Flags&syntax.FoldCase != 0)
		}
		whole.least = len(tree.Rune)
	case syntax.OpCharClass:
		for i := 0; i < len(tree.Rune); i += 2 {
			whole.add(tree.Rune[i], tree.Rune[i+1])
		}
		whole.least = 1
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		whole.add(0, unicode.MaxRune)
		whole.set['\n'], whole.least = tree.Op == syntax.OpAnyChar, 1
	}
	for i, sub := range tree.Sub {
		part, inPart := byteRuns(sub)
		for c, member := range part.set {
			whole.set[c] = whole.set[c] || member
		}
		switch tree.Op {
		case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
			whole.least, rarest = whole.least+part.least, rarer(rarest, inPart)
		case syntax.OpRepeat:
			if whole.least = tree.Min * part.least; tree.Min > 0 {
				rarest = inPart
			}
		case syntax.OpAlternate:
			if i == 0 || part.least < whole.least {
				whole.least = part.least
			}
		}
	}
	return whole, rarer(rarest, whole)
}

func (s *byteRun) addLetter(r rune, fold bool) {
	s.add(r, r)
	for other := unicode.SimpleFold(r); fold && other != r; other = unicode.SimpleFold(other) {
		s.add(other, other)
	}
}

// add takes in a range of characters. Those beyond ASCII are not told apart.
func (s *byteRun) add(low, high rune) {
	if high >= utf8.RuneSelf {
		low, high = min(low, utf8.RuneSelf), math.MaxUint8
	}
	for c := low; c <= high; c++ {
		s.set[c] = true
	}
}

func rarer(a, b byteRun) byteRun {
	if b.rarity() > a.rarity() {
		return b
	}
	return a
}

// rarity estimates in bits how seldom the run occurs. One that may span lines is of no use.
func (s *byteRun) rarity() float64 {
	const commonWeight = 10
	if s.set['\n'] {
		return 0
	}
	members := 1
	for c, member := range s.set[:utf8.RuneSelf] {
		if member && strings.IndexByte(commonBytes, byte(c)) >= 0 {
			members += commonWeight
		} else if member {
			members++
		}
	}
	return float64(s.least) * math.Log2(float64(utf8.RuneSelf+commonWeight*len(commonBytes))/float64(members))
}

// first looks backwards from where a run would end, and so passes over most bytes unread.
func (s *byteRun) first(text []byte) int {
	for start, known := 0, 0; start+s.least <= len(text); {
		end := start + s.least
		at := end
		for at > known && s.set[text[at-1]] {
			at--
		}
		if at == known {
			return start
		}
		start, known = at, end
	}
	return len(text)
}

func (s *byteRun) mayUse(piece string) bool {
	return piece == "" || s.set[piece[0]] || s.set[piece[len(piece)-1]] || s.first([]byte(piece)) < len(piece)
}
