package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/content/parts"
)

// HeadBytes is how much of a file's start tells what it is.
const HeadBytes = 1024

const (
	zipMark           = "PK\x03\x04"
	compoundMark      = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" // the container of old and of encrypted Office files
	rtfMark           = `{\rtf`
	notebookExtension = "ipynb"
)

// Extensions, each between spaces.
const (
	readFormats  = " pdf docx docm dotx dotm pptx pptm ppsx potx xlsx xlsm xltx xltm odt ott ods ots odp otp odg "
	textFormats  = " doc dot rtf pages wpd wps sxw "
	sheetFormats = " xls xlsb xlt numbers sxc "
	slideFormats = " ppt pps key sxi "
	otherFormats = " epub mobi azw3 djvu xps oxps msg one pub vsd vsdx "
)

func extension(name string) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(name), "."))
}

func isAmong(name string, lists ...string) bool {
	return slices.ContainsFunc(lists, func(list string) bool { return strings.Contains(list, " "+extension(name)+" ") })
}

// isPDF allows for bytes before the mark only if the name says PDF, since a text may well quote it.
func isPDF(name string, head []byte) bool {
	mark := []byte("%PDF-")
	return bytes.HasPrefix(head, mark) || extension(name) == "pdf" && bytes.Contains(head[:min(len(head), HeadBytes)], mark)
}

// Is reports whether a file with this name and start is a document, and so not to be taken as
// plain text. Read may still refuse it. A text file is none, even if it is called report.xls.
func Is(name string, head []byte) bool {
	isZip := bytes.HasPrefix(head, []byte(zipMark))
	switch {
	case isPDF(name, head) || extension(name) == notebookExtension:
		return true
	case isZip && (bytes.Contains(head, []byte("[Content_Types].xml")) || bytes.Contains(head, []byte("vnd.oasis.opendocument"))):
		return true
	case !isAmong(name, readFormats, textFormats, sheetFormats, slideFormats, otherFormats):
		return false
	}
	isUTF16 := bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
	return isZip || bytes.HasPrefix(head, []byte(rtfMark)) || !isUTF16 && bytes.IndexByte(head, 0) >= 0
}

// IsSource reports whether a document that starts with these bytes is also text that can be edited, as a notebook or RTF is.
func IsSource(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff \t\r\n"), []byte("{"))
}

// NamesBinary reports whether a name promises a format that no plain text can be.
func NamesBinary(name string) bool {
	return isAmong(name, readFormats, " xlsb ppt epub ")
}

// refuse says what a file is that cannot be read, and how to get one that can.
func refuse(source Source, head []byte) error {
	if source.Size == 0 {
		return errors.New("it is empty")
	}
	if bytes.HasPrefix(head, []byte(compoundMark)) && isEncryptedPackage(source) {
		return parts.ErrEncrypted
	}
	convert := func(format string) error {
		return fmt.Errorf("its format is not one that can be read; ask for a copy saved as %s, which `soffice --headless --convert-to %s FILE` also makes",
			strings.ToUpper(format), format)
	}
	switch name := source.Name; {
	case bytes.HasPrefix(head, []byte(rtfMark)):
		return fmt.Errorf("%w; with an encoding, Read gives its RTF source", convert("docx"))
	case isAmong(name, textFormats):
		return convert("docx")
	case isAmong(name, sheetFormats):
		return convert("xlsx")
	case isAmong(name, slideFormats):
		return convert("pptx")
	case isAmong(name, otherFormats) || bytes.HasPrefix(head, []byte(compoundMark)):
		return errors.New("its format is not one that can be read; ask for a copy exported or printed to PDF")
	case isAmong(name, readFormats):
		return errors.New("it is damaged, or not what its name says")
	}
	return errors.New("it is not a PDF, a notebook, or a Word, PowerPoint, Excel or OpenDocument file; for text and images use Read")
}

// isEncryptedPackage looks for the name of a stream, in UTF-16. The list of streams is near one end.
func isEncryptedPackage(source Source) bool {
	const window = 1 << 20
	ends, err := io.ReadAll(io.MultiReader(
		io.NewSectionReader(source.Data, 0, window),
		io.NewSectionReader(source.Data, max(source.Size-window, 0), window),
	))
	return err == nil && bytes.Contains(ends, []byte("E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k"))
}
