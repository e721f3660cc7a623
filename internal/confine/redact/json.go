package redact

import (
	"bytes"
	"encoding/json"
)

// JSON masks the strings, keys and numbers of a document, which stays valid. It returns the
// document itself if there is nothing to mask. What is not JSON is masked as text.
func (r *Redactor) JSON(document json.RawMessage) json.RawMessage {
	if !json.Valid(document) {
		return r.Bytes(document)
	}
	var out []byte
	copied := 0
	for at := 0; at < len(document); {
		size, text := scalar(document[at:])
		if spans := r.Spans(text); len(spans) > 0 {
			out = append(out, document[copied:at]...)
			out = append(out, quote(string(replace(text, spans)))...)
			copied = at + size
		}
		at += size
	}
	if out != nil {
		document = append(out, document[copied:]...)
	}
	// A value that is JSON itself can lie across several scalars, and then nothing less will do.
	if name, held := r.Holds(string(document)); held {
		return append(append([]byte(`{"redacted":`), quote(Mask(name))...), '}')
	}
	return document
}

// scalar returns the size and text of the string or number that valid JSON goes on with, or else 1 and nil.
func scalar(rest []byte) (size int, text []byte) {
	if rest[0] != '"' {
		size = len(rest) - len(bytes.TrimLeft(rest, "0123456789+-.eE"))
		return max(size, 1), rest[:size]
	}
	escaped := false
	for size = 1; rest[size] != '"'; size++ {
		if rest[size] == '\\' {
			escaped = true
			size++
		}
	}
	if !escaped {
		return size + 1, rest[1:size]
	}
	var decoded string
	_ = json.Unmarshal(rest[:size+1], &decoded) // the document is valid
	return size + 1, []byte(decoded)
}
