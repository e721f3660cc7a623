package fetch

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/corral/corral/internal/content/markdown"
)

// Type returns the body's media type, such as text/html.
func (r Response) Type() string { return r.mediaType }

// IsHTML reports whether the body is a web page.
func (r Response) IsHTML() bool {
	return r.mediaType == "text/html" || r.mediaType == "application/xhtml+xml"
}

// IsText reports whether the body is text of any kind.
func (r Response) IsText() bool {
	_, suffix, _ := strings.Cut(r.mediaType, "+")
	return strings.HasPrefix(r.mediaType, "text/") || slices.Contains([]string{"json", "xml"}, suffix) ||
		strings.HasPrefix(sniff(r.Body), "text/")
}

// Text returns the body decoded from its charset.
func (r Response) Text() (string, error) {
	if len(r.Body) == 0 {
		return "", nil
	}
	label := r.charset
	if !r.IsHTML() {
		label = cmp.Or(label, "utf-8") // only a page can declare its own
	}
	decoded, err := charset.NewReader(bytes.NewReader(r.Body), mime.FormatMediaType("text/html", map[string]string{"charset": label}))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(decoded)
	return strings.TrimPrefix(string(text), "\ufeff"), err
}

// Markdown converts a web page.
func (r Response) Markdown(ctx context.Context, mask markdown.Mask) (markdown.Document, error) {
	source, err := r.Text()
	if err != nil {
		return markdown.Document{}, err
	}
	return markdown.FromHTML(ctx, source, r.URL, mask)
}

func contentType(header string, body []byte) (mediaType, charsetLabel string) {
	mediaType, parameters, _ := mime.ParseMediaType(header)
	if mediaType == "" || mediaType == "application/octet-stream" {
		mediaType = sniff(body)
	}
	return mediaType, parameters["charset"]
}

func sniff(body []byte) string {
	mediaType, _, _ := strings.Cut(http.DetectContentType(body), ";")
	return mediaType
}
