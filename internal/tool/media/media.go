// Package media turns images and documents into a tool's result.
package media

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/content/imagefile"
	"github.com/corral/corral/internal/tool"
)

// IsImage reports whether content that starts with these bytes is a PNG, JPEG, GIF or WebP.
func IsImage(head []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(head))
}

// Image passes an image on, if the model's API takes it. One that it refuses would fail its request and
// every later one. It goes by the content, since a name or a header is often wrong about the format.
func Image(data []byte, mask *redact.Redactor) (tool.Result, error) {
	mediaType, size, err := imagefile.Check(data)
	if err != nil {
		return tool.Result{}, err
	}
	if len(mask.Spans(data)) > 0 {
		return tool.Result{}, errors.New("it holds a secret, which cannot be masked in an image")
	}
	return tool.Result{
		Text:  fmt.Sprintf("[An image of %d by %d pixels.]", size.X, size.Y),
		Media: []tool.Media{{Type: mediaType, Data: data}},
	}, nil
}
