package office

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/parts"
)

const maxSheetsOrSlides = 10_000

var errTooManyParts = fmt.Errorf("it has more than the limit of %d slides or sheets", maxSheetsOrSlides)

func readPresentation(main part, out *parts.Collector) error {
	// The presentation's list gives the order; the files' names do not.
	return main.each(main.name, func(list *node) error {
		for entry := range list.all("sldId") {
			id := entry.attr("r:id")
			// Sections list the slides once more, with no relation.
			if id == "" || !out.Next() {
				continue
			}
			if out.Total > maxSheetsOrSlides {
				return errTooManyParts
			}
			page, err := main.part(main.relations[id].name)
			if err != nil {
				return err
			}
			if err := page.each(page.name, slide{drawings{page, out}}.write, "sld"); err != nil {
				return err
			}
		}
		return nil
	}, "sldIdLst")
}

type slide struct{ drawings }

func (s slide) write(root *node) error {
	heading := "## Slide " + strconv.Itoa(s.out.Total)
	if show := root.attr("show"); show != "" && !isTrue(show) {
		heading += " (hidden)"
	}
	var title string
	var blocks []string
	for shape := range root.all(shapeNames...) {
		text := s.shape(shape)
		if role := placeholder(shape); text != "" && title == "" && (role == "title" || role == "ctrTitle") {
			title = ": " + strings.ReplaceAll(text, "\n", " ")
		} else if role != "sldNum" {
			blocks = append(blocks, text)
		}
	}
	err := s.eachRelated("notesSlide", func(shape *node) error {
		if text := s.paragraphs(shape, false); text != "" && slices.Contains([]string{"body", ""}, placeholder(shape)) {
			blocks = append(blocks, "Notes: "+text)
		}
		return nil
	}, "sp")
	if err != nil {
		return err
	}
	err = s.eachRelated("comments", func(comment *node) error {
		blocks = append(blocks, "Comment: "+cmp.Or(comment.child("text").content(), s.paragraphs(comment, false)))
		return nil
	}, "cm")
	if err != nil {
		return err
	}
	return s.out.Write(append([]string{heading + title}, blocks...)...)
}

// placeholder returns the role that the slide's layout gives a shape, or "".
func placeholder(shape *node) string {
	mark := shape.child("nvSpPr", "nvPr", "ph")
	if mark == nil {
		return ""
	}
	return cmp.Or(mark.attr("type"), "body")
}
