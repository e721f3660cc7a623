package files

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/corral/corral/internal/confine/redact"
)

const nameEncoding = "give its encoding, such as windows-1252 or shift_jis"

// codec is the encoding of a file's text. Its zero value passes bytes as they are, which suits UTF-8.
type codec struct {
	name string
	encoding.Encoding
}

// namedCodec returns the encoding that a call names.
func namedCodec(label string) (codec, error) {
	if label == "" {
		return codec{}, nil
	}
	found, err := htmlindex.Get(label)
	if err != nil || found == encoding.Replacement {
		return codec{}, fmt.Errorf("the encoding %.40q is not known; use a name of the Encoding Standard, such as utf-8, windows-1252 or shift_jis", label)
	}
	switch name, _ := htmlindex.Name(found); name {
	case "utf-8":
		return codec{name: name}, nil
	case "utf-16le":
		return markedCodec([]byte("\xff\xfe")), nil
	case "utf-16be":
		return markedCodec([]byte("\xfe\xff")), nil
	default:
		return codec{name, found}, nil
	}
}

// markedCodec returns the UTF-16 that a byte order mark announces.
func markedCodec(head []byte) codec {
	if head[0] == 0xfe {
		return codec{"utf-16be", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)}
	}
	return codec{"utf-16le", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}
}

// codecOf returns the encoding in which to read a file that starts with head. A byte order mark has the last word.
func codecOf(head []byte, label string) (codec, error) {
	named, err := namedCodec(label)
	switch {
	case err != nil || len(head) == 0:
		return named, err
	case isUTF16(head):
		return markedCodec(head), nil
	case bytes.HasPrefix(head, []byte(utf8Mark)):
		return codec{name: "utf-8"}, nil
	case named.isUTF16(): // in the wrong byte order, it would spell a secret in Chinese characters
		return codec{}, errors.New("it has no byte order mark, without which UTF-16 is not read; ask for a copy saved as UTF-8")
	}
	return named, nil
}

func (c codec) isUTF16() bool { return strings.HasPrefix(c.name, "utf-16") }

func (c codec) decode(data []byte) []byte {
	if c.Encoding != nil {
		data, _ = c.NewDecoder().Bytes(data) // it replaces what it cannot read
	}
	return data
}

func (c codec) encode(text []byte) ([]byte, error) {
	if c.Encoding == nil {
		return text, nil
	}
	data, read, err := transform.Bytes(c.NewEncoder(), text)
	if err != nil {
		r, _ := utf8.DecodeRune(text[read:])
		return nil, fmt.Errorf("%s has no %q; write it another way, or use Write with encoding utf-8 to convert the whole file", c.name, r)
	}
	return data, nil
}

// decodeExactly is decode for a file that will be written back.
func (c codec) decodeExactly(data []byte, mask *redact.Redactor) ([]byte, error) {
	if c.Encoding == nil {
		return data, nil
	}
	text := c.decode(data)
	if again, err := c.encode(text); err != nil || !bytes.Equal(again, data) {
		return nil, fmt.Errorf("it is not valid %s, so an edit would damage it", strings.ToUpper(c.name))
	}
	if c.isUTF16() {
		return text, nil
	}
	if utf8.Valid(data) && !bytes.Equal(text, data) && !isASCII(string(data)) {
		return nil, fmt.Errorf("it is UTF-8, and not %s; leave encoding out", c.name)
	}
	if !bytes.Equal(mask.Bytes(c.decode(mask.Bytes(data))), mask.Bytes(text)) {
		return nil, fmt.Errorf("it holds a secret that cannot be masked when it is read as %s", c.name)
	}
	return text, nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// checkNewText refuses text that would leave a file in two encodings, or that has lost characters on its way.
// Old is what the file holds, decoded by c.
func checkNewText(fresh string, old []byte, c codec) error {
	const mark = string(utf8.RuneError)
	switch {
	case strings.Contains(fresh, mark) && !bytes.Contains(old, []byte(mark)):
		return errors.New("the new text holds U+FFFD, which stands for a character that was lost; read its source in the right encoding, " +
			"or, if you mean that very character, write it as an escape")
	case c.name == "" && !isASCII(fresh) && !utf8.Valid(old) && !isBinary(old):
		return errors.New("it is not UTF-8, and the new text is not plain ASCII; " + nameEncoding)
	}
	return nil
}
