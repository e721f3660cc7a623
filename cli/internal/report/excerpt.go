package report

import (
	"fmt"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/corral/corral/internal/text/printable"
)

// A browser does not load a page with every line of a large run, so the texts share a fixed room.
const (
	pageTextBytes = 2 << 20
	maxTextBytes  = 32 << 10
	minTextBytes  = 400
)

// A prompt or a reply that is longer than this is folded behind its first words.
const (
	unfoldedBytes = 600
	unfoldedLines = 8
	summaryWidth  = 120
)

// maxCallFiles bounds the files that the timeline lists under one call. The net changes list every file.
const maxCallFiles = 100

// excerpts renders the long texts of a run.
type excerpts struct {
	limit int // the most bytes that one text may take
	run   string
}

func excerptsFor(run string, texts int) excerpts {
	return excerpts{min(max(pageTextBytes/max(texts, 1), minTextBytes), maxTextBytes), run}
}

// cut keeps the start and the end of a long text, and names the command that shows all of the text.
func (e excerpts) cut(whole, command string) string {
	if len(whole) <= e.limit {
		return whole
	}
	start, end := whole[:e.limit/2], whole[len(whole)-e.limit/2:]
	if i := strings.LastIndexByte(start, '\n'); i > 0 {
		start = start[:i]
	}
	if _, rest, _ := strings.Cut(end, "\n"); rest != "" {
		end = rest
	}
	lines := max(strings.Count(whole[len(start):len(whole)-len(end)], "\n")-1, 0)
	note := fmt.Sprintf("\n[Left out here: %s, %d bytes. `%s %s` shows all.]\n", counted(lines, "line"), len(whole)-len(start)-len(end), command, e.run)
	return strings.ToValidUTF8(start+note+end, "")
}

func (e excerpts) text(whole string) g.Node {
	return text(e.cut(whole, "corral runs show --full"))
}

// box shows a call's input or result.
func (e excerpts) box(whole string) g.Node {
	return g.If(whole != "", h.Pre(h.Class("box"), e.text(whole)))
}

// speech shows a prompt or a reply.
func (e excerpts) speech(class string, speaker g.Node, whole string) g.Node {
	lines := strings.Count(strings.TrimSpace(whole), "\n") + 1
	if len(whole) <= unfoldedBytes && lines <= unfoldedLines {
		return h.Pre(h.Class(class), speaker, text(whole))
	}
	return h.Details(
		h.Summary(h.Class(class), speaker, g.Text(printable.Short(whole, summaryWidth)+" "), faint(line(counted(lines, "line")))),
		h.Pre(e.text(whole)),
	)
}

// diff colours a unified diff. Neighbouring lines of one colour share an element.
func (e excerpts) diff(whole string) g.Node {
	classes := map[byte]string{'+': "added", '-': "removed", '@': "faint", '[': "faint"}
	var blocks g.Group
	var block strings.Builder
	class := ""
	flush := func() {
		blocks = append(blocks, g.If(block.Len() > 0, h.Span(h.Class(class), text(block.String()))))
		block.Reset()
	}
	rows := slices.Collect(strings.Lines(e.cut(whole, "corral runs diff")))
	for i, row := range rows {
		next := classes[row[0]]
		if namesFile(rows[i:]) || i > 0 && namesFile(rows[i-1:]) {
			next = "faint"
		}
		if next != class {
			flush()
			class = next
		}
		block.WriteString(row)
	}
	flush()
	return h.Pre(h.Class("box diff"), blocks)
}

// namesFile reports whether rows start with the two lines that name a file in a diff, which are no changes.
func namesFile(rows []string) bool {
	return len(rows) > 2 && strings.HasPrefix(rows[0], "--- ") && rows[1] == "+++"+rows[0][3:] && strings.HasPrefix(rows[2], "@@")
}

// folded shows the first rows, and the rest on request, so that the next section stays in sight.
func folded(rows g.Group, noun string) g.Node {
	const unfoldedRows = 20
	if len(rows) <= unfoldedRows {
		return rows
	}
	rest := rows[unfoldedRows:]
	return g.Group{rows[:unfoldedRows], h.Details(h.Summary(faint(line(counted(len(rest), "more "+noun)))), rest)}
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
