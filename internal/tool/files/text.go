package files

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	sniffBytes = 8 << 10 // a file is binary if a NUL is among its first bytes
	utf8Mark   = "\xef\xbb\xbf"
)

func isUTF16(head []byte) bool {
	isUTF32 := bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00"))
	return !isUTF32 && bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

func isBinary(head []byte) bool {
	return !isUTF16(head) && bytes.IndexByte(head[:min(len(head), sniffBytes)], 0) >= 0
}

// errWideText is for a file that counts as binary, although it starts as text in two or four bytes a letter would.
var errWideText = errors.New("it is not UTF-8, but seems to be UTF-32, or UTF-16 with no byte order mark; ask for a copy saved as UTF-8")

func isWideText(head []byte) bool {
	const sample = 16
	head = head[:min(len(head), sample)]
	letters := bytes.ReplaceAll(head, []byte{0}, nil)
	isControl := func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) }
	evenlySpaced := len(letters)*2 == len(head) || len(letters)*4 == len(head)
	return evenlySpaced && len(letters) > 1 && !bytes.ContainsFunc(letters, isControl) || bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00"))
}

// decoding honours a byte order mark and drops it. Other text passes as it is.
func decoding(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}

// decoded is decoding for a whole text.
func decoded(data []byte) []byte {
	if isUTF16(data) {
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot read
	}
	return bytes.TrimPrefix(data, []byte(utf8Mark))
}

// endsLinesInCR reports whether a text's lines end in a carriage return alone, as Excel for the Mac may save them.
func endsLinesInCR(text []byte) bool {
	return bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text[:max(0, len(text)-1)], '\r') >= 0
}

// swapped returns a text with one kind of line end in place of another.
func swapped(text []byte, old, fresh string) []byte {
	return bytes.ReplaceAll(text, []byte(old), []byte(fresh))
}

// withLineFeeds gives line feeds to a text whose start, as the file has it, ends its lines in CR.
func withLineFeeds(source io.Reader, head []byte) io.Reader {
	if endsLinesInCR(decoded(head[:min(len(head), sniffBytes)])) {
		return crReader{source}
	}
	return source
}

type crReader struct{ io.Reader }

func (r crReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return copy(p, swapped(p[:n], "\r", "\n")), err
}

// nextLine returns the first line of a text, without its line end.
func nextLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(text, []byte("\n"))
	return bytes.TrimSuffix(line, []byte("\r")), rest
}

// runeStart moves a place in text back to the start of its character.
func runeStart(text []byte, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for lowest := max(0, at-utf8.UTFMax+1); at > lowest && !utf8.RuneStart(text[at]); {
		at--
	}
	return max(at, 0)
}

func valid(text []byte) string { return strings.ToValidUTF8(string(text), string(utf8.RuneError)) }
