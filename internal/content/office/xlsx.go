package office

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/corral/corral/internal/content/markdown"
	"github.com/corral/corral/internal/content/office/numfmt"
	"github.com/corral/corral/internal/content/parts"
)

const (
	maxSharedStrings = 2_000_000
	maxFormats       = 100_000
)

// workbook reads an Excel document.
type workbook struct {
	out    *parts.Collector
	shared []sharedText
	fonts  []look
	styles []cellStyle
	in1904 bool
}

type cellStyle struct {
	format *numfmt.Format
	look   look
}

// sharedText is a text that cells refer to by number.
type sharedText struct {
	text      string
	formatted bool // it has runs with looks of their own, so the cell's does not apply
}

func readWorkbook(main part, out *parts.Collector) error {
	book := &workbook{out: out}
	if err := book.readFormats(main); err != nil {
		return err
	}
	err := main.eachRelated("sharedStrings", func(item *node) error {
		if book.shared = append(book.shared, sharedText{richText(item, look{}), item.first("rPr") != nil}); len(book.shared) > maxSharedStrings {
			return fmt.Errorf("it has more than the limit of %d different texts", maxSharedStrings)
		}
		return nil
	}, "si")
	if err != nil {
		return err
	}
	return main.each(main.name, func(n *node) error {
		switch {
		case n.name == "workbookPr":
			book.in1904 = book.in1904 || isTrue(n.attr("date1904"))
		case n.attr("r:id") == "":
			// Excel lists the macro modules of an old workbook as sheets. They have no content in the file.
		case out.Total == maxSheetsOrSlides:
			return errTooManyParts
		case out.Next():
			return book.writeSheet(main, n)
		}
		return nil
	}, "workbookPr", "sheet")
}

func (b *workbook) readFormats(main part) error {
	known := map[int]*numfmt.Format{}
	return main.eachRelated("styles", func(list *node) error {
		if len(b.styles)+len(b.fonts)+len(known)+len(list.children) > maxFormats {
			return fmt.Errorf("it has more than the limit of %d cell formats", maxFormats)
		}
		for _, n := range list.children {
			id := n.number("numFmtId", 0)
			switch list.name {
			case "numFmts":
				known[id] = numfmt.New(n.attr("formatCode"))
			case "fonts":
				b.fonts = append(b.fonts, fontLook(n))
			default:
				if known[id] == nil {
					known[id] = numfmt.New(numfmt.BuiltIn(id))
				}
				b.styles = append(b.styles, cellStyle{known[id], itemAt(b.fonts, n.number("fontId", 0))})
			}
		}
		return nil
	}, "numFmts", "fonts", "cellXfs")
}

func fontLook(font *node) look {
	return look{
		struck: toggleOf(font.child("strike")), position: font.child("vertAlign").attr("val"),
		font: cmp.Or(font.child("name"), font.child("rFont")).attr("val"),
	}
}

// itemAt returns an item of a list, or the zero value if a file refers to one that is not there.
func itemAt[T any](list []T, i int) (found T) {
	if i >= 0 && i < len(list) {
		return list[i]
	}
	return found
}

func (b *workbook) writeSheet(main part, entry *node) error {
	heading := fmt.Sprintf("## Sheet %d: %s", b.out.Total, entry.attr("name"))
	if state := entry.attr("state"); state != "" && state != "visible" {
		heading += " (hidden)"
	}
	sheet, err := main.part(main.relations[entry.attr("r:id")].name)
	if err != nil {
		return err
	}
	var cells []cell
	var hidden hiddenColumns
	row := 0
	err = main.each(sheet.name, func(n *node) error {
		isHidden := isTrue(n.attr("hidden"))
		if n.name == "col" {
			if isHidden {
				hidden.add(n.number("min", 0), n.number("max", 0))
			}
			return nil
		}
		row = n.number("r", row+1)
		column := 0
		for c := range n.all("c") {
			column = cmp.Or(columnOf(c.attr("r")), column+1)
			text := b.value(c)
			if text == "" {
				continue
			}
			if !b.out.Afford(len(text) + cellCost) {
				return parts.ErrTooMuch
			}
			cells = append(cells, cell{row, column, text, isHidden})
		}
		return nil
	}, "col", "row")
	if err != nil {
		return err
	}
	extras, err := b.besideCells(sheet)
	if err != nil {
		return err
	}
	return writeSheet(b.out, heading, cells, hidden, extras)
}

// besideCells returns a sheet's comments, check boxes, charts, images and text boxes.
func (b *workbook) besideCells(sheet part) (blocks []string, err error) {
	add := func(text string) error {
		if blocks = append(blocks, text); !b.out.Afford(len(text)) {
			return parts.ErrTooMuch
		}
		return nil
	}
	err = sheet.eachRelated("comments", func(comment *node) error {
		return add("Comment on " + comment.attr("ref") + ": " + richText(comment.child("text"), look{}))
	}, "comment")
	for _, name := range sheet.related("vmlDrawing") {
		// Excel writes some of these parts as HTML that is not XML.
		if sheet.each(name, func(shape *node) error { return add(formControl(shape)) }, "shape") != nil {
			blocks = append(blocks, markdown.Placeholder("Form controls that cannot be read", ""))
		}
	}
	for _, name := range sheet.related("drawing") {
		layer, failed := sheet.part(name)
		err = cmp.Or(err, failed, sheet.each(name, func(shape *node) error { return add(drawings{layer, b.out}.shape(shape)) }, shapeNames...))
	}
	return blocks, err
}

// formControl gives a check box or an option button that floats over a sheet, with its row and its label.
func formControl(shape *node) string {
	data := shape.child("ClientData")
	if kind := data.attr("ObjectType"); kind != "Checkbox" && kind != "Radio" {
		return ""
	}
	var left, offset, top int
	_, _ = fmt.Sscanf(strings.TrimSpace(data.child("Anchor").content()), "%d, %d, %d", &left, &offset, &top)
	box := markdown.Checkbox(strings.TrimSpace(data.child("Checked").content()) == "1")
	return fmt.Sprintf("At %s%d: %s %s", columnName(left+1), top+1, box, strings.TrimSpace(shape.first("font").content()))
}

// value returns a cell as Excel shows it, with its number too if the format hides some of that.
func (b *workbook) value(c *node) string {
	stored := c.child("v").content()
	style := itemAt(b.styles, c.number("s", 0))
	text := unescape(stored)
	switch kind := c.attr("t"); {
	case kind == "inlineStr":
		return richText(c.child("is"), style.look)
	case c.attr("vm") != "" && kind == "e":
		return markdown.Placeholder("Image or linked data", "")
	case stored == "" && kind != "str" && c.child("f") != nil: // saved by a program that does not calculate
		return "=" + cmp.Or(c.child("f").text, "(a shared formula)")
	case kind == "s":
		i, err := strconv.Atoi(stored)
		if err != nil || i < 0 || i >= len(b.shared) {
			return "#REF!"
		}
		if text = b.shared[i].text; b.shared[i].formatted && style.look.struck != on {
			return text
		}
	case kind == "b":
		text = strings.ToUpper(strconv.FormatBool(isTrue(stored)))
	case kind == "d":
		text = isoDate(stored)
	case kind == "" || kind == "n":
		if number, err := strconv.ParseFloat(strings.TrimSpace(stored), 64); err == nil {
			text = style.format.Describe(number, b.in1904)
		}
		style.look.font = ""
	}
	if text = inFont(text, style.look.font); style.look.struck == on {
		return markdown.Struck(text)
	}
	return text
}

func isoDate(stored string) string {
	return strings.Replace(strings.TrimSuffix(stored, "T00:00:00"), "T", " ", 1)
}

// richText joins a string's runs, without the reading aids that Japanese text carries.
func richText(item *node, ofCell look) string {
	var line markdown.Line
	for n := range item.all("t", "r", "rPh") {
		own := ofCell
		if properties := n.child("rPr"); properties != nil {
			own = fontLook(properties)
		}
		if n.name != "rPh" {
			line.WriteStyled(inFont(unescape(cmp.Or(n.child("t"), n).text), own.font), own.style())
		}
	}
	return line.String()
}

// unescape reads _x000D_ and the like, which stand for characters that XML cannot hold.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedCharacter().ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}

var escapedCharacter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_x00[[:xdigit:]]{2}_`) })

// columnOf returns 28 for AB7, and 0 if the reference has no column.
func columnOf(reference string) int {
	column := 0
	for _, letter := range strings.ToUpper(reference[:min(len(reference), 3)]) {
		if letter < 'A' || letter > 'Z' {
			break
		}
		column = column*26 + int(letter-'A') + 1
	}
	return column
}
