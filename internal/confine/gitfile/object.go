package gitfile

import (
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"io"
)

// maxLinkBytes bounds what is read of one tree. It is enough for a folder of 100,000 files.
const maxLinkBytes = 16 << 20

// Links is the part of an object in which it names other objects: a tree's entries, or the header of a commit or a tag.
type Links []byte

// ReadLinks returns the Links of a loose object. A blob has none. Of a damaged object it returns what can be read.
func ReadLinks(compressed io.Reader) Links {
	object, err := zlib.NewReader(compressed)
	if err != nil {
		return nil
	}
	kind := make([]byte, len("blob"))
	if _, err := io.ReadFull(object, kind); err != nil || string(kind) == "blob" {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(object, maxLinkBytes))
	if string(kind) != "tree" {
		content, _, _ = bytes.Cut(content, []byte("\n\n")) // a message may mention any object
	}
	return content
}

// Name reports whether the links name an object. A tree has the name in binary, and a commit or a tag in hexadecimal.
func (l Links) Name(object string) bool {
	binary, err := hex.DecodeString(object)
	return err == nil && (bytes.Contains(l, binary) || bytes.Contains(l, []byte(object)))
}
