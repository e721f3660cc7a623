package office

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/markdown"
	"github.com/corral/corral/internal/content/parts"
)

// A sheet with fewer of its cells filled than one in this many is listed cell by cell.
const sparseness = 20

type cell struct {
	row, column int
	text        string
}

func writeSheet(out *parts.Collector, heading string, cells []cell, extras []string) error {
	table := grid(out, cells)
	if table == "" && strings.Join(extras, "") == "" {
		table = "(empty)"
	}
	return out.Write(append([]string{heading, table}, extras...)...)
}

// grid lays the cells out under their letters and beside their numbers, leaving out empty rows and columns.
func grid(out *parts.Collector, cells []cell) string {
	place, height := map[int]int{}, 0
	for i, c := range cells {
		place[c.column] = 0
		if i == 0 || c.row != cells[i-1].row {
			height++
		}
	}
	if height*len(place) > sparseness*len(cells) || !out.Afford((height*len(place)-len(cells))*cellCost) {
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
	return markdown.Table(rows, out.Mask)
}

func columnName(column int) (name string) {
	for ; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}
