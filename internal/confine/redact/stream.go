package redact

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"
)

const (
	maxHeld   = 1 << 20  // only a flood of white space keeps a match open for this long
	readSize  = 64 << 10 // at most; a Reader starts with less
	eagerSize = 32 << 10 // past this, held text is searched again only once it has grown by an eighth
)

// Stream masks a text that comes in chunks. It is not safe for concurrent use.
type Stream struct {
	redactor  *Redactor
	keepLines bool

	text     []byte // what is held back, after some of what came before it
	done     int    // how much of text has been given out
	inMask   bool   // the last thing given out was a mask
	searched int    // the size of text after the last search
}

// Stream returns a new Stream.
func (r *Redactor) Stream() *Stream { return &Stream{redactor: r} }

// Add takes the next chunk, and returns the text that can no longer be part of a secret.
func (s *Stream) Add(chunk string) (safe string) {
	s.text = append(s.text, chunk...)
	var out bytes.Buffer
	s.release(&out, true)
	return out.String()
}

// Flush ends the text and returns the rest of it. The Stream can then take another.
func (s *Stream) Flush() string {
	var out bytes.Buffer
	s.release(&out, false)
	*s = Stream{redactor: s.redactor}
	return out.String()
}

func (s *Stream) release(out *bytes.Buffer, more bool) {
	if more && s.searched > eagerSize && len(s.text) < s.searched+s.searched/8 {
		return
	}
	found := s.redactor.known.Load().find(s.text, more)
	open := max(found.open, len(s.text)-maxHeld)
	for i := 1; i < utf8.UTFMax && 0 < open && open < len(s.text) && !utf8.RuneStart(s.text[open]); i++ {
		open-- // half a character would be garbled on its way
	}
	for _, span := range found.spans {
		if span.Start >= open {
			break
		}
		s.pass(out, span.Start)
		s.mask(out, span)
	}
	s.pass(out, open)

	// A value just before what is held decides whether a token starts a word.
	drop := max(0, open-s.redactor.known.Load().values.longest-lookBehind)
	s.text = s.text[:copy(s.text, s.text[drop:])]
	s.done -= drop
	s.searched = len(s.text)
}

// pass gives out the text up to end as it is.
func (s *Stream) pass(out *bytes.Buffer, end int) {
	if end > s.done {
		out.Write(s.text[s.done:end])
		s.done, s.inMask = end, false
	}
}

// mask gives out the span's mask, unless the span only makes the last one longer.
func (s *Stream) mask(out *bytes.Buffer, span Span) {
	if span.End <= s.done {
		return
	}
	if span.Start == s.done || !s.inMask {
		out.WriteString(Mask(span.Name))
	}
	if s.keepLines {
		for range bytes.Count(s.text[s.done:span.End], []byte("\n")) {
			out.WriteString("\n" + Mask(span.Name))
		}
	}
	s.done, s.inMask = span.End, true
}

// Reader masks what is read from source, in bounded memory. A secret that spans several lines gets a mask on each
// line. So later lines keep their line numbers, and no text moves to the start of a line.
func (r *Redactor) Reader(source io.Reader) io.Reader {
	return &reader{source: source, stream: Stream{redactor: r, keepLines: true}, size: 1 << 10}
}

type reader struct {
	source io.Reader
	stream Stream
	size   int // of the next read
	out    bytes.Buffer
	err    error
}

func (r *reader) Read(p []byte) (int, error) {
	for r.out.Len() == 0 && len(p) > 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.fill()
	}
	return r.out.Read(p)
}

func (r *reader) fill() {
	held := len(r.stream.text)
	text := slices.Grow(r.stream.text, r.size)[:held+r.size]
	var n int
	n, r.err = r.source.Read(text[held:])
	r.stream.text = text[:held+n]
	if n == r.size {
		r.size = min(4*r.size, readSize)
	}
	// After an error, what is held back stays so: it may be the start of a secret.
	r.stream.release(&r.out, !errors.Is(r.err, io.EOF))
}
