package redact

import "slices"

const (
	maxEscapings = 3        // how many layers of escaping are looked through
	blockSize    = 96 << 10 // a long text is searched in blocks, to bound memory
	lookBehind   = 64       // how much text before a place tells where its escapes and words begin
)

// values finds known secrets.
type values struct {
	loose    *finder // searches a text less its white space
	unbroken *finder // searches it as it is
	longest  int     // of the spellings
	before   digits  // of all spellings
}

func newValues(secrets []Secret) *values {
	v := &values{}
	var loose, unbroken []spelling
	for _, secret := range secrets {
		for _, spelling := range spell(secret) {
			if spelling.unbroken {
				unbroken = append(unbroken, spelling)
			} else {
				loose = append(loose, spelling)
			}
			v.longest = max(v.longest, len(spelling.text))
			v.before |= spelling.before
		}
	}
	v.loose, v.unbroken = newFinder(loose), newFinder(unbroken)
	return v
}

// finder finds spellings. A nil one has none.
type finder struct {
	spellings []spelling
	automaton *automaton
}

func newFinder(spellings []spelling) *finder {
	if len(spellings) == 0 {
		return nil
	}
	patterns := make([][]byte, len(spellings))
	for i, spelling := range spellings {
		patterns[i] = spelling.text
	}
	return &finder{spellings, newAutomaton(patterns)}
}

// find returns the spellings in text, in order, and how much of one text ends with.
func (f *finder) find(text []byte) (spans []Span, partial int) {
	if f == nil {
		return nil, 0
	}
	partial = f.automaton.scan(text, func(pattern, end int) {
		span := f.spellings[pattern].spanIn(text, end)
		if last := len(spans) - 1; last >= 0 && spans[last].Start < span.Start && span.Start < spans[last].End {
			spans[last].End = max(spans[last].End, span.End)
		} else {
			spans = append(spans, span)
		}
	})
	return merge(spans), partial
}

// find returns the places of the values in text, in no order.
func (v *values) find(text []byte, more bool) findings {
	found := findings{open: len(text)}
	if v.longest == 0 {
		return found
	}
	for from, size := 0, blockSize; ; {
		if from+size >= len(text) {
			found.add(v.findEscaped(text[from:], more, 0), from, more)
			return found
		}
		block := v.findEscaped(text[from:from+size], true, 0)
		found.add(block, from, false)
		if block.open > size/2 {
			from += block.open - lookBehind
		} else {
			size *= 2
		}
	}
}

// findEscaped searches text as it is, and then what lies around its escapes once they are undone.
func (v *values) findEscaped(text []byte, more bool, layer int) findings {
	found := v.findPlain(text, more)
	if layer == maxEscapings {
		return found
	}
	var view view
	for _, escaping := range escapings {
		// The margin leaves room for white space, and for escapes of the other kind.
		for next := escaping.next(text, 0, more); next.size != notEscape; {
			next = view.fill(escaping, text, next, 3*v.longest, more)
			found.add(view.inSource(v.findEscaped(view.text, view.more, layer+1)), 0, view.more)
		}
	}
	return found
}

func (v *values) findPlain(text []byte, more bool) findings {
	dense := squeeze(text)
	spans, partial := v.loose.find(dense)
	words, partialWord := v.unbroken.find(text)
	found := findings{spans: append(unsqueeze(spans, text), words...), open: len(text)}
	if more {
		if start := len(dense) - partial; start > 0 && v.before.has(dense[start-1]) {
			partial++
		}
		for partial > 0 {
			found.open--
			if !isBlank(text[found.open]) {
				partial--
			}
		}
		found.open = min(found.open, len(text)-partialWord)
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

// isBlank reports whether a search passes over a byte. With NUL among these, ASCII is found in UTF-16 too.
func isBlank(c byte) bool { return c == 0 || c == '\t' || c == '\n' || c == '\r' || c == ' ' }

// squeeze returns a copy of text without its blanks.
func squeeze(text []byte) []byte { return slices.DeleteFunc(slices.Clone(text), isBlank) }

// unsqueeze turns sorted spans of the squeezed text into spans of text.
func unsqueeze(spans []Span, text []byte) []Span {
	at, seen := 0, 0
	after := func(count int) int {
		for ; seen < count; at++ {
			if !isBlank(text[at]) {
				seen++
			}
		}
		return at
	}
	for i, span := range spans {
		spans[i].Start = after(span.Start+1) - 1
		spans[i].End = after(span.End)
	}
	return spans
}
