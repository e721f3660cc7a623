package markdown

import (
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/marker"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxSpannedCells is how many empty cells the spans of one page may add.
const maxSpannedCells = 200_000

// tableRenderer stands in for the converter's own, which flattens a table
// that holds a list and makes as many cells as a span asks for.
type tableRenderer struct {
	mask       Mask
	spareCells int
}

func (t *tableRenderer) render(ctx converter.Context, out converter.Writer, node *html.Node) converter.RenderStatus {
	switch {
	case ctx.Err() != nil:
	case node.DataAtom == atom.Table && !isLayout(node):
		if caption := first(node, atom.Caption); caption != nil {
			writeBlock(out, content(ctx, caption))
		}
		writeBlock(out, Table(t.rows(ctx, node), t.mask))
	case node.DataAtom == atom.Td || node.DataAtom == atom.Th:
		writeBlock(out, content(ctx, node))
	default:
		return converter.RenderTryNext
	}
	return converter.RenderSuccess
}

// isLayout reports whether a table only arranges the page, so that its cells read best as blocks.
func isLayout(table *html.Node) bool {
	return attribute(table, "role") == "presentation" || first(table, atom.Table) != nil
}

func (t *tableRenderer) rows(ctx converter.Context, table *html.Node) [][]string {
	var rows [][]string
	takenUntil := map[int]int{} // for each column, the first row that no cell from above covers
	for node := range table.Descendants() {
		if node.DataAtom != atom.Tr {
			continue
		}
		var row []string
		for cell := range node.ChildNodes() {
			if cell.DataAtom != atom.Td && cell.DataAtom != atom.Th {
				continue
			}
			for takenUntil[len(row)] > len(rows) && t.spare() {
				row = append(row, "")
			}
			// The converter hides a code block's line breaks until the end, when they would break the row.
			text := strings.ReplaceAll(content(ctx, cell), string(marker.MarkerCodeBlockNewline), "\n")
			below := len(rows) + span(cell, "rowspan")
			for i := 0; i == 0 || i < span(cell, "colspan") && t.spare(); i++ {
				takenUntil[len(row)] = below
				row, text = append(row, text), ""
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (t *tableRenderer) spare() bool {
	t.spareCells--
	return t.spareCells >= 0
}

func span(cell *html.Node, key string) int {
	count, _ := strconv.Atoi(attribute(cell, key))
	return min(max(count, 1), 1000)
}

func content(ctx converter.Context, node *html.Node) string {
	var text strings.Builder
	ctx.RenderChildNodes(ctx, &text, node)
	return strings.TrimSpace(text.String())
}

func writeBlock(out converter.Writer, text string) { _, _ = out.WriteString("\n\n" + text + "\n\n") }
