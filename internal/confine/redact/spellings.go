package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/corral/corral/internal/text/plainjson"
)

// maxWord is the length up to which letters and digits alone may be ordinary words run together.
const maxWord = 20

// spelling is one way to write a secret.
type spelling struct {
	name          string
	text          []byte // less its white space
	unbroken      bool   // text is as it was, and white space in it makes it other text
	before, after digits // base64 digits that, next to text, hold some of the secret's bits
}

// spell returns the spellings of a secret, apart from those that escape it.
func spell(secret Secret) []spelling {
	value := strings.TrimSpace(secret.Value)
	unix := strings.ReplaceAll(value, "\r\n", "\n")
	forms := distinct(value, unix, strings.ReplaceAll(unix, "\n", "\r\n"), insideJSON(value))

	var plain []string
	var all []spelling
	if isWord(value) {
		// Without its outer NUL, ASCII is the same in UTF-16 of either byte order.
		for _, text := range []string{value, inUTF16(value, binary.BigEndian)[1:]} {
			all = append(all, spelling{name: secret.Name, text: []byte(text), unbroken: true})
		}
	} else {
		plain = []string{value, strings.ReplaceAll(value, " ", "+"), inUTF16(value, binary.LittleEndian), inUTF16(value, binary.BigEndian)}
	}
	for _, form := range forms {
		lower := hex.EncodeToString([]byte(form))
		plain = append(plain, lower, strings.ToUpper(lower))
		for offset := range 3 {
			all = append(all, inBase64(secret.Name, form, offset)...)
		}
	}
	for i, text := range plain {
		plain[i] = string(squeeze([]byte(text)))
	}
	for _, text := range distinct(plain...) {
		if len(text) >= MinLength {
			all = append(all, spelling{name: secret.Name, text: []byte(text)})
		}
	}
	return all
}

// isWord tells a value such as changeme, which "exchange messages" does not hold.
func isWord(value string) bool {
	return len(value) <= maxWord && run([]byte(value), alphanumeric) == len(value)
}

func distinct(texts ...string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// insideJSON is the value as it stands in a JSON document, which may then be encoded whole.
func insideJSON(value string) string {
	quoted := quote(value)
	return string(quoted[1 : len(quoted)-1])
}

func quote(text string) []byte {
	quoted, _ := plainjson.Marshal(text) // a string always encodes
	return quoted
}

func inUTF16(value string, order binary.AppendByteOrder) string {
	if !utf8.ValidString(value) {
		return value
	}
	var out []byte
	for _, unit := range utf16.Encode([]rune(value)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

// inBase64 spells a value that starts offset bytes into a group of three, in both alphabets.
func inBase64(name, value string, offset int) []spelling {
	encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), value...))
	firstBit, endBit := offset*8, (offset+len(value))*8
	start, end := (firstBit+5)/6, endBit/6
	standard := spelling{name: name, text: []byte(encoded[start:end])}
	if shared := start*6 - firstBit; shared > 0 {
		standard.before = digitsLike(encoded[start-1], 1<<shared-1)
	}
	if shared := endBit - end*6; shared > 0 {
		standard.after = digitsLike(encoded[end], 63&^(63>>shared))
	}
	if !bytes.ContainsAny(standard.text, "+/") {
		return []spelling{standard}
	}
	url := standard
	url.text = []byte(strings.ReplaceAll(strings.ReplaceAll(encoded[start:end], "+", "-"), "/", "_"))
	return []spelling{standard, url}
}

// digits is a set of base64 digits, a bit for each value.
type digits uint64

// digitsLike returns the digits that agree with c in the given bits.
func digitsLike(c byte, bits int) (set digits) {
	want := digitValue(c) & bits
	for value := range 64 {
		if value&bits == want {
			set |= 1 << value
		}
	}
	return set
}

func (d digits) has(c byte) bool {
	value := digitValue(c)
	return value >= 0 && d&(1<<value) != 0
}

// digitValue returns what c stands for in either base64 alphabet, or -1.
func digitValue(c byte) int {
	switch c {
	case '-':
		c = '+'
	case '_':
		c = '/'
	}
	return strings.IndexByte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", c)
}
