package redact

// maxEscapings is how many layers of escaping are looked through.
const maxEscapings = 3

// values finds known secrets.
type values struct {
	spellings []spelling
	automaton *automaton
	longest   int    // of the spellings
	before    digits // of all spellings
}

func newValues(secrets []Secret) *values {
	v := &values{}
	var patterns [][]byte
	for _, secret := range secrets {
		for _, spelling := range spell(secret) {
			v.spellings = append(v.spellings, spelling)
			patterns = append(patterns, spelling.text)
			v.longest = max(v.longest, len(spelling.text))
			v.before |= spelling.before
		}
	}
	v.automaton = newAutomaton(patterns)
	return v
}

// find returns the places of the values in text, in no order.
func (v *values) find(text []byte, more bool) findings {
	if len(v.spellings) == 0 {
		return findings{open: len(text)}
	}
	return v.findEscaped(text, more, maxEscapings)
}

// findEscaped searches text as it is, and then what lies around its escapes once they are undone.
func (v *values) findEscaped(text []byte, more bool, layers int) findings {
	found := v.findPlain(text, more)
	if layers == 0 {
		return found
	}
	for _, escaping := range escapings {
		// The margin leaves room for white space, and for escapes of the other kind.
		for view := range escaping.views(text, 3*v.longest, more) {
			inner := v.findEscaped(view.text, view.more, layers-1)
			found.add(view.inSource(inner), 0, view.more)
		}
	}
	return found
}

func (v *values) findPlain(text []byte, more bool) findings {
	dense := squeeze(text)
	var spans []Span
	partial := v.automaton.scan(dense, func(pattern, end int) {
		span := v.spellings[pattern].spanIn(dense, end)
		if last := len(spans) - 1; last >= 0 && spans[last].Start < span.Start && span.Start < spans[last].End {
			spans[last].End = max(spans[last].End, span.End)
		} else {
			spans = append(spans, span)
		}
	})
	found := findings{spans: unsqueeze(merge(spans), text), open: len(text)}
	if more {
		if start := len(dense) - partial; start > 0 && v.before.has(dense[start-1]) {
			partial++
		}
		for partial > 0 {
			found.open--
			partial -= 1 - int(blank[text[found.open]])
		}
	}
	return found
}

// spanIn returns the span of a match that ends at end, with the digits that share its bits.
func (s *spelling) spanIn(text []byte, end int) Span {
	start := end - len(s.text)
	if s.before != 0 && start > 0 && s.before.has(text[start-1]) {
		start--
	}
	if s.after != 0 && end < len(text) && s.after.has(text[end]) {
		end++
	}
	return Span{start, end, s.name}
}

// blank is 1 for the bytes that a search passes over. With NUL among them, ASCII is found in UTF-16 too.
var blank = [256]uint8{0: 1, '\t': 1, '\n': 1, '\r': 1, ' ': 1}

// squeeze returns a copy of text without its blanks.
func squeeze(text []byte) []byte {
	dense := make([]byte, len(text))
	size := 0
	for _, c := range text {
		dense[size] = c
		size += 1 - int(blank[c])
	}
	return dense[:size]
}

// unsqueeze turns sorted spans of squeeze(text) into spans of text.
func unsqueeze(spans []Span, text []byte) []Span {
	at, seen := 0, 0
	after := func(count int) int {
		for ; seen < count; at++ {
			seen += 1 - int(blank[text[at]])
		}
		return at
	}
	for i, span := range spans {
		spans[i].Start = after(span.Start+1) - 1
		spans[i].End = after(span.End)
	}
	return spans
}
