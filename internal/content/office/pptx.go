package office

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/markdown"
)

const maxSheetsOrSlides = 10_000

var errTooManyParts = fmt.Errorf("it has more than the limit of %d slides or sheets", maxSheetsOrSlides)

func readPresentation(main part, out *output) error {
	// The presentation's list gives the order; the files' names do not.
	return main.each(main.name, func(list *node) error {
		for entry := range list.all("sldId") {
			id := entry.attr("r:id")
			// Sections list the slides once more, with no relation.
			if id == "" || !out.next() {
				continue
			}
			if out.parts > maxSheetsOrSlides {
				return errTooManyParts
			}
			page, err := main.part(main.relations[id].name)
			if err != nil {
				return err
			}
			if err := page.each(page.name, slide{page, out}.write, "sld"); err != nil {
				return err
			}
		}
		return nil
	}, "sldIdLst")
}

type slide struct {
	part
	out *output
}

func (s slide) write(root *node) error {
	heading := "## Slide " + strconv.Itoa(s.out.parts)
	if show := root.attr("show"); show != "" && !isTrue(show) {
		heading += " (hidden)"
	}
	var title string
	var blocks []string
	for shape := range root.all("sp", "graphicFrame", "pic") {
		text, err := s.shape(shape)
		if err != nil {
			return err
		}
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
	return s.out.write(append([]string{heading + title}, blocks...)...)
}

// placeholder returns the role that the slide's layout gives a shape, or "".
func placeholder(shape *node) string {
	mark := shape.child("nvSpPr", "nvPr", "ph")
	if mark == nil {
		return ""
	}
	return cmp.Or(mark.attr("type"), "body")
}

func (s slide) shape(shape *node) (string, error) {
	if len(shape.children) == 0 || isTrue(shape.children[0].child("cNvPr").attr("hidden")) {
		return "", nil
	}
	graphic := shape.child("graphic", "graphicData")
	switch description := shape.child("nvPicPr", "cNvPr").attr("descr"); {
	case description != "":
		return "[Image: " + description + "]", nil
	case graphic.child("tbl") != nil:
		return s.table(graphic.child("tbl")), nil
	case graphic.child("chart") != nil:
		return s.chart(s.relations[graphic.child("chart").attr("r:id")].name)
	case graphic.child("relIds") != nil:
		return s.diagram(s.relations[graphic.child("relIds").attr("r:dm")].name)
	}
	return s.paragraphs(shape, placeholder(shape) == "body"), nil
}

// paragraphs gives a line for each. Bulleted says what a paragraph is that does not say itself.
func (s slide) paragraphs(parent *node, bulleted bool) string {
	var lines []string
	var counts [listLevels]int
	for paragraph := range parent.all("p") {
		text := s.runs(paragraph)
		if text == "" {
			continue
		}
		properties := paragraph.child("pPr")
		level := min(max(properties.number("lvl", 0), 0), listLevels-1)
		indent := strings.Repeat("  ", level)
		switch numbered := properties.child("buAutoNum"); {
		case numbered != nil:
			text = indent + strconv.Itoa(numbered.number("startAt", 1)+counts[level]) + ". " + text
			counts[level]++
			level++
		case properties.child("buChar") != nil || bulleted && properties.child("buNone") == nil:
			text = indent + "- " + text
		}
		clear(counts[level:])
		lines = append(lines, text)
	}
	return strings.Join(lines, "\n")
}

func (s slide) runs(paragraph *node) string {
	var line strings.Builder
	for run := range paragraph.all("r", "fld", "br") {
		if run.name == "br" {
			line.WriteString("\n")
		}
		text := run.child("t").content()
		if run.child("rPr").number("baseline", 0) > 0 {
			text = markdown.Superscript(text)
		}
		line.WriteString(s.out.link(text, s.relations[run.child("rPr", "hlinkClick").attr("r:id")]))
	}
	return strings.TrimSpace(line.String())
}

func (s slide) table(table *node) string {
	var rows [][]string
	for tr := range table.all("tr") {
		var row []string
		for cell := range tr.all("tc") {
			row = append(row, s.paragraphs(cell, false))
		}
		rows = append(rows, row)
	}
	return markdown.Table(rows, s.out.Mask)
}

// chart gives the figures behind a chart, a line for each series.
func (s slide) chart(name string) (string, error) {
	var lines []string
	err := s.each(name, func(n *node) error {
		if n.name == "title" {
			lines = append(lines, s.paragraphs(n, false))
			return nil
		}
		labels := map[string]string{}
		for point := range cmp.Or(n.child("cat"), n.child("xVal")).all("pt") {
			labels[point.attr("idx")] = cmp.Or(labels[point.attr("idx")], point.child("v").content()+" = ")
		}
		var name string
		for value := range n.child("tx").all("v") {
			name = value.text + ": "
		}
		var values []string
		for point := range cmp.Or(n.child("val"), n.child("yVal")).all("pt") {
			values = append(values, labels[point.attr("idx")]+point.child("v").content())
			delete(labels, point.attr("idx"))
		}
		lines = append(lines, "- "+name+strings.Join(values, "; "))
		return nil
	}, "title", "ser")
	return "Chart:\n" + strings.TrimSpace(strings.Join(lines, "\n")), err
}

// diagram gives the words of a SmartArt graphic.
func (s slide) diagram(name string) (text string, err error) {
	err = s.each(name, func(points *node) error {
		text = s.paragraphs(points, true)
		return nil
	}, "ptLst")
	return text, err
}
