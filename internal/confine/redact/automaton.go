package redact

// automaton finds many patterns at once by Aho and Corasick's method. Ready-made ones take
// some 500 bytes a state, too much for every session to have its own, and do not tell how
// much of a pattern a text ends with, which a stream must know.
type automaton struct {
	states []state    // a trie; the first is its root
	first  [256]int32 // the root's children
}

type state struct {
	child, sibling int32
	fail           int32 // the longest proper suffix that is a state too
	depth          int32
	match          int32 // 1 + the index of the longest pattern that ends here, or 0
	label          byte
}

// newAutomaton takes patterns that are not empty. Of equal patterns, the first is reported.
func newAutomaton(patterns [][]byte) *automaton {
	size := 1
	for _, pattern := range patterns {
		size += len(pattern)
	}
	a := &automaton{states: make([]state, 1, size)}
	for i, pattern := range patterns {
		if end := a.insert(pattern); a.states[end].match == 0 {
			a.states[end].match = int32(i + 1)
		}
	}
	a.link()
	return a
}

func (a *automaton) insert(pattern []byte) (at int32) {
	for _, c := range pattern {
		next := a.child(at, c)
		if next == 0 {
			next = int32(len(a.states))
			a.states = append(a.states, state{sibling: a.states[at].child, depth: a.states[at].depth + 1, label: c})
			a.states[at].child = next
			if at == 0 {
				a.first[c] = next
			}
		}
		at = next
	}
	return at
}

// link sets the failure links, breadth first.
func (a *automaton) link() {
	for queue := make([]int32, 1, len(a.states)); len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for at := a.states[parent].child; at != 0; at = a.states[at].sibling {
			s := &a.states[at]
			if parent != 0 {
				s.fail = a.step(a.states[parent].fail, s.label)
			}
			if s.match == 0 {
				s.match = a.states[s.fail].match
			}
			queue = append(queue, at)
		}
	}
}

func (a *automaton) child(at int32, c byte) int32 {
	if at == 0 {
		return a.first[c]
	}
	at = a.states[at].child
	for at != 0 && a.states[at].label != c {
		at = a.states[at].sibling
	}
	return at
}

func (a *automaton) step(at int32, c byte) int32 {
	for {
		if next := a.child(at, c); next != 0 || at == 0 {
			return next
		}
		at = a.states[at].fail
	}
}

// scan reports the longest pattern that ends at each place in text. It returns the length
// of the longest start of a pattern that text ends with.
func (a *automaton) scan(text []byte, report func(pattern, end int)) (partial int) {
	var at int32
	for i, c := range text {
		at = a.step(at, c)
		if match := a.states[at].match; match != 0 {
			report(int(match-1), i+1)
		}
	}
	return int(a.states[at].depth)
}
