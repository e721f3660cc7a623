package files

import (
	"bytes"
	"errors"
	"fmt"
	"sort"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
)

// replace makes an edit in text. It looks only between the secrets, so that neither its
// success nor its errors tell anything of them.
func replace(text []byte, in editInput, mask *redact.Redactor) (edited []byte, count int, err error) {
	if in.OldString == "" {
		return nil, 0, errors.New("old_string is empty, but the file is not; to replace all of it, use Write")
	}
	r := newReplacer(text, in)
	secrets, from := mask.Spans(text), 0
	for i, secret := range secrets {
		r.rewrite(text[from:secret.Start])
		from = secret.End
		secrets[i].Start = len(r.out)
		r.out = append(r.out, text[secret.Start:secret.End]...)
		secrets[i].End = len(r.out)
	}
	r.rewrite(text[from:])
	switch {
	case r.count == 0:
		return nil, 0, notFound(text, in.OldString, mask)
	case !in.ReplaceAll && (r.count > 1 || r.overlapping):
		return nil, 0, fmt.Errorf("old_string occurs %d times; add the lines around the one that you mean, or set replace_all", max(r.count, 2))
	case len(r.out) > maxEditBytes:
		return nil, 0, fmt.Errorf("it would become %w", errTooLarge)
	case len(secrets) > 0 && !covers(mask.Spans(r.out), secrets):
		return nil, 0, errors.New("the edit would join new text to a secret; keep the characters on either side of a [redacted:...] as they are")
	}
	return r.out, r.count, nil
}

// covers reports whether each of the inner spans lies within one of the outer. Both are in order.
func covers(outer, inner []redact.Span) bool {
	for _, span := range inner {
		for len(outer) > 0 && outer[0].End < span.End {
			outer = outer[1:]
		}
		if len(outer) == 0 || outer[0].Start > span.Start {
			return false
		}
	}
	return true
}

// replacer matches as if every line ended in LF, and changes no byte that it need not.
type replacer struct {
	old        []byte
	head, tail int    // how much of old stays as it is, at each end
	lf, crlf   []byte // what goes in between, with either line end

	out         []byte
	count       int
	overlapping bool // two occurrences share some text
	usesCRLF    bool // the file does, going by its first line
}

func newReplacer(text []byte, in editInput) *replacer {
	old, fresh := strings.ReplaceAll(in.OldString, "\r\n", "\n"), in.NewString
	if old != in.OldString || bytes.Contains(text, []byte("\r\n")) {
		fresh = strings.ReplaceAll(fresh, "\r\n", "\n")
	}
	r := &replacer{old: []byte(old), out: make([]byte, 0, len(text)+len(fresh))}
	for r.head < min(len(old), len(fresh)) && old[r.head] == fresh[r.head] {
		r.head++
	}
	for r.head+r.tail < min(len(old), len(fresh)) && old[len(old)-1-r.tail] == fresh[len(fresh)-1-r.tail] {
		r.tail++
	}
	r.lf = []byte(fresh[r.head : len(fresh)-r.tail])
	r.crlf = bytes.ReplaceAll(r.lf, []byte("\n"), []byte("\r\n"))
	_, r.usesCRLF = lineEnd(text, 0, false)
	return r
}

// rewrite appends a piece of the text with its occurrences replaced.
func (r *replacer) rewrite(piece []byte) {
	view, dropped := dropReturns(piece)
	original := func(at int) int { return at + sort.SearchInts(dropped, at) }
	copied, end, crlf := 0, -1, r.usesCRLF
	for at := 0; len(r.out) <= maxEditBytes; at += len(r.old) {
		skip := bytes.Index(view[at:], r.old)
		if skip < 0 {
			break
		}
		at += skip
		if r.count++; r.count == 1 {
			r.overlapping = bytes.Contains(view[at+1:min(len(view), at+2*len(r.old)-1)], r.old)
		}
		start := original(at + r.head)
		if start > end {
			end, crlf = lineEnd(piece, start, crlf)
		}
		fresh := r.lf
		if crlf {
			fresh = r.crlf
		}
		r.out = append(append(r.out, piece[copied:start]...), fresh...)
		copied = original(at + len(r.old) - r.tail)
	}
	r.out = append(r.out, piece[copied:]...)
}

// lineEnd returns where the line at from ends, and whether with CRLF. If it has no end, that is assumed.
func lineEnd(text []byte, from int, assumed bool) (end int, crlf bool) {
	size := bytes.IndexByte(text[from:], '\n')
	if size < 0 {
		return len(text), assumed
	}
	end = from + size
	return end, end > 0 && text[end-1] == '\r'
}

// dropReturns makes each CRLF a LF, and returns the places of those in the result.
func dropReturns(text []byte) (view []byte, dropped []int) {
	for {
		line, rest, found := bytes.Cut(text, []byte("\r\n"))
		if !found && dropped == nil {
			return text, nil
		}
		if view = append(view, line...); !found {
			return view, dropped
		}
		dropped = append(dropped, len(view))
		view, text = append(view, '\n'), rest
	}
}
