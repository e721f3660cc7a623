package imagefile

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	var widest, tooWide, photo bytes.Buffer
	_ = png.Encode(&widest, image.NewGray(image.Rect(0, 0, 8000, 1)))
	_ = png.Encode(&tooWide, image.NewGray(image.Rect(0, 0, 8001, 1)))
	_ = jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 3, 2)), nil)
	for want, data := range map[string][]byte{
		"image/png (8000,1) <nil>": widest.Bytes(),
		"image/jpeg (3,2) <nil>":   photo.Bytes(),
		"8001 by 1 pixels":         tooWide.Bytes(),
		"cut short":                widest.Bytes()[:40],
		"not a PNG":                []byte("<svg/>"),
		"larger than 7.5 MB":       make([]byte, MaxBytes+1),
	} {
		if got := fmt.Sprintln(Check(data)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
