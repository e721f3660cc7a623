package redact

import (
	"bytes"
	"encoding/hex"
	"iter"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escaping is a way to write a character as a sequence that starts with lead.
type escaping struct {
	lead byte
	// undo appends what the escape at the start of text stands for, and returns its size
	// in text: notEscape if it is none, or cutOff if the text ends too early to tell.
	undo func(out, text []byte) ([]byte, int)
}

const (
	notEscape = 0
	cutOff    = -1
)

var escapings = [...]escaping{{'\\', undoBackslash}, {'%', undoPercent}}

func undoPercent(out, text []byte) ([]byte, int) { return undoHex(out, text, 1, 1) }

// undoBackslash reads JSON's escapes, and the like ones of shells and programming languages.
func undoBackslash(out, text []byte) ([]byte, int) {
	if len(text) < 2 {
		return out, cutOff
	}
	switch c := text[1]; {
	case c == 'u':
		return undoUnicode(out, text)
	case c == 'x':
		return undoHex(out, text, 2, 1)
	case ' ' <= c && c <= '~' && classes[c]&alphanumeric == 0:
		return append(out, c), 2
	}
	if i := strings.IndexByte("bfnrt", text[1]); i >= 0 {
		return append(out, "\b\f\n\r\t"[i]), 2
	}
	return out, notEscape
}

func undoUnicode(out, text []byte) ([]byte, int) {
	first, size := codeUnit(text)
	if size <= 0 {
		return out, size
	}
	if !utf16.IsSurrogate(first) {
		return utf8.AppendRune(out, first), size
	}
	second, rest := codeUnit(text[size:])
	if rest <= 0 {
		return out, rest
	}
	return utf8.AppendRune(out, utf16.DecodeRune(first, second)), size + rest
}

func codeUnit(text []byte) (rune, int) {
	if !hasPrefix(text, `\u`) && !cutShort(text, `\u`) {
		return 0, notEscape
	}
	var unit [2]byte
	_, size := undoHex(unit[:0], text, 2, len(unit))
	return rune(unit[0])<<8 | rune(unit[1]), size
}

// undoHex reads count bytes that are written in hex from text[start] on.
func undoHex(out, text []byte, start, count int) ([]byte, int) {
	end := start + 2*count
	for i := start; i < end; i++ {
		if i >= len(text) {
			return out, cutOff
		}
		if classes[text[i]]&hexDigit == 0 {
			return out, notEscape
		}
	}
	out, _ = hex.AppendDecode(out, text[start:end]) // checked above
	return out, end
}

// view is a part of a source text with one layer of escapes undone.
type view struct {
	text    []byte
	start   int // in the source
	escapes []undone
	more    bool // it reaches the end of a source that has more to come
}

// undone says that the view's text[start:end] was the source's [from:to].
type undone struct{ start, end, from, to int }

// views yields a view of each cluster of escapes in source, with margin bytes on either
// side. A view is valid until the next.
func (e escaping) views(source []byte, margin int, more bool) iter.Seq[*view] {
	return func(yield func(*view) bool) {
		var v view
		for from, size := e.next(source, 0, more); size != notEscape; {
			v = view{text: v.text[:0], escapes: v.escapes[:0], start: max(0, from-margin)}
			copied := v.start
			for size > 0 && from-copied <= 2*margin {
				v.text = append(v.text, source[copied:from]...)
				start := len(v.text)
				v.text, _ = e.undo(v.text, source[from:])
				copied = from + size
				v.escapes = append(v.escapes, undone{start, len(v.text), from, copied})
				from, size = e.next(source, copied, more)
			}
			// From here on, from is the next escape, one that is cut off, or the end.
			end := min(from, copied+margin)
			v.text = append(v.text, source[copied:end]...)
			v.more = more && end == from && size <= 0
			if !yield(&v) || v.more {
				return
			}
		}
	}
}

// next returns the place and size of the first escape at or after from, or the end and notEscape.
func (e escaping) next(source []byte, from int, more bool) (at, size int) {
	for at = from; ; at++ {
		skip := bytes.IndexByte(source[at:], e.lead)
		if skip < 0 {
			return len(source), notEscape
		}
		at += skip
		if _, size = e.undo(nil, source[at:]); size > 0 || size == cutOff && more {
			return at, size
		}
	}
}

// inSource turns findings in the view into findings in its source.
func (v *view) inSource(found findings) findings {
	for i, span := range found.spans {
		found.spans[i].Start, _ = v.origin(span.Start)
		_, found.spans[i].End = v.origin(span.End - 1)
	}
	found.open, _ = v.origin(found.open)
	return found
}

// origin returns the part of the source that the view's byte at came from.
func (v *view) origin(at int) (from, to int) {
	i := sort.Search(len(v.escapes), func(i int) bool { return v.escapes[i].start > at })
	if i == 0 {
		return v.start + at, v.start + at + 1
	}
	last := v.escapes[i-1]
	if at < last.end {
		return last.from, last.to
	}
	from = last.to + at - last.end
	return from, from + 1
}
