package document

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/content/parts"
	"github.com/corral/corral/internal/content/pdf"
)

// MaxImages is the most pages that one reading draws.
const MaxImages = 5

func readPDF(ctx context.Context, source Source, options Options, out *parts.Collector) (*Document, error) {
	file, err := pdf.Open(ctx, source.Data, source.Size)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	out.Unit, out.Total = "page", file.Pages
	if err := checkRange(out); err != nil {
		return nil, err
	}
	out.From, out.To = max(out.From, 1), min(cmp.Or(out.To, file.Pages), file.Pages)
	short := out.To-out.From < MaxImages
	unread, err := collectPages(file, options, out)
	if err != nil {
		return nil, err
	}
	held := mask(out, options.Mask)
	var pictures [][]byte
	for i, part := range out.Parts {
		isUnread, note := slices.Contains(unread, part.Number), ""
		switch {
		case !options.Images || !short && !isUnread:
		case held[i]:
			note = "[No image of this page is shown, because it holds a secret.]"
		default:
			picture, err := file.Draw(part.Number)
			if note = "[An image of this page follows.]"; err != nil {
				note = fmt.Sprintf("[This page cannot be drawn: %v.]", err)
			} else {
				pictures = append(pictures, picture)
			}
		}
		out.Parts[i].Text = strings.TrimSpace(fmt.Sprintf("## Page %d\n\n%s\n\n%s", part.Number, part.Text, note))
	}
	read := assemble(out)
	read.Unread, read.Images = unread, pictures
	return read, context.Cause(ctx)
}

// collectPages reads the range, or as much of it as is enough, and one page on each side for masking.
func collectPages(file *pdf.File, options Options, out *parts.Collector) (unread []int, err error) {
	for number := max(out.From-1, 1); number <= min(out.To+1, file.Pages); number++ {
		page, err := file.Read(number)
		if err != nil {
			return nil, fmt.Errorf("at page %d, %w", number, err)
		}
		if err := out.Add(number, page.Text, strings.TrimSpace(strings.Join(page.Notes, "\n"))); err != nil {
			return nil, err
		}
		if number < out.From || number > out.To {
			continue
		}
		if page.Unread {
			unread = append(unread, number)
		}
		const headingBytes = 20 // so that empty pages count too
		hasEnough := options.Enough > 0 && out.Size()+headingBytes*len(out.Parts) >= options.Enough
		if hasEnough || options.Images && len(unread) == MaxImages {
			out.To = number
		}
	}
	return unread, nil
}
