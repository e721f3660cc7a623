package linematch

import (
	"bytes"
	"regexp/syntax"
)

// clue is something within one line that every match holds, and that is quicker to find.
type clue interface {
	// first returns its first place in text, or len(text).
	first(text []byte) int
	// mayUse reports whether piece could be all or part of it.
	mayUse(piece string) bool
}

// bestClue prefers literals, which are found fastest, unless they are single bytes.
func bestClue(literals []literal, run byteRun) clue {
	switch size := shortest(literals); {
	case size < 2 && run.least > size:
		return &run
	case size > 0:
		return anyOf(literals)
	}
	return nil
}

// Skip returns the start of the first line of text that may hold part of a match, or len(text).
func (p *Pattern) Skip(text []byte) int {
	if p.clue == nil {
		return 0
	}
	first := p.clue.first(text)
	if first == len(text) {
		return first
	}
	return bytes.LastIndexByte(text[:first], '\n') + 1
}

// MayUse reports whether putting piece into a text that Skip passes over could make it stop there.
func (p *Pattern) MayUse(piece string) bool { return p.clue == nil || p.clue.mayUse(piece) }

// KeepsClearOf reports whether putting piece in the place of part of a line can make no new match:
// none can hold its first or last character, lie within it, or depend on the characters beside a match.
func (m *Matcher) KeepsClearOf(piece string) bool {
	ends := []rune(piece)
	for _, inst := range m.program.Inst {
		switch inst.Op {
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0 {
				return false
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(ends[0]) || inst.MatchRune(ends[len(ends)-1]) {
				return false
			}
		}
	}
	return !m.Match([]byte(piece), nil)
}
