package office

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/office/numfmt"
	"github.com/corral/corral/internal/content/parts"
)

// odfSheets reads a spreadsheet row by row, and writes each sheet when the next one starts.
type odfSheets struct {
	*openDocument
	heading string // of the sheet being read; empty if it is not wanted
	row     int    // the last one read
	column  int    // the last one described
	cells   []cell
	hidden  hiddenColumns
	extras  []string
}

func (s *odfSheets) take(source *scanner, start xml.StartElement) error {
	switch start.Name.Local {
	case "table":
		return s.begin(&node{attrs: start.Attr})
	case "table-column":
		s.addColumn(&node{attrs: start.Attr})
	case "table-row":
		return source.visit(start, s.addRow)
	case "shapes":
		return source.visit(start, func(shapes *node) error {
			if s.heading != "" {
				s.extras = append(s.extras, s.children(shapes, place{})...)
			}
			return nil
		})
	case "tracked-changes", "dde-links": // they hold tables and cells that are not the sheets'
		return source.visit(start, func(*node) error { return nil })
	}
	return nil
}

func (s *odfSheets) begin(table *node) error {
	if err := s.finish(); err != nil {
		return err
	}
	*s = odfSheets{openDocument: s.openDocument}
	if s.out.Total == maxSheetsOrSlides {
		return errTooManyParts
	}
	if s.out.Next() {
		s.heading = fmt.Sprintf("## Sheet %d: %s", s.out.Total, table.attr("name"))
		if s.styles.hiddenParts[table.attr("style-name")] {
			s.heading += " (hidden)"
		}
	}
	return nil
}

func (s *odfSheets) finish() error {
	if s.heading == "" {
		return nil
	}
	return writeSheet(s.out, s.heading, s.cells, s.hidden, s.extras)
}

func (s *odfSheets) addColumn(n *node) {
	first := s.column + 1
	if s.column += max(n.number("number-columns-repeated", 1), 1); isCollapsed(n) {
		s.hidden.add(first, s.column)
	}
}

// isCollapsed reports whether the user or a filter has hidden a row or a column.
func isCollapsed(n *node) bool {
	visibility := n.attr("visibility")
	return visibility == "collapse" || visibility == "filter"
}

// addRow makes nothing for empty cells, of which a file may repeat a billion.
func (s *odfSheets) addRow(n *node) error {
	if s.heading == "" {
		return nil
	}
	var filled []cell
	column, height := 0, max(n.number("number-rows-repeated", 1), 1)
	for c := range n.all("table-cell", "covered-table-cell") {
		width := max(c.number("number-columns-repeated", 1), 1)
		if text := s.value(c, fmt.Sprint(columnName(column+1), s.row+1)); text != "" {
			if !s.out.Afford(min(width*height, parts.MaxBytes) * (len(text) + cellCost)) {
				return parts.ErrTooMuch
			}
			for i := range width {
				filled = append(filled, cell{column: column + i + 1, text: text})
			}
		}
		column += width
	}
	for i := 0; i < height && filled != nil; i++ {
		for _, c := range filled {
			s.cells = append(s.cells, cell{s.row + i + 1, c.column, c.text, isCollapsed(n)})
		}
	}
	s.row += height
	return nil
}

// value returns a cell as it was last shown, with its number or date too if that hides some of it.
func (s *odfSheets) value(c *node, reference string) string {
	at := place{look: s.styles.text.under(look{}, c.attr("style-name"))}
	var lines []string
	for _, n := range c.children {
		switch n.name {
		case "p":
			lines = append(lines, s.paragraph(n, at)...)
		case "annotation":
			s.extras = append(s.extras, "Comment on "+reference+": "+s.blocks(n, place{}))
		default:
			s.extras = append(s.extras, s.block(n, place{})...)
		}
	}
	shown := strings.Join(lines, "\n")
	if number, err := strconv.ParseFloat(c.attr("value"), 64); err == nil && c.attr("value-type") != "boolean" {
		return numfmt.WithNumber(shown, number)
	}
	if date := c.attr("date-value"); date != "" {
		return numfmt.WithValue(shown, isoDate(date))
	}
	_, formula, _ := strings.Cut(c.attr("formula"), ":")
	if c.attr("value-type") == "string" {
		formula = "" // its result is empty
	}
	return cmp.Or(shown, c.attr("string-value"), c.attr("boolean-value"), c.attr("time-value"), formula)
}
