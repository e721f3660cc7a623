package redact

import (
	"bytes"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/net/html"
)

// escaping is a way to write a character as a sequence that starts with lead.
type escaping struct {
	lead byte
	read func(text []byte) escape // the escape that text starts with
}

var escapings = [...]escaping{{'\\', readBackslash}, {'%', readPercent}, {'&', readEntity}}

// escape is a sequence in a text, and what it stands for.
type escape struct {
	at, size int
	value    rune
	wide     bool // value is a character, not a byte
}

// The sizes of what is no escape.
const (
	notEscape = 0
	cutOff    = -1 // the text ends too early to tell
)

func readPercent(text []byte) escape { return readHex(text, 1, 2) }

// readEntity reads a character reference of XML or HTML.
func readEntity(text []byte) escape {
	const longest = len("&#x0010FFFF;")
	size := 1
	if hasPrefix(text, "&#") {
		size++
	}
	size += run(text[size:min(len(text), longest)], alphanumeric)
	if size == len(text) {
		return escape{size: cutOff}
	}
	if text[size] != ';' {
		return escape{}
	}
	plain := html.UnescapeString(string(text[:size+1]))
	if value, width := utf8.DecodeRuneInString(plain); width == len(plain) {
		return escape{size: size + 1, value: value, wide: true}
	}
	return escape{}
}

var controls = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// readBackslash reads JSON's escapes, and the like ones of shells and programming languages.
func readBackslash(text []byte) escape {
	if len(text) < 2 {
		return escape{size: cutOff}
	}
	switch c := text[1]; {
	case controls[c] != 0:
		return escape{size: 2, value: rune(controls[c])}
	case c == 'u':
		return readUnicode(text)
	case c == 'x':
		return readHex(text, 2, 2)
	case ' ' <= c && c <= '~' && classes[c]&alphanumeric == 0:
		return escape{size: 2, value: rune(c)}
	}
	return escape{}
}

func readUnicode(text []byte) escape {
	first := readHex(text, 2, 4)
	first.wide = true
	if first.size <= 0 || !utf16.IsSurrogate(first.value) {
		return first
	}
	rest := text[first.size:]
	if !hasPrefix(rest, `\u`) && !cutShort(rest, `\u`) {
		return escape{}
	}
	second := readHex(rest, 2, 4)
	if second.size <= 0 {
		return second
	}
	return escape{size: first.size + second.size, value: utf16.DecodeRune(first.value, second.value), wide: true}
}

// readHex reads an escape that ends with count hex digits, from text[start] on.
func readHex(text []byte, start, count int) escape {
	read := escape{size: start + count}
	for i := start; i < read.size; i++ {
		if i >= len(text) {
			return escape{size: cutOff}
		}
		if classes[text[i]]&hexDigit == 0 {
			return escape{}
		}
		read.value = read.value<<4 | rune(strings.IndexByte("0123456789abcdef", text[i]|0x20))
	}
	return read
}

// next returns the first escape at or after from, or else notEscape at the end.
func (e escaping) next(source []byte, from int, more bool) escape {
	for at := from; ; at++ {
		skip := bytes.IndexByte(source[at:], e.lead)
		if skip < 0 {
			return escape{at: len(source)}
		}
		at += skip
		if read := e.read(source[at:]); read.size > 0 || read.size == cutOff && more {
			read.at = at
			return read
		}
	}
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

// fill makes v the view of the cluster of escapes that starts with next, with margin bytes
// on either side. It returns the first escape of the following cluster.
func (v *view) fill(e escaping, source []byte, next escape, margin int, more bool) escape {
	*v = view{text: v.text[:0], escapes: v.escapes[:0], start: max(0, next.at-margin)}
	copied := v.start
	for next.size > 0 && next.at-copied <= 2*margin {
		v.text = append(v.text, source[copied:next.at]...)
		start := len(v.text)
		if next.wide {
			v.text = utf8.AppendRune(v.text, next.value)
		} else {
			v.text = append(v.text, byte(next.value))
		}
		copied = next.at + next.size
		v.escapes = append(v.escapes, undone{start, len(v.text), next.at, copied})
		next = e.next(source, copied, more)
	}
	end := min(next.at, copied+margin)
	v.text = append(v.text, source[copied:end]...)
	if end == next.at && next.size <= 0 {
		v.more = more
		return escape{}
	}
	return next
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
