// Package changes describes changes to the person's files.
package changes

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/corral/corral/internal/confine/redact"
)

const (
	// MaxComparedBytes is the size of the largest file whose lines are compared.
	MaxComparedBytes = 32 << 20
	maxDiffBytes     = 256 << 10 // of a diff that is shown
	sniffBytes       = 8 << 10   // a file is binary if a NUL is among its first bytes
)

// Unified compares two versions of a file, both masked.
func Unified(name string, before, after []byte, mask *redact.Redactor) string {
	text := udiff.Unified(name, name, readable(before, mask), readable(after, mask))
	if len(text) > maxDiffBytes {
		return fmt.Sprintf("%s\n[%d more bytes of this diff are not shown.]\n",
			strings.ToValidUTF8(text[:maxDiffBytes], ""), len(text)-maxDiffBytes)
	}
	return text
}

func readable(data []byte, mask *redact.Redactor) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot read
	if bytes.IndexByte(text[:min(len(text), sniffBytes)], 0) >= 0 {
		return fmt.Sprintf("[binary, %d bytes]\n", len(data))
	}
	return strings.ReplaceAll(strings.ToValidUTF8(string(mask.Bytes(text)), "\uFFFD"), "\r\n", "\n")
}
