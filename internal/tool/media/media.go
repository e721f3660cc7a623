// Package media turns an image or a PDF into a tool's result, if the model's API takes it.
// One that it refuses would fail its request and every later one of the conversation.
package media

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/content/picture"
	"github.com/corral/corral/internal/tool"
)

const (
	// MaxBytes is the size of the largest PDF which, with the conversation, fits a request of 32 MB.
	MaxBytes = 20_000_000

	maxPDFPages   = 100
	maxInflated   = 64 << 20 // of a PDF's packed objects, while counting its pages
	minStreamCost = 8 << 10  // what even an empty stream takes of that
	pdfType       = "application/pdf"
)

// Is reports whether content that starts with these bytes is a PNG, JPEG, GIF, WebP or PDF.
func Is(head []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp", pdfType}, http.DetectContentType(head))
}

// Result goes by the content, since a name or a header is often wrong about the format.
func Result(data []byte, mask *redact.Redactor) (tool.Result, error) {
	mediaType, summary, err := check(data)
	if err != nil {
		return tool.Result{}, err
	}
	if len(mask.Spans(data)) > 0 {
		return tool.Result{}, errors.New("it holds a secret, which cannot be masked in an image or a PDF")
	}
	return tool.Result{Text: "[" + summary + ".]", Media: []tool.Media{{Type: mediaType, Data: data}}}, nil
}

func check(data []byte) (mediaType, summary string, err error) {
	if http.DetectContentType(data) == pdfType {
		return pdfType, "A PDF", checkPDF(data)
	}
	mediaType, size, err := picture.Check(data)
	return mediaType, fmt.Sprintf("An image of %d by %d pixels", size.X, size.Y), err
}

var (
	pdfEncrypted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/Encrypt\s*(<<|\d+\s+\d+\s+R)`) })
	pdfPage      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/Type\s*/Page\b`) })
)

func checkPDF(data []byte) error {
	if len(data) > MaxBytes {
		return fmt.Errorf("the PDF is larger than %d MB, the most that the model takes", MaxBytes/1_000_000)
	}
	if pdfEncrypted().Match(data) {
		return errors.New("the PDF is encrypted, and the model takes only one that is not")
	}
	pages := countPages(data)
	switch {
	case pages == 0 || !bytes.Contains(data, []byte("%%EOF")):
		return errors.New("the PDF is damaged or cut short")
	case pages > maxPDFPages:
		return fmt.Errorf("the PDF has more than %d pages, the most that the model takes; it has to be split first", maxPDFPages)
	}
	return nil
}

// countPages counts page objects, those in compressed object streams too, until there are too many.
func countPages(data []byte) int {
	count := func(objects []byte) int { return len(pdfPage().FindAllIndex(objects, maxPDFPages+1)) }
	pages, budget := count(data), int64(maxInflated)
	for found := true; found && budget > 0 && pages <= maxPDFPages; {
		_, data, _ = bytes.Cut(data, []byte("/ObjStm"))
		_, data, found = bytes.Cut(data, []byte("stream"))
		packed := bytes.NewReader(bytes.TrimLeft(data, "\r\n"))
		if stream, err := zlib.NewReader(packed); err == nil {
			objects, _ := io.ReadAll(io.LimitReader(stream, budget)) // what a damaged stream gave still counts
			pages += count(objects)
			budget -= int64(max(len(objects), minStreamCost))
			data = data[len(data)-packed.Len():]
		}
	}
	return pages
}
