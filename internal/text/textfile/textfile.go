// Package textfile reads the small text files that people write by hand.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a regular file of at most limit bytes, as Decode gives it. It refuses one that is not
// UTF-8, or UTF-16 with a byte order mark: a secret or a path read in the wrong encoding is another one.
func Read(path string, limit int64) (string, error) {
	// Without O_NONBLOCK, opening a pipe would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	text, err := Decode(file, limit)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("%s:%d: the text is not UTF-8; save the file as UTF-8", path, number)
		}
	}
	return text, nil
}

// Decode reads at most limit bytes as text, honouring a byte order mark and making CRLF a line feed.
func Decode(source io.Reader, limit int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(source, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		if limit >= 1<<20 {
			return "", fmt.Errorf("larger than the limit of %d MiB", limit>>20)
		}
		return "", fmt.Errorf("larger than the limit of %d KiB", limit>>10)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}
