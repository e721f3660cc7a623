// Package office reads Word, PowerPoint, Excel and OpenDocument files as Markdown, in bounded memory.
// What it cannot put into words, it marks where it stood.
package office

import (
	"context"
	"io"
	"strings"

	"github.com/corral/corral/internal/content/parts"
)

const cellCost = len(" |  ") // what a table's cell takes beside its text

// Read collects the text of a ZIP file that is a document. It tells which kind by the content, not the name.
func Read(ctx context.Context, file io.ReaderAt, size int64, out *parts.Collector) error {
	pkg, err := openArchive(ctx, file, size)
	if err != nil {
		return err
	}
	if pkg.files["meta-inf/manifest.xml"] != nil {
		return readOpenDocument(pkg, out)
	}
	main, err := pkg.mainPart()
	if err != nil {
		return err
	}
	switch main.root {
	case "document":
		out.Unit = "block"
		return readDocument(main, out)
	case "presentation":
		out.Unit = "slide"
		return readPresentation(main, out)
	case "workbook":
		out.Unit = "sheet"
		return readWorkbook(main, out)
	}
	return ErrOtherFormat
}

// link writes text that leads to a web address.
func link(out *parts.Collector, text string, target relation) string {
	if !target.external || strings.TrimSpace(text) == "" || text == target.name || !out.Afford(len(target.name)) {
		return text
	}
	return "[" + text + "](" + target.name + ")"
}
