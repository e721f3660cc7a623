package linematch

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// maxCacheBytes bounds a Matcher's states and steps. When they fill it, it starts afresh.
const maxCacheBytes = 4 << 20

// Matcher tests lines against a Pattern. It is not safe for concurrent use.
type Matcher struct {
	program *syntax.Prog
	groups  []string // their names
	start   *state
	matched *state
	failed  *state // nil unless every match starts with its line
	states  map[string]*state
	size    int
	seen    []bool // by instruction, during a step
}

// state is the set of instructions that the text so far has led to.
type state struct {
	ascii   [utf8.RuneSelf]*state // where each next character leads, once known
	others  map[rune]*state
	threads []uint32
	before  rune // stands for the kind of the last character: edge, letter or space
	settled bool // it is the matched or the failed state, and no more text changes that
}

// edge stands for the start or the end of a line.
const edge rune = -1

// Matcher returns a new Matcher.
func (p *Pattern) Matcher() *Matcher {
	m := &Matcher{program: p.program, groups: p.Regexp.SubexpNames(), matched: &state{settled: true}, seen: make([]bool, len(p.program.Inst))}
	if p.program.StartCond()&(syntax.EmptyBeginLine|syntax.EmptyBeginText) != 0 {
		m.failed = &state{settled: true}
	}
	m.reset()
	return m
}

func (m *Matcher) reset() {
	m.start, m.states, m.size = &state{before: edge}, map[string]*state{}, 0
}

// Match reports whether a line, without its line end, holds a match. It gives up, with
// false, once done is closed.
func (m *Matcher) Match(line []byte, done <-chan struct{}) bool {
	at := m.start
	for i := 0; i < len(line); {
		r, size := rune(line[i]), 1
		var next *state
		if r < utf8.RuneSelf {
			next = at.ascii[r]
		} else {
			r, size = utf8.DecodeRune(line[i:])
			next = at.others[r]
		}
		if next == nil {
			select {
			case <-done:
				return false
			default:
				next = m.learn(at, r)
			}
		}
		if at, i = next, i+size; at.settled {
			return at == m.matched
		}
	}
	// A line holds no line feed, so that step is free to stand for its end.
	if at.ascii['\n'] == nil {
		at.ascii['\n'] = m.step(at, edge)
	}
	return at.ascii['\n'] == m.matched
}

func (m *Matcher) learn(at *state, r rune) *state {
	const stepBytes = 32
	if m.size > maxCacheBytes {
		m.reset()
	}
	next := m.step(at, r)
	if r < utf8.RuneSelf {
		at.ascii[r] = next
		return next
	}
	if at.others == nil {
		at.others = map[rune]*state{}
	}
	at.others[r] = next
	m.size += stepBytes
	return next
}

// step runs every thread, and a new one, up to and over the character r.
func (m *Matcher) step(at *state, r rune) *state {
	context := syntax.EmptyOpContext(at.before, kind(r))
	var threads []uint32
	clear(m.seen)
	for stack := append([]uint32{uint32(m.program.Start)}, at.threads...); len(stack) > 0; {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; m.seen[pc] {
			continue
		}
		m.seen[pc] = true
		switch inst := &m.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return m.matched
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstCapture:
			if facesRightWay(m.groups[inst.Arg/2], r) {
				stack = append(stack, inst.Out)
			}
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if r != edge && inst.MatchRune(r) {
				threads = append(threads, inst.Out)
			}
		}
	}
	if threads == nil && m.failed != nil {
		return m.failed
	}
	slices.Sort(threads)
	return m.intern(slices.Compact(threads), kind(r))
}

// facesRightWay reports whether a word edge before r is of the kind that a group stands for. Any other group passes.
func facesRightWay(group string, r rune) bool {
	switch group {
	case wordStart:
		return kind(r) == 'a'
	case wordEnd:
		return kind(r) != 'a'
	}
	return true
}

// kind returns an ASCII character that assertions treat as they should treat r.
func kind(r rune) rune {
	switch {
	case r == edge:
		return edge
	case unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Pc):
		return 'a'
	}
	return ' '
}

func (m *Matcher) intern(threads []uint32, before rune) *state {
	const stateBytes = 1200
	key := []byte{byte(before)}
	for _, pc := range threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	known := m.states[string(key)]
	if known == nil {
		known = &state{threads: threads, before: before}
		m.states[string(key)] = known
		m.size += stateBytes + len(key) + 4*cap(threads)
	}
	return known
}
