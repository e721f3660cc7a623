// Package office reads Word, PowerPoint and Excel documents as Markdown, in bounded memory.
package office

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/corral/corral/internal/content/markdown"
)

const (
	extractTimeout = time.Minute
	maxTextBytes   = 16 << 20
	cellCost       = len(" |  ") // what a table's cell takes beside its text
)

var errTooMuchText = fmt.Errorf("it holds more than the limit of %d MiB of text; ask for less of it with from and to", maxTextBytes>>20)

// Options say which parts to read: slides, sheets, or a Word document's paragraphs and tables.
type Options struct {
	From, To int // counted from 1; zero for the first and the last
	Mask     markdown.Mask
}

// Text is what a document says.
type Text struct {
	Body  string // masked
	Unit  string // what its parts are called
	Parts int    // how many it has in all
}

// Extract reads a DOCX, PPTX or XLSX file. It tells which by the content, not the name.
func Extract(ctx context.Context, file io.ReaderAt, size int64, options Options) (Text, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, extractTimeout, fmt.Errorf("it took longer than the limit of %v", extractTimeout))
	defer cancel()
	pkg, err := openArchive(ctx, file, size)
	if err != nil {
		return Text{}, err
	}
	main, err := pkg.mainPart()
	if err != nil {
		return Text{}, err
	}
	out := &output{Options: options}
	var unit string
	switch main.root {
	case "document":
		unit, err = "blocks", readDocument(main, out)
	case "presentation":
		unit, err = "slides", readPresentation(main, out)
	case "workbook":
		unit, err = "sheets", readWorkbook(main, out)
	default:
		err = errNotOffice
	}
	if err != nil {
		return Text{}, err
	}
	if options.From > max(out.parts, 1) {
		return Text{}, fmt.Errorf("from is %d, but it has only %d %s", options.From, out.parts, unit)
	}
	return Text{Body: options.Mask(markdown.Visible(out.text.String())), Unit: unit, Parts: out.parts}, nil
}

// output collects the text of the parts that were asked for.
type output struct {
	Options
	parts   int
	text    strings.Builder
	charged int
}

// next counts one more part, and reports whether it is wanted.
func (o *output) next() bool {
	o.parts++
	return o.parts >= o.From && (o.To == 0 || o.parts <= o.To)
}

func (o *output) write(blocks ...string) error {
	if o.charged > maxTextBytes {
		return errTooMuchText
	}
	for _, block := range blocks {
		if strings.TrimSpace(block) == "" {
			continue
		}
		if o.text.Len()+len(block) > maxTextBytes {
			return errTooMuchText
		}
		if o.text.Len() > 0 {
			o.text.WriteString("\n\n")
		}
		o.text.WriteString(block)
	}
	return nil
}

// afford counts text that is stored once and may be shown any number of times, before
// it is made. Once it says no, the next write fails.
func (o *output) afford(bytes int) bool {
	o.charged += bytes
	return o.charged <= maxTextBytes
}

// link writes text that leads to a web address.
func (o *output) link(text string, target relation) string {
	if !target.external || strings.TrimSpace(text) == "" || text == target.name || !o.afford(len(target.name)) {
		return text
	}
	return "[" + text + "](" + target.name + ")"
}
