package tui

import (
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
)

// QuestionInWords returns all that an answer would cover, as plain text for another program's dialog.
func QuestionInWords(q corral.Question) string {
	page := draw.Page{Width: 160}
	rows := append([]string{strings.TrimPrefix(titleRow(page, q), "? ")}, questionRows(page, q)...)
	if q.Covers != "" {
		rows = append(rows, "A yes for this session covers "+printable.Line(q.Covers)+".")
	}
	return strings.Join(rows, "\n")
}

// PathsInWords names the first few changed files on one line, and counts the rest.
func PathsInWords(paths []string) string { return pathsInWords(paths) }
