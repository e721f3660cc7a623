package redact

import (
	"slices"
	"sync"
)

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

// search has the buffers of one call of find.
type search struct {
	*values
	dense []byte
	views [maxEscapings]view
}

var searches = sync.Pool{New: func() any { return new(search) }}

// find returns the places of the values in text, in no order.
func (v *values) find(text []byte, more bool) findings {
	found := findings{open: len(text)}
	if v.longest == 0 || len(text) < MinLength && !more {
		return found
	}
	s := searches.Get().(*search)
	defer searches.Put(s)
	s.values = v
	for from, size := 0, blockSize; ; {
		if from+size >= len(text) {
			found.add(s.findEscaped(text[from:], more, 0), from, more)
			return found
		}
		block := s.findEscaped(text[from:from+size], true, 0)
		found.add(block, from, false)
		if block.open > size/2 {
			from += block.open - lookBehind
		} else {
			size *= 2
		}
	}
}

// findEscaped searches text as it is, and then what lies around its escapes once they are undone.
func (s *search) findEscaped(text []byte, more bool, layer int) findings {
	found := s.findPlain(text, more)
	if layer == maxEscapings {
		return found
	}
	view := &s.views[layer]
	for _, escaping := range escapings {
		// The margin leaves room for white space, and for escapes of the other kind.
		for next := escaping.next(text, 0, more); next.size != notEscape; {
			next = view.fill(escaping, text, next, 3*s.longest, more)
			found.add(view.inSource(s.findEscaped(view.text, view.more, layer+1)), 0, view.more)
		}
	}
	return found
}

func (s *search) findPlain(text []byte, more bool) findings {
	s.dense = squeeze(s.dense, text)
	dense := s.dense
	spans, partial := s.loose.find(dense)
	words, partialWord := s.unbroken.find(text)
	found := findings{spans: append(unsqueeze(spans, text), words...), open: len(text)}
	if more {
		if start := len(dense) - partial; start > 0 && s.before.has(dense[start-1]) {
			partial++
		}
		for partial > 0 {
			found.open--
			partial -= 1 - int(blank[text[found.open]])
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

// blank is 1 for the bytes that a search passes over. With NUL among them, ASCII is found in UTF-16 too.
var blank = [256]uint8{0: 1, '\t': 1, '\n': 1, '\r': 1, ' ': 1}

// squeeze returns a copy of text without its blanks, in buffer if it fits.
func squeeze(buffer, text []byte) []byte {
	dense := slices.Grow(buffer[:0], len(text))[:len(text)]
	size := 0
	for _, c := range text {
		dense[size] = c
		size += 1 - int(blank[c])
	}
	return dense[:size]
}

// unsqueeze turns sorted spans of the squeezed text into spans of text.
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
