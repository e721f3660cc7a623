// Package document reads a PDF, an office file or a notebook as masked text, by its pages, slides or other parts.
package document

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/content/notebook"
	"github.com/corral/corral/internal/content/office"
	"github.com/corral/corral/internal/content/parts"
	"github.com/corral/corral/internal/content/pdf"
)

const (
	maxFileBytes = 200 << 20
	readTimeout  = time.Minute
)

// Source is a file that may be a document.
type Source struct {
	Name string // its extension tells a notebook, and names a format that is not read
	Data io.ReaderAt
	Size int64
}

// Options say how to read a document.
type Options struct {
	parts.Range
	Mask *redact.Redactor
	PDF  pdf.Setup
	// Enough, if set, ends a PDF after the page that brings its text to so many bytes.
	Enough int
	// Images asks for images of a PDF's pages: of each in a short range, and otherwise of the scanned ones.
	Images bool
}

// Document is what was read of a document.
type Document struct {
	Text        string // masked Markdown
	Unit        string // what one part is called: page, slide, sheet, block or cell
	First, Last int    // the parts that Text holds
	Total       int
	Unread      []int    // the pages that show much more than their text says
	Images      [][]byte // JPEG images of the pages that Text says so of, in order

	starts []start
}

// start says on which line of the text, counted from 1, a part starts.
type start struct{ line, part int }

// Read reads the wanted parts of a document. It tells the format by the content.
func Read(ctx context.Context, source Source, options Options) (*Document, error) {
	if source.Size > maxFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileBytes>>20)
	}
	head, err := io.ReadAll(io.NewSectionReader(source.Data, 0, min(source.Size, HeadBytes)))
	if err != nil {
		return nil, err
	}
	if isPDF(source.Name, head) {
		if err := pdf.Prepare(ctx, options.PDF); err != nil {
			return nil, fmt.Errorf("the PDF reader cannot start: %w", err)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, readTimeout, fmt.Errorf("it took longer than the limit of %v; ask for a smaller range of it", readTimeout))
	defer cancel()
	out := &parts.Collector{Range: options.Range, Mask: options.Mask.String}
	switch {
	case isPDF(source.Name, head):
		return readPDF(ctx, source, options, out)
	case bytes.HasPrefix(head, []byte(zipMark)):
		err = office.Read(ctx, source.Data, source.Size, out)
	case extension(source.Name) == notebookExtension:
		err = notebook.Read(transform.NewReader(io.NewSectionReader(source.Data, 0, source.Size), unicode.BOMOverride(transform.Nop)), out)
	default:
		return nil, refuse(source, head)
	}
	if errors.Is(err, office.ErrOtherFormat) {
		return nil, refuse(source, head)
	} else if err != nil {
		return nil, err
	}
	if err := checkRange(out); err != nil {
		return nil, err
	}
	mask(out, options.Mask)
	return assemble(out), nil
}

func checkRange(out *parts.Collector) error {
	if out.From > max(out.Total, 1) {
		return fmt.Errorf("there is no %s %d: it has only %d", out.Unit, out.From, out.Total)
	}
	return nil
}

// mask masks the parts as one text with what is around them, so that a secret that runs
// from one into the next is found. It reports which of them held one.
func mask(out *parts.Collector, secrets *redact.Redactor) (held []bool) {
	whole := bytes.Clone(out.Before)
	offsets := make([]int, len(out.Parts))
	for i, part := range out.Parts {
		offsets[i] = len(whole) + 1
		whole = append(append(whole, '\n'), part.Text...)
	}
	spans := secrets.Spans(append(whole, out.After...))
	held = make([]bool, len(out.Parts))
	for i, part := range out.Parts {
		from, end := offsets[i], offsets[i]+len(part.Text)
		for len(spans) > 0 && spans[0].End <= from {
			spans = spans[1:]
		}
		var text strings.Builder
		for _, span := range spans {
			if span.Start >= end {
				break
			}
			text.Write(whole[from:max(span.Start, from)])
			text.WriteString(redact.Mask(span.Name))
			from, held[i] = min(span.End, end), true
		}
		text.Write(whole[from:end])
		out.Parts[i].Text = text.String()
	}
	return held
}

func assemble(out *parts.Collector) *Document {
	d := &Document{Unit: out.Unit, Total: out.Total, First: min(max(out.From, 1), out.Total)}
	var text strings.Builder
	line := 1
	for _, part := range out.Parts {
		if d.Last = max(d.Last, part.Number); part.Text == "" {
			continue
		}
		if text.Len() > 0 {
			text.WriteString("\n\n")
			line += 2
		}
		d.starts = append(d.starts, start{line, part.Number})
		text.WriteString(part.Text)
		line += strings.Count(part.Text, "\n")
	}
	d.Text = text.String()
	return d
}

// Where names the part that a line of the text is in, such as "page 3".
func (d *Document) Where(line int) string {
	after := sort.Search(len(d.starts), func(i int) bool { return d.starts[i].line > line })
	if after == 0 || d.starts[after-1].part == 0 {
		return "notes"
	}
	return fmt.Sprintf("%s %d", d.Unit, d.starts[after-1].part)
}

// Extent says how much of the document the text holds, such as "pages 1 to 20 of 300".
func (d *Document) Extent() string {
	return fmt.Sprintf("%ss %d to %d of %d", d.Unit, d.First, d.Last, d.Total)
}
