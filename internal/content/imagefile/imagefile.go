// Package imagefile tells whether the model's API takes an image. One that it
// refuses would fail its request and every later one of the conversation.
package imagefile

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // the formats that the API takes
	_ "image/jpeg"
	_ "image/png"

	_ "golang.org/x/image/webp" // and one from outside the standard library
)

// The limits of one image.
const (
	MaxBytes = 7_500_000 // 10 MB in base64
	maxSide  = 8000
)

// Check returns an image's media type and size, going by its bytes, or why the API would refuse it.
func Check(data []byte) (mediaType string, size image.Point, err error) {
	if len(data) > MaxBytes {
		return "", size, fmt.Errorf("the image is larger than %g MB, the most that the model takes", MaxBytes/1e6)
	}
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	size = image.Pt(config.Width, config.Height)
	// A file that was cut short lacks its closing bytes.
	closing, taken := map[string]string{"png": "IEND", "jpeg": "\xff\xd9", "gif": "\x00;", "webp": ""}[format]
	switch {
	case !taken:
		return "", size, errors.New("the image is not a PNG, JPEG, GIF or WebP")
	case err != nil || min(size.X, size.Y) < 1 || !bytes.Contains(data, []byte(closing)):
		return "", size, errors.New("the image is damaged or cut short")
	case max(size.X, size.Y) > maxSide:
		return "", size, fmt.Errorf("the image is %d by %d pixels, and the model takes at most %d a side", size.X, size.Y, maxSide)
	}
	return "image/" + format, size, nil
}
