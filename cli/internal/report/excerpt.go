package report

import (
	"fmt"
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

// excerpts renders long texts. Its value is the most bytes that one text may take.
type excerpts int

func excerptsFor(texts int) excerpts {
	return excerpts(min(max(pageTextBytes/max(texts, 1), minTextBytes), maxTextBytes))
}

// cut keeps the start and the end of a long text, and names the command that shows all of the text.
func (limit excerpts) cut(whole, command string) string {
	if len(whole) <= int(limit) {
		return whole
	}
	start, end := whole[:limit/2], whole[len(whole)-int(limit/2):]
	if i := strings.LastIndexByte(start, '\n'); i > 0 {
		start = start[:i]
	}
	if _, rest, _ := strings.Cut(end, "\n"); rest != "" {
		end = rest
	}
	lines := max(strings.Count(whole[len(start):len(whole)-len(end)], "\n")-1, 0)
	note := fmt.Sprintf("\n[Left out here: %s, %d bytes. `%s` shows all.]\n", counted(lines, "line"), len(whole)-len(start)-len(end), command)
	return strings.ToValidUTF8(start+note+end, "")
}

func (limit excerpts) text(whole string) g.Node {
	return text(limit.cut(whole, "corral runs show --full"))
}

// box shows a call's input or result.
func (limit excerpts) box(whole string) g.Node {
	return g.If(whole != "", h.Pre(h.Class("box"), limit.text(whole)))
}

// speech shows a prompt or a reply.
func (limit excerpts) speech(class string, speaker g.Node, whole string) g.Node {
	lines := strings.Count(strings.TrimSpace(whole), "\n") + 1
	if len(whole) <= unfoldedBytes && lines <= unfoldedLines {
		return h.Pre(h.Class(class), speaker, text(whole))
	}
	return h.Details(
		h.Summary(h.Class(class), speaker, g.Text(printable.Short(whole, summaryWidth)+" "), faint(line(counted(lines, "line")))),
		h.Pre(limit.text(whole)),
	)
}

// diff colours a unified diff. Neighbouring lines of one colour share an element.
func (limit excerpts) diff(whole string) g.Node {
	classes := map[byte]string{'+': "added", '-': "removed", '@': "faint", '[': "faint"}
	var blocks g.Group
	var block strings.Builder
	class := ""
	flush := func() {
		blocks = append(blocks, g.If(block.Len() > 0, h.Span(h.Class(class), text(block.String()))))
		block.Reset()
	}
	for row := range strings.Lines(limit.cut(whole, "corral runs diff")) {
		if classes[row[0]] != class {
			flush()
			class = classes[row[0]]
		}
		block.WriteString(row)
	}
	flush()
	return h.Pre(h.Class("box diff"), blocks)
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
