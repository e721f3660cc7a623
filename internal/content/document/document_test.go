package document

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/content/parts"
	"github.com/corral/corral/internal/content/pdf"
	"github.com/corral/corral/test/testpdf"
)

const secret = "s3cr3t-VALUE-9f8e7d"

func options(from, to int) Options {
	mask, _ := redact.New([]redact.Secret{{Name: "KEY", Value: secret}})
	return Options{Range: parts.Range{From: from, To: to}, Mask: mask, PDF: pdf.Setup{CacheDir: testpdf.CacheDir()}, Images: true}
}

func source(name string, data []byte) Source {
	return Source{Name: name, Data: bytes.NewReader(data), Size: int64(len(data))}
}

func mustRead(t testing.TB, name string, data []byte, options Options) *Document {
	t.Helper()
	read, err := Read(t.Context(), source(name, data), options)
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func sample(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func book(pages, lines int) []byte {
	var contents []string
	for page := 1; page <= pages; page++ {
		contents = append(contents, testpdf.Lines(slices.Repeat([]string{fmt.Sprintf("High water comes twice a day, says page %d.", page)}, lines)...))
	}
	return testpdf.New(contents...)
}

func TestAPDFIsReadByThePage(t *testing.T) {
	long := book(150, 1)
	read := mustRead(t, "a", long, options(120, 121))
	const page = "## Page %d\n\nHigh water comes twice a day, says page %[1]d.\n\n[An image of this page follows.]"
	if want := fmt.Sprintf(page, 120) + "\n\n" + fmt.Sprintf(page, 121); read.Text != want || read.Extent() != "pages 120 to 121 of 150" {
		t.Errorf("%s: %q", read.Extent(), read.Text)
	}
	if read.Where(5) != "page 120" || read.Where(7) != "page 121" {
		t.Errorf("lines 5 and 7 are on %s and %s", read.Where(5), read.Where(7))
	}
	if config, format, err := image.DecodeConfig(bytes.NewReader(read.Images[1])); err != nil || format != "jpeg" || config.Height < 1500 {
		t.Errorf("the image is %s, %+v, %v", format, config, err)
	}
	limited := options(0, 0)
	limited.Enough = 600
	if read := mustRead(t, "a", long, limited); read.Last != 10 || read.Images != nil {
		t.Errorf("%s, with %d images", read.Extent(), len(read.Images))
	}
}

func TestWhatAPDFShowsBesideItsText(t *testing.T) {
	data := testpdf.Annotated([]string{
		"<</Subtype/Widget/FT/Tx/T(Name)/V(Ana)/Rect[0 0 9 9]>>",
		"<</Subtype/Widget/FT/Btn/T(Paid)/V/Yes/AS/Yes/Rect[0 0 9 9]>>",
		"<</Subtype/Widget/FT/Btn/T(Late)/AS/Off/Rect[0 0 9 9]>>",
		"<</Subtype/Text/Contents(Check this)/Rect[0 0 9 9]>>",
		"<</Subtype/Text/F 2/Contents(UNSEEN)/Rect[0 0 9 9]>>",
		"<</Subtype/StrikeOut/Rect[70 715 115 732]/QuadPoints[70 732 115 732 70 715 115 715]>>",
	}, "BT /F 12 Tf 72 720 Td (Monday  Friday, 10) Tj /F 8 Tf 5 Ts (12) Tj ET q 9 0 0 9 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q")
	const want = "Friday, 10^12\n\n[Field Name: Ana]\n[Field Paid: [x] Yes]\n[Field Late: [ ]]\n[Comment: Check this]\n[Struck out above: ~~Monday~~]\n[Image]"
	if read := mustRead(t, "a", data, options(0, 0)); !strings.Contains(read.Text, want) {
		t.Errorf("got %q", read.Text)
	}
}

func TestScannedPagesComeAsImagesAFewAtATime(t *testing.T) {
	data := testpdf.New(append([]string{testpdf.Lines("Cover")}, slices.Repeat([]string{testpdf.Scan}, MaxImages+2)...)...)
	read := mustRead(t, "a", data, options(0, 0))
	if len(read.Images) != MaxImages || read.Last != MaxImages+1 || read.Unread[0] != 2 || !strings.Contains(read.Text, "it is a scan") {
		t.Errorf("%s, with %d images: %q", read.Extent(), len(read.Images), read.Text)
	}
}

func TestNoRangeSpellsOutASecret(t *testing.T) {
	cell := func(text string) string { return `{"source":"` + text + `"}` }
	pages := testpdf.New(testpdf.Lines("key "+secret[:9]), testpdf.Lines(secret[9:]+" end"))
	for part, want := range []string{"key [redacted:KEY]\n", "\n[redacted:KEY] end\n"} {
		if read := mustRead(t, "a", pages, options(part+1, part+1)); !strings.Contains(read.Text, want) || read.Images != nil {
			t.Errorf("%d images, and %q", len(read.Images), read.Text)
		}
	}
	if read := mustRead(t, "a.ipynb", []byte(`{"cells":[`+cell(`\u0073`+secret[1:])+"]}"), options(0, 0)); !strings.HasSuffix(read.Text, "[redacted:KEY]") {
		t.Errorf("got %q", read.Text)
	}
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	file, _ := writer.Create("word/document.xml")
	fmt.Fprintf(file, "<document><p><t>%s</t></p><p><t>%s</t></p><p><t>%s</t></p></document>", secret[:6], secret[6:12], secret[12:])
	_ = writer.Close()
	if read := mustRead(t, "a", archive.Bytes(), options(2, 2)); read.Text != "[redacted:KEY]" {
		t.Errorf("got %q", read.Text)
	}
}

func TestPermissionFlagsDoNotKeepAPDFShut(t *testing.T) {
	if read := mustRead(t, "a", sample(t, "testdata/no-copying.pdf"), options(0, 0)); !strings.Contains(read.Text, "High water") {
		t.Errorf("got %q", read.Text)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	old := sample(t, "testdata/libreoffice.doc")
	for _, c := range []struct {
		name string
		data []byte
		want string
	}{
		{"a.docx", sample(t, "testdata/encrypted.docx"), "it is encrypted"},
		{"a.pdf", sample(t, "testdata/encrypted.pdf"), "it is encrypted"},
		{"a.pdf", book(1, 1)[:60], "damaged"},
		{"a.pdf", book(3, 1), "there is no page 4: it has only 3"},
		{"a.pptx", []byte("\x00\x00"), "damaged"},
		{"a.DOC", old, "--convert-to docx"},
		{"a.xls", old, "--convert-to xlsx"},
		{"a.rtf", []byte(`{\rtf1 a}`), "--convert-to docx"},
		{"a.msg", old, "printed to PDF"},
		{"a.docx", nil, "empty"},
		{"a.txt", []byte("text"), "use Read"},
	} {
		if _, err := Read(t.Context(), source(c.name, c.data), options(4, 0)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
	if _, err := Read(t.Context(), Source{Size: maxFileBytes + 1}, Options{}); err == nil || !strings.Contains(err.Error(), "larger") {
		t.Errorf("oversized: %v", err)
	}
}

func TestTextIsNoDocumentWhateverItsName(t *testing.T) {
	for name, head := range map[string]string{"a.key": "-----BEGIN", "a.xls": "<table>", "a.doc": "\xff\xfea\x00", "a.md": "It starts with %PDF-1.7", "a.zip": zipMark} {
		if Is(name, []byte(head)) {
			t.Errorf("%s counts as a document", name)
		}
	}
}

// cancelling ends a context once PDFium has begun to read.
type cancelling struct {
	*bytes.Reader
	cancel func()
}

func (c cancelling) ReadAt(p []byte, offset int64) (int, error) {
	if offset > HeadBytes {
		c.cancel()
		time.Sleep(time.Millisecond)
	}
	return c.Reader.ReadAt(p, offset)
}

func TestACancelledReadingFreesItsInstance(t *testing.T) {
	data := book(200, 1)
	for range 6 { // more than there are instances
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Read(ctx, Source{Data: cancelling{bytes.NewReader(data), cancel}, Size: int64(len(data))}, options(0, 0))
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	}
	mustRead(t, "a", data, options(1, 9))
}

func TestReadAllGoesByContentAndSecrets(t *testing.T) {
	notebook := func(text string) Source { return source("a.ipynb", []byte(`{"cells":[{"source":"`+text+`"}]}`)) }
	masking, plain := options(0, 0), options(0, 0)
	plain.Mask, _ = redact.New(nil)
	first, _ := ReadAll(t.Context(), notebook(secret), plain)
	again, _ := ReadAll(t.Context(), notebook(secret), plain)
	masked, _ := ReadAll(t.Context(), notebook(secret), masking)
	changed, _ := ReadAll(t.Context(), notebook(strings.ToUpper(secret)), plain)
	if first != again || strings.Contains(masked.Text, secret) || changed.Text == first.Text {
		t.Errorf("got %q, %q, %q and %q", first.Text, again.Text, masked.Text, changed.Text)
	}
}

func BenchmarkPageOfALongPDF(b *testing.B) {
	data := book(1000, 45)
	for _, pictures := range []bool{false, true} {
		b.Run(fmt.Sprint("pictures=", pictures), func(b *testing.B) {
			page := options(900, 900)
			page.Images = pictures
			mustRead(b, "a", data, page)
			b.ReportAllocs()
			for b.Loop() {
				mustRead(b, "a", data, page)
			}
		})
	}
}
