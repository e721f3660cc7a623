package office

import (
	"fmt"
	"maps"
	"slices"
	"sort"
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
	hiddenRow   bool
}

// hiddenColumns holds the first and the last of each run of hidden columns, in order.
type hiddenColumns [][2]int

const maxHiddenRuns = 16_384 // as many as a sheet has columns

func (h *hiddenColumns) add(first, last int) {
	if n := len(*h); n == 0 || n < maxHiddenRuns && first > (*h)[n-1][1] {
		*h = append(*h, [2]int{first, last})
	}
}

func (h hiddenColumns) has(column int) bool {
	i := sort.Search(len(h), func(i int) bool { return h[i][1] >= column })
	return i < len(h) && h[i][0] <= column
}

// marked says which cells the user does not see, or a sum of the text would differ from the sheet's in silence.
func marked(label string, hidden bool) string {
	if hidden {
		return label + " (hidden)"
	}
	return label
}

func writeSheet(out *parts.Collector, heading string, cells []cell, hidden hiddenColumns, extras []string) error {
	table := grid(out, cells, hidden)
	if table == "" && strings.Join(extras, "") == "" {
		table = "(empty)"
	}
	return out.Write(append([]string{heading, table}, extras...)...)
}

// grid lays the cells out under their letters and beside their numbers, leaving out empty rows and columns.
func grid(out *parts.Collector, cells []cell, hidden hiddenColumns) string {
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
			reference := fmt.Sprint(columnName(c.column), c.row)
			lines = append(lines, marked(reference, c.hiddenRow || hidden.has(c.column))+": "+c.text)
		}
		return strings.Join(lines, "\n")
	}
	if height == 0 {
		return ""
	}
	rows := [][]string{{""}}
	for i, column := range slices.Sorted(maps.Keys(place)) {
		place[column] = i + 1
		rows[0] = append(rows[0], marked(columnName(column), hidden.has(column)))
	}
	for i, c := range cells {
		if i == 0 || c.row != cells[i-1].row {
			rows = append(rows, make([]string, len(place)+1))
			rows[len(rows)-1][0] = marked(strconv.Itoa(c.row), c.hiddenRow)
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
