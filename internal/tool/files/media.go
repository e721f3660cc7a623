package files

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/media"
)

const pdfType = "application/pdf"

func hasMediaName(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"}, strings.ToLower(filepath.Ext(name)))
}

func readMedia(call *tool.Call, source io.Reader, head []byte, pages string) (tool.Result, error) {
	if !media.Is(head) {
		return tool.Result{}, errors.New("its content is not an image (PNG, JPEG, GIF or WebP) or a PDF, " +
			"and a file with such a name or with NUL bytes is not read as text")
	}
	data, err := io.ReadAll(io.LimitReader(source, media.MaxBytes+1))
	if err != nil {
		return tool.Result{}, err
	}
	result, err := media.Result(data, call.Mask)
	if err == nil && pages != "" && result.Media[0].Type == pdfType {
		result.Text += "\n[All of it is here, not only the pages that you asked for.]"
	}
	return result, err
}
