package files

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/picture"
	"github.com/corral/corral/internal/tool"
)

// What the Messages API takes. Anything more would fail this request and every later one.
const (
	maxPDFBytes = 20_000_000 // with the conversation, within a request of 32 MB
	maxPDFPages = 100
	maxInflated = 64 << 20 // of a PDF's packed objects, while counting its pages
)

const pdfType = "application/pdf"

func hasMediaName(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"}, strings.ToLower(filepath.Ext(name)))
}

// readMedia goes by the content, since a name is often wrong about the format.
func readMedia(call *tool.Call, source io.Reader, head []byte, pages string) (tool.Result, error) {
	kind := http.DetectContentType(head)
	limit, check := picture.MaxBytes, checkImage
	if kind == pdfType {
		limit, check = maxPDFBytes, checkPDF
	} else if !strings.HasPrefix(kind, "image/") {
		return tool.Result{}, fmt.Errorf("its content (%s) is not an image or a PDF, "+
			"and a file with this name or with NUL bytes is not read as text", kind)
	}
	data, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	if err != nil {
		return tool.Result{}, err
	}
	summary, err := check(data)
	if err != nil {
		return tool.Result{}, err
	}
	if len(call.Mask.Spans(data)) > 0 {
		return tool.Result{}, errors.New("it holds a secret, which cannot be masked in an image or a PDF")
	}
	if pages != "" && kind == pdfType {
		summary += ". All of it is here, not only the pages that you asked for"
	}
	return tool.Result{Text: "[" + summary + ".]", Media: []tool.Media{{Type: kind, Data: data}}}, nil
}

func checkImage(data []byte) (summary string, err error) {
	_, size, err := picture.Check(data)
	return fmt.Sprintf("An image of %d by %d pixels", size.X, size.Y), err
}

var (
	pdfEncrypted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/Encrypt\s*(<<|\d+\s+\d+\s+R)`) })
	pdfPage      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/Type\s*/Page\b`) })
)

func checkPDF(data []byte) (summary string, err error) {
	if len(data) > maxPDFBytes {
		return "", fmt.Errorf("the PDF is larger than %g MB, the most that the model takes", maxPDFBytes/1e6)
	}
	if pdfEncrypted().Match(data) {
		return "", errors.New("the PDF is encrypted, and the model takes only one that is not")
	}
	pages := countPages(data)
	switch {
	case pages == 0 || !bytes.Contains(data, []byte("%%EOF")):
		return "", errors.New("the PDF is damaged or cut short")
	case pages > maxPDFPages:
		return "", fmt.Errorf("the PDF has more than %d pages, the most that the model takes; it has to be split first", maxPDFPages)
	}
	return "A PDF", nil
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
			budget -= int64(max(len(objects), sniffBytes))
			data = data[len(data)-packed.Len():]
		}
	}
	return pages
}
