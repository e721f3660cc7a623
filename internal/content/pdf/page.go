package pdf

import (
	"bytes"
	"errors"
	"image/jpeg"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"github.com/corral/corral/internal/content/markdown"
)

const (
	imageSide    = 1568 // pixels; models scale a larger image down
	imageQuality = 80
	maxFormDepth = 8 // of groups of objects within each other, in which images are looked for
	samples      = 20
)

// Page is what one page holds.
type Page struct {
	Text   string
	Notes  []string // form fields, comments, and marks for what is not text
	Unread bool     // the text lacks much of what the page shows, as with a scan
}

// Read returns a page, counted from 1.
func (f *File) Read(number int) (Page, error) {
	page, err := f.read(f.page(number))
	if errors.Is(err, pdferrors.ErrPage) && f.ctx.Err() == nil {
		return Page{Notes: []string{"[This page is damaged, and cannot be read.]"}, Unread: true}, nil
	}
	return page, f.explain(err)
}

func (f *File) read(at requests.Page) (page Page, err error) {
	loaded, err := f.pdfium.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: at})
	if err != nil {
		return page, err
	}
	text := textPage{f, loaded.TextPage}
	defer f.pdfium.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: text.handle}) //nolint:errcheck // the next call would fail too
	count, err := f.pdfium.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: text.handle})
	if err != nil {
		return page, err
	}
	if page.Text, err = text.read(count.Count); err != nil {
		return page, err
	}
	if page.Notes, err = text.annotations(at); err != nil {
		return page, err
	}
	art, err := f.artwork(at)
	note := ""
	switch {
	case page.Text == "" && art.objects > 0:
		page.Unread, note = true, "[This page has no text that can be read: it is a scan or a drawing.]"
	case text.isGarbled(count.Count):
		page.Unread, note = true, "[This page's fonts do not say which letters they draw, so its text may be wrong.]"
	case art.covered > 0.5:
		page.Unread, note = true, "[Most of this page is an image.]"
	case art.covered > 0:
		note = markdown.Placeholder("Image", "")
	}
	page.Notes = append(page.Notes, note)
	return page, err
}

type textPage struct {
	*File
	handle references.FPDF_TEXTPAGE
}

func (t textPage) read(count int) (string, error) {
	if count <= 0 {
		return "", nil
	}
	got, err := t.pdfium.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: t.handle, Count: count})
	if err != nil {
		return "", err
	}
	// PDFium counts in UTF-16, and leaves some control characters out. Then positions cannot be trusted.
	aligned := len(utf16.Encode([]rune(got.Text))) == count
	var out strings.Builder
	index, previous := 0, ' '
	for _, r := range got.Text {
		startsNumber := unicode.IsDigit(r) || r == '-' || r == '−'
		if aligned && startsNumber && !unicode.IsSpace(previous) && t.isRaised(index) {
			out.WriteByte('^')
		}
		switch {
		case r == 0x02 || r == 0xfffe: // a hyphen at the end of a line
			out.WriteString("-\n")
		case r == '\n' || r == '\t' || !unicode.IsControl(r):
			out.WriteRune(r)
		}
		index, previous = index+utf16.RuneLen(r), r
	}
	return strings.TrimSpace(out.String()), nil
}

// isRaised reports whether a character is smaller and higher than the one before it, as a power is.
func (t textPage) isRaised(index int) bool {
	before, own := t.box(index-1), t.box(index)
	height := before.Top - before.Bottom
	return own.Top > own.Bottom && own.Top-own.Bottom < 0.9*height && own.Bottom > before.Bottom+0.25*height && own.Left > before.Left
}

func (t textPage) box(index int) structs.FPDF_FS_RECTF {
	box, err := t.pdfium.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: t.handle, Index: index})
	if err != nil {
		return structs.FPDF_FS_RECTF{}
	}
	return box.Rect
}

// isGarbled reports whether many of a sample of the characters are in fonts with no map to Unicode.
func (t textPage) isGarbled(count int) bool {
	unmapped := 0
	for i := 0; i < samples && count > 0; i++ {
		got, err := t.pdfium.FPDFText_HasUnicodeMapError(&requests.FPDFText_HasUnicodeMapError{TextPage: t.handle, Index: i * count / samples})
		if err == nil && got.HasUnicodeMapError {
			unmapped++
		}
	}
	return unmapped > samples/4
}

// artwork is what a page draws.
type artwork struct {
	objects int
	covered float64 // the share of the page that images take
}

func (f *File) artwork(at requests.Page) (art artwork, err error) {
	size, err := f.pdfium.GetPageSize(&requests.GetPageSize{Page: at})
	if err != nil {
		return art, err
	}
	count, err := f.pdfium.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: at})
	if err != nil {
		return art, err
	}
	art.objects = count.Count
	for i := range art.objects {
		object, err := f.pdfium.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: at, Index: i})
		if err != nil {
			return art, err
		}
		art.covered += f.imageArea(object.PageObject, 0) / max(size.Width*size.Height, 1)
	}
	return art, nil
}

// imageArea returns the area of the images that an object is or holds, in square points.
func (f *File) imageArea(object references.FPDF_PAGEOBJECT, depth int) (area float64) {
	kind, err := f.pdfium.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object})
	switch {
	case err != nil:
	case kind.Type == enums.FPDF_PAGEOBJ_IMAGE:
		if box, err := f.pdfium.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object}); err == nil {
			area = float64((box.Right - box.Left) * (box.Top - box.Bottom))
		}
	case kind.Type == enums.FPDF_PAGEOBJ_FORM && depth < maxFormDepth:
		for i := uint64(0); ; i++ {
			inner, err := f.pdfium.FPDFFormObj_GetObject(&requests.FPDFFormObj_GetObject{PageObject: object, Index: i})
			if err != nil {
				break
			}
			area += f.imageArea(inner.PageObject, depth+1)
		}
	}
	return area
}

// Draw returns a page as a JPEG image.
func (f *File) Draw(number int) ([]byte, error) {
	drawn, err := f.pdfium.RenderPageInPixels(&requests.RenderPageInPixels{
		Page: f.page(number), Width: imageSide, Height: imageSide,
		RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT, RenderForm: f.form != "",
	})
	if err != nil {
		return nil, f.explain(err)
	}
	defer drawn.Cleanup()
	var out bytes.Buffer
	err = jpeg.Encode(&out, drawn.Result.RenderedImage, &jpeg.Options{Quality: imageQuality})
	return out.Bytes(), err
}
