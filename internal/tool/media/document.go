package media

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/document"
	"github.com/corral/corral/internal/content/markdown"
	"github.com/corral/corral/internal/content/parts"
	"github.com/corral/corral/internal/content/pdf"
	"github.com/corral/corral/internal/tool"
)

// Source describes an open file for the document package.
func Source(file *os.File, name string) (document.Source, error) {
	info, err := file.Stat()
	if err != nil {
		return document.Source{}, err
	}
	return document.Source{Name: name, Data: file, Size: info.Size()}, nil
}

// Options returns what every reading of a document needs from a call.
func Options(call *tool.Call) document.Options {
	return document.Options{Mask: call.Mask, PDF: pdf.Setup{CacheDir: call.CacheDir, Progress: call.Warn}}
}

// Reading is a document as a model gets it.
type Reading struct {
	*document.Document
	Media  []tool.Media
	room   int
	advice string
	rest   parts.Range // of the range that was asked for, if any is left
}

// Read reads a range of a document. Of a PDF it reads about as many pages as one result holds, and draws some.
func Read(ctx context.Context, call *tool.Call, source document.Source, wanted parts.Range) (Reading, error) {
	options := Options(call)
	options.Range, options.Enough, options.Images = wanted, call.Room()/2, call.Abilities.Images
	read, err := document.Read(ctx, source, options)
	if err != nil {
		return Reading{}, err
	}
	reading := Reading{Document: read, room: call.Room()}
	for _, picture := range read.Images {
		reading.Media = append(reading.Media, tool.Media{Type: "image/jpeg", Data: picture})
	}
	switch {
	case !options.Images && len(read.Unread) > 0:
		reading.advice = "[This model takes no images, so a scanned page cannot be read. Ask the user for a copy with its text recognised (OCR).]"
	case options.Images && read.Unit == "page" && read.Last-read.First >= document.MaxImages:
		reading.advice = fmt.Sprintf("[To see charts, formulas and the layout of tables, ask for at most %d pages: they come with their images.]", document.MaxImages)
	}
	if end := min(cmp.Or(wanted.To, read.Total), read.Total); read.Last < end {
		reading.rest = parts.Range{From: read.Last + 1, To: end}
	}
	return reading, nil
}

// Note says what the text lacks, and belongs after its last line. The format spells a range as the tool takes it.
func (r Reading) Note(rangeFormat string) string {
	if r.rest.From == 0 {
		return r.advice
	}
	return strings.TrimSpace(r.advice + "\n[There is more. Read on with " + fmt.Sprintf(rangeFormat, r.rest.From, r.rest.To) + ".]")
}

// Page returns as much of the text from a byte offset on as fits in a result.
func (r Reading) Page(name string, offset int, rangeFormat string) (tool.Result, error) {
	page, err := markdown.Page(strings.TrimSpace(r.Text+"\n\n"+r.Note(rangeFormat)), offset, r.room)
	if err != nil {
		return tool.Result{}, err
	}
	result := tool.Result{Text: name + ": " + r.Extent() + "\n\n" + page}
	if offset == 0 { // later parts of the same range need not repeat them
		result.Media = r.Media
	}
	return result, nil
}

// ParseRange reads "3", "3-5" or "3-". An empty text is all of a document.
func ParseRange(text string) (parts.Range, error) {
	if text = strings.ReplaceAll(strings.TrimSpace(text), "–", "-"); text == "" {
		return parts.Range{}, nil
	}
	first, last, isRange := strings.Cut(text, "-")
	from, err := strconv.Atoi(strings.TrimSpace(first))
	wanted := parts.Range{From: from, To: from}
	if isRange && last == "" {
		wanted.To = 0
	} else if isRange && err == nil {
		wanted.To, err = strconv.Atoi(strings.TrimSpace(last))
	}
	if err != nil || from < 1 || last != "" && wanted.To < from {
		return parts.Range{}, fmt.Errorf("pages is %.40q; write one page or one range, counted from 1, such as 3 or 3-5", text)
	}
	return wanted, nil
}
