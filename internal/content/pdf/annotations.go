package pdf

import (
	"cmp"
	"strings"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"github.com/corral/corral/internal/content/markdown"
	"github.com/corral/corral/internal/content/parts"
)

// openForm makes the fields of a form readable. PDFium wants a viewer's callbacks, which have nothing to do here.
func (f *File) openForm() error {
	kind, err := f.pdfium.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: f.document})
	if err != nil || kind.FormType == enums.FPDF_FORMTYPE_NONE {
		return err
	}
	form, err := f.pdfium.FPDFDOC_InitFormFillEnvironment(&requests.FPDFDOC_InitFormFillEnvironment{
		Document: f.document,
		FormFillInfo: structs.FPDF_FORMFILLINFO{
			FFI_Invalidate:         func(references.FPDF_PAGE, float64, float64, float64, float64) {},
			FFI_SetCursor:          func(enums.FXCT) {},
			FFI_SetTimer:           func(int, func(int)) int { return 0 },
			FFI_KillTimer:          func(int) {},
			FFI_GetLocalTime:       func() structs.FPDF_SYSTEMTIME { return structs.FPDF_SYSTEMTIME{} },
			FFI_GetPage:            func(references.FPDF_DOCUMENT, int) *references.FPDF_PAGE { return nil },
			FFI_GetRotation:        func(references.FPDF_PAGE) enums.FPDF_PAGE_ROTATION { return enums.FPDF_PAGE_ROTATION_NONE },
			FFI_ExecuteNamedAction: func(string) {},
		},
	})
	if err == nil {
		f.form = form.FormHandle
	}
	return err
}

// annotations returns what people filled in, struck out or wrote on a page. None of it is in the page's text.
func (t textPage) annotations(at requests.Page) (notes []string, err error) {
	count, err := t.pdfium.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: at})
	if err != nil {
		return nil, err
	}
	size := 0
	for i := range count.Count {
		got, err := t.pdfium.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: at, Index: i})
		if err != nil {
			continue // an entry that is no annotation
		}
		if note := t.describe(got.Annotation); note != "" {
			notes, size = append(notes, note), size+len(note)
		}
		if size > parts.MaxBytes {
			return nil, parts.ErrTooMuch
		}
		if _, err := t.pdfium.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: got.Annotation}); err != nil {
			return nil, err
		}
	}
	return notes, nil
}

func (t textPage) describe(annotation references.FPDF_ANNOTATION) string {
	kind := orZero(t.pdfium.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: annotation})).Subtype
	flags := orZero(t.pdfium.FPDFAnnot_GetFlags(&requests.FPDFAnnot_GetFlags{Annotation: annotation})).Flags
	if flags&(enums.FPDF_ANNOT_FLAG_HIDDEN|enums.FPDF_ANNOT_FLAG_NOVIEW) != 0 {
		return ""
	}
	comment := t.value(annotation, "Contents")
	switch kind {
	case enums.FPDF_ANNOT_SUBTYPE_LINK, enums.FPDF_ANNOT_SUBTYPE_POPUP:
		return ""
	case enums.FPDF_ANNOT_SUBTYPE_WIDGET:
		return t.field(annotation)
	case enums.FPDF_ANNOT_SUBTYPE_STRIKEOUT:
		return markdown.Placeholder("Struck out above", markdown.Struck(t.under(annotation))+" "+comment)
	case enums.FPDF_ANNOT_SUBTYPE_INK, enums.FPDF_ANNOT_SUBTYPE_STAMP:
		return markdown.Placeholder("Handwriting or stamp", comment)
	case enums.FPDF_ANNOT_SUBTYPE_FILEATTACHMENT:
		return markdown.Placeholder("Attached file", comment)
	}
	if comment == "" {
		return ""
	}
	return markdown.Placeholder("Comment", comment)
}

func (t textPage) field(widget references.FPDF_ANNOTATION) string {
	name := orZero(t.pdfium.FPDFAnnot_GetFormFieldName(&requests.FPDFAnnot_GetFormFieldName{FormHandle: t.form, Annotation: widget})).FormFieldName
	value := orZero(t.pdfium.FPDFAnnot_GetFormFieldValue(&requests.FPDFAnnot_GetFormFieldValue{FormHandle: t.form, Annotation: widget})).FormFieldValue
	// A check box or an option button has a state, which is Off or else names its choice.
	if state := t.value(widget, "AS"); state == "Off" {
		value = markdown.Checkbox(false)
	} else if state != "" {
		value = markdown.Checkbox(true) + " " + state
	}
	label := cmp.Or(t.value(widget, "TU"), name, t.value(widget, "T"))
	return markdown.Placeholder("Field "+label, cmp.Or(value, t.value(widget, "V"), "(empty)"))
}

func (t textPage) value(annotation references.FPDF_ANNOTATION, key string) string {
	return orZero(t.pdfium.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: annotation, Key: key})).Value
}

// under returns the text that an annotation marks, which may run over several lines.
func (t textPage) under(annotation references.FPDF_ANNOTATION) string {
	const maxLines = 200
	var lines []string
	for i := range uint64(maxLines) {
		got, err := t.pdfium.FPDFAnnot_GetAttachmentPoints(&requests.FPDFAnnot_GetAttachmentPoints{Annotation: annotation, Index: i})
		if err != nil {
			break
		}
		q := got.QuadPoints
		lines = append(lines, orZero(t.pdfium.FPDFText_GetBoundedText(&requests.FPDFText_GetBoundedText{
			TextPage: t.handle,
			Left:     float64(min(q.X1, q.X3)), Right: float64(max(q.X2, q.X4)),
			Top: float64(max(q.Y1, q.Y3)), Bottom: float64(min(q.Y1, q.Y3)),
		})).Text)
	}
	return strings.Join(lines, " ")
}

// orZero is for a property that an annotation may lack, which PDFium reports as an error.
func orZero[T any](response *T, err error) (value T) {
	if err != nil {
		return value
	}
	return *response
}
