package wire

import (
	"io"
	"slices"
)

const (
	// CacheMark is the member that makes a block a breakpoint of the prompt cache.
	CacheMark = `,"cache_control":{"type":"ephemeral"}`
	// cacheMarks is how many turns are marked. The one before the last is, because the
	// server looks back only 20 blocks for what the last request stored.
	cacheMarks = 2
	closing    = "]}"
)

// body is a request. It shares its bytes with earlier ones, so making it costs the same at any length.
type body struct {
	Head
	prefix []byte
	turns  []turn
	marked []int // the turns with a cache mark
	size   int64
}

func newBody(head Head, prefix []byte, h *history) *body {
	b := &body{Head: head, prefix: prefix, turns: h.turns}
	for i := len(b.turns) - 1; i >= max(0, len(b.turns)-2*cacheMarks); i-- { // the two sides alternate
		if b.turns[i].Breakpoint > 0 {
			b.marked = append(b.marked, i)
		}
	}
	commas := max(0, len(b.turns)-1)
	b.size = h.totals().bytes + int64(len(head.JSON)+len(prefix)+commas+len(b.marked)*len(CacheMark)+len(closing))
	return b
}

func (b *body) open() (io.ReadCloser, error) {
	return &bodyReader{body: b, pieces: [4][]byte{b.JSON, b.prefix}}, nil
}

// bodyReader reads a body a turn at a time.
type bodyReader struct {
	*body
	pieces [4][]byte // what is left of the current step
	next   int       // the turn to read after it
}

var comma, cacheMark, closingBytes = []byte(","), []byte(CacheMark), []byte(closing)

func (r *bodyReader) Read(p []byte) (int, error) {
	filled := 0
	for {
		for i, piece := range r.pieces {
			n := copy(p[filled:], piece)
			r.pieces[i], filled = piece[n:], filled+n
		}
		if filled == len(p) {
			return filled, nil
		}
		if !r.step() {
			return filled, io.EOF
		}
	}
}

func (r *bodyReader) step() bool {
	if r.next > len(r.turns) {
		return false
	}
	switch {
	case r.next == len(r.turns):
		r.pieces[1] = closingBytes
	case slices.Contains(r.marked, r.next):
		t := r.turns[r.next]
		r.pieces[1], r.pieces[2], r.pieces[3] = t.JSON[:t.Breakpoint], cacheMark, t.JSON[t.Breakpoint:]
	default:
		r.pieces[1] = r.turns[r.next].JSON
	}
	if r.next > 0 && r.next < len(r.turns) {
		r.pieces[0] = comma
	}
	r.next++
	return true
}

func (*bodyReader) Close() error { return nil }
