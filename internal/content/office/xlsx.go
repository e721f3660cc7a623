package office

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/corral/corral/internal/content/markdown"
	"github.com/corral/corral/internal/content/office/numfmt"
)

const (
	maxSharedStrings = 2_000_000
	maxFormats       = 100_000
	// A sheet with fewer of its cells filled than one in this many is listed cell by cell.
	sparseness = 20
)

// workbook reads an Excel document.
type workbook struct {
	out     *output
	shared  []string
	formats []*numfmt.Format // by a cell's style
	in1904  bool
}

type cell struct {
	row, column int
	text        string
}

func readWorkbook(main part, out *output) error {
	book := &workbook{out: out}
	if err := book.readFormats(main); err != nil {
		return err
	}
	err := main.eachRelated("sharedStrings", func(item *node) error {
		if book.shared = append(book.shared, richText(item)); len(book.shared) > maxSharedStrings {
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
		case out.parts == maxSheetsOrSlides:
			return errTooManyParts
		case out.next():
			return book.writeSheet(main, n)
		}
		return nil
	}, "workbookPr", "sheet")
}

func (b *workbook) readFormats(main part) error {
	known := map[int]*numfmt.Format{}
	return main.eachRelated("styles", func(list *node) error {
		if len(b.formats)+len(known)+len(list.children) > maxFormats {
			return fmt.Errorf("it has more than the limit of %d cell formats", maxFormats)
		}
		for _, n := range list.children {
			id := n.number("numFmtId", 0)
			if list.name == "numFmts" {
				known[id] = numfmt.New(n.attr("formatCode"))
				continue
			}
			if known[id] == nil {
				known[id] = numfmt.New(numfmt.BuiltIn(id))
			}
			b.formats = append(b.formats, known[id])
		}
		return nil
	}, "numFmts", "cellXfs")
}

func (b *workbook) writeSheet(main part, entry *node) error {
	heading := fmt.Sprintf("## Sheet %d: %s", b.out.parts, entry.attr("name"))
	if state := entry.attr("state"); state != "" && state != "visible" {
		heading += " (hidden)"
	}
	var cells []cell
	row := 0
	err := main.each(main.relations[entry.attr("r:id")].name, func(n *node) error {
		row = n.number("r", row+1)
		column := 0
		for c := range n.all("c") {
			column = cmp.Or(columnOf(c.attr("r")), column+1)
			text := b.value(c)
			if text == "" {
				continue
			}
			if !b.out.afford(len(text) + cellCost) {
				return errTooMuchText
			}
			cells = append(cells, cell{row, column, text})
		}
		return nil
	}, "row")
	if err != nil {
		return err
	}
	return b.out.write(heading, cmp.Or(b.grid(cells), "(empty)"))
}

// value returns a cell as Excel shows it.
func (b *workbook) value(c *node) string {
	stored := c.child("v").content()
	var format *numfmt.Format
	if style := c.number("s", 0); style >= 0 && style < len(b.formats) {
		format = b.formats[style]
	}
	switch kind := c.attr("t"); {
	case kind == "inlineStr":
		return richText(c.child("is"))
	case stored == "" && kind != "str" && c.child("f").content() != "":
		return "=" + c.child("f").text // saved by a program that does not calculate
	case kind == "s":
		if i, err := strconv.Atoi(stored); err == nil && i >= 0 && i < len(b.shared) {
			return b.shared[i]
		}
		return "#REF!"
	case kind == "b":
		return strings.ToUpper(strconv.FormatBool(isTrue(stored)))
	case kind == "d":
		return strings.Replace(strings.TrimSuffix(stored, "T00:00:00"), "T", " ", 1)
	case kind == "" || kind == "n":
		if number, err := strconv.ParseFloat(strings.TrimSpace(stored), 64); err == nil {
			return format.Show(number, b.in1904)
		}
	}
	return unescape(stored)
}

// grid lays the cells out under their letters and beside their numbers, leaving out empty rows and columns.
func (b *workbook) grid(cells []cell) string {
	place, height := map[int]int{}, 0
	for i, c := range cells {
		place[c.column] = 0
		if i == 0 || c.row != cells[i-1].row {
			height++
		}
	}
	if height*len(place) > sparseness*len(cells) || !b.out.afford((height*len(place)-len(cells))*cellCost) {
		var lines []string
		for _, c := range cells {
			lines = append(lines, fmt.Sprintf("%s%d: %s", columnName(c.column), c.row, c.text))
		}
		return strings.Join(lines, "\n")
	}
	if height == 0 {
		return ""
	}
	rows := [][]string{{""}}
	for i, column := range slices.Sorted(maps.Keys(place)) {
		place[column] = i + 1
		rows[0] = append(rows[0], columnName(column))
	}
	for i, c := range cells {
		if i == 0 || c.row != cells[i-1].row {
			rows = append(rows, make([]string, len(place)+1))
			rows[len(rows)-1][0] = strconv.Itoa(c.row)
		}
		rows[len(rows)-1][place[c.column]] = c.text
	}
	return markdown.Table(rows, b.out.Mask)
}

// richText joins a string's runs, without the reading aids that Japanese text carries.
func richText(item *node) string {
	var text strings.Builder
	for n := range item.all("t", "rPh") {
		if n.name == "t" {
			text.WriteString(n.text)
		}
	}
	return unescape(text.String())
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

func columnName(column int) (name string) {
	for ; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}
