// Package testpdf writes small PDFs for tests.
package testpdf

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// CacheDir is where all the tests of this user keep PDFium's compiled code, since compiling it takes seconds.
func CacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "corral-tests")
}

// Scan is the content of a page that is one large image.
const Scan = "q 600 0 0 780 6 6 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"

// Lines returns the content of a page with lines of ASCII text.
func Lines(lines ...string) string {
	return "BT /F 12 Tf 14 TL 72 720 Td (" + strings.Join(lines, ") Tj T* (") + ") Tj ET"
}

// New returns a PDF with a page for each content, compressed as real ones are.
func New(contents ...string) []byte { return Annotated(nil, contents...) }

// Annotated is New with annotations on the first page. Each also counts as a field of a form.
func Annotated(annotations []string, contents ...string) []byte {
	objects := []string{"", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}
	add := func(object string) (reference string) {
		objects = append(objects, object)
		return fmt.Sprintf("%d 0 R ", len(objects))
	}
	var fields, pages string
	for _, annotation := range annotations {
		fields += add(annotation)
	}
	objects[0] = "<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[" + fields + "]>>>>"
	var packed bytes.Buffer
	writer := zlib.NewWriter(nil)
	for _, content := range contents {
		packed.Reset()
		writer.Reset(&packed)
		fmt.Fprint(writer, content)
		writer.Close()
		stream := add(fmt.Sprintf("<</Length %d/Filter/FlateDecode>>\nstream\n%s\nendstream", packed.Len(), &packed))
		pages += add("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Annots[" + fields + "]/Contents " + stream + ">>")
		fields = ""
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(contents), pages)

	file, index := bytes.NewBufferString("%PDF-1.7\n"), bytes.NewBufferString("0000000000 65535 f \n")
	for i, object := range objects {
		fmt.Fprintf(index, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(file, "xref\n0 %d\n%strailer\n<</Size %[1]d/Root 1 0 R>>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, index, file.Len())
	return file.Bytes()
}
