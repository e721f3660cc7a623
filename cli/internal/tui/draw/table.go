package draw

import "strings"

const (
	columnGap = "  "
	// maxTableWidth keeps one long cell from padding every row, where there is no edge to do so.
	maxTableWidth = 400
)

// table aligns the rows of a table. If it is too wide, each cell gets a line, beside its heading.
func (p Page) table(lines []string) (rows []string) {
	cells, widths := p.cellsOf(lines)
	total := Cells(p.Bar()) - len(columnGap)
	for _, width := range widths {
		total += width + len(columnGap)
	}
	if total > maxTableWidth || p.Width > 0 && total > p.Width {
		return p.records(cells)
	}
	for _, row := range cells {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-Cells(cell)) + columnGap)
		}
		rows = append(rows, p.Bar()+strings.TrimRight(line.String(), " "))
	}
	return rows
}

func (p Page) cellsOf(lines []string) (cells [][]string, widths []int) {
	for n, line := range lines {
		if n == 1 && strings.Trim(line, "|-: ") == "" {
			continue
		}
		var style Style
		if n == 0 {
			style = Bold
		}
		// No printable line holds a tab, so one can stand for the bars that divide cells.
		line = strings.NewReplacer(`\|`, "|", "|", "\t").Replace(line[1:])
		row := strings.Split(strings.TrimSuffix(line, "\t"), "\t")
		for i := range row {
			if row[i] = p.inline(style, strings.TrimSpace(row[i])); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Cells(row[i]))
		}
		cells = append(cells, row)
	}
	return cells, widths
}

func (p Page) records(cells [][]string) (rows []string) {
	const maxHeading = 40 // as it is repeated for every row
	for n, row := range cells {
		mark := "• "
		for i, cell := range row {
			if n > 0 && i < len(cells[0]) && Cells(cells[0][i]) <= maxHeading {
				cell = cells[0][i] + ": " + cell
			} else if n == 0 && len(cells) > 1 && i < len(cells[1]) && Cells(cell) <= maxHeading {
				continue
			}
			rows = append(rows, p.Hang(p.Bar()+mark, p.Bar()+"  ", cell)...)
			mark = "  "
		}
	}
	return rows
}
