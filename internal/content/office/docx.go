package office

import (
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/content/markdown"
)

const maxColumns = 63 // Word's own limit

// word reads a Word document.
type word struct {
	out       *output
	styles    styles
	lists     *lists
	relations map[string]relation // of the part being read
	cited     map[string]string   // the label of each note that the text so far refers to
}

func readDocument(main part, out *output) error {
	w := &word{out: out, relations: main.relations, cited: map[string]string{}}
	var err error
	if w.styles, err = readStyles(main); err != nil {
		return err
	}
	if w.lists, err = readLists(main); err != nil {
		return err
	}
	err = main.each(main.name, func(n *node) error {
		text := w.block(n) // even if unwanted, as it may move a list's count on
		if text == "" || !out.next() {
			return nil
		}
		return out.write(text)
	}, "p", "tbl")
	if err != nil {
		return err
	}
	return w.writeMargins(main)
}

// writeMargins adds the notes that the wanted text refers to, and the headers and footers.
func (w *word) writeMargins(main part) error {
	text := w.out.text.String()
	shown := map[string]bool{}
	for piece := range strings.SplitSeq(text, "[^") {
		label, _, _ := strings.Cut(piece, "]")
		shown[label] = true
	}
	written := map[string]bool{}
	write := func(n *node) error {
		lead := map[string]string{"hdr": "Header: ", "ftr": "Footer: "}[n.name]
		if label := w.cited[n.name+n.attr("id")]; label != "" && shown[label] {
			lead = "[^" + label + "]: "
		}
		body := strings.TrimSpace(w.blocks(n))
		if lead == "" || body == "" || written[lead+body] {
			return nil
		}
		written[lead+body] = true
		return w.out.write(lead + body)
	}
	for _, kind := range []string{"footnotes", "endnotes", "comments", "header", "footer"} {
		for _, name := range main.related(kind) {
			margin, err := main.part(name)
			if err != nil {
				return err
			}
			w.relations = margin.relations
			if err := main.each(name, write, "footnote", "endnote", "comment", "hdr", "ftr"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *word) blocks(parent *node) string {
	var blocks []string
	for n := range parent.all("p", "tbl") {
		if text := w.block(n); text != "" {
			blocks = append(blocks, text)
		}
	}
	return strings.Join(blocks, "\n\n")
}

func (w *word) block(n *node) string {
	if n.name == "tbl" {
		return w.table(n)
	}
	var line, boxes strings.Builder
	w.inline(n, n, &line, &boxes)
	text := strings.TrimSpace(line.String())
	if text != "" || n.child("pPr", "rPr", "del") == nil {
		properties := w.styles.of(n.child("pPr"))
		marker := w.lists.marker(properties.list, properties.level)
		if text != "" && w.out.afford(len(marker)) {
			text = lead(properties, marker) + text
		}
	}
	return strings.TrimLeft(text+boxes.String(), "\n")
}

func lead(properties paragraphStyle, marker string) string {
	switch {
	case properties.heading > 0:
		return strings.Repeat("#", min(properties.heading, 6)) + " " + marker
	case marker != "":
		return strings.Repeat("  ", properties.level) + marker
	}
	return ""
}

// inline writes what a paragraph says, and apart from that the text boxes anchored in it.
func (w *word) inline(paragraph, parent *node, line, boxes *strings.Builder) {
	for _, n := range parent.children {
		switch n.name {
		case "pPr", "rPr", "del", "moveFrom", "rt":
		case "t":
			if parent.child("rPr", "vertAlign").attr("val") == "superscript" {
				n.text = markdown.Superscript(n.text)
			}
			line.WriteString(n.text)
		case "tab", "ptab":
			line.WriteString("\t")
		case "br", "cr":
			line.WriteString("\n")
		case "noBreakHyphen":
			line.WriteString("-")
		case "footnoteReference", "endnoteReference", "commentReference":
			line.WriteString(w.cite(strings.TrimSuffix(n.name, "Reference"), n.attr("id")))
		case "docPr":
			if description := n.attr("descr"); description != "" {
				line.WriteString("[Image: " + description + "]")
			}
		case "txbxContent":
			if text := w.blocks(n); text != "" {
				boxes.WriteString("\n\n" + text)
			}
		case "hyperlink":
			var label strings.Builder
			w.inline(paragraph, n, &label, boxes)
			line.WriteString(w.out.link(label.String(), w.relations[n.attr("r:id")]))
		default:
			if n.name != "r" || !w.styles.hides(n, paragraph) {
				w.inline(paragraph, n, line, boxes)
			}
		}
	}
}

func (w *word) cite(kind, id string) string {
	if w.cited[kind+id] == "" {
		w.cited[kind+id] = strings.TrimPrefix(kind+"-", "footnote-") + strconv.Itoa(len(w.cited)+1)
	}
	return "[^" + w.cited[kind+id] + "]"
}

func (w *word) table(table *node) string {
	var rows [][]string
	for tr := range table.all("tr") {
		if tr.child("trPr", "del") != nil {
			continue
		}
		row := w.gap(tr.child("trPr", "gridBefore").number("val", 0))
		for cell := range tr.all("tc") {
			row = append(row, w.cell(cell))
			row = append(row, w.gap(cell.child("tcPr", "gridSpan").number("val", 1)-1)...)
		}
		rows = append(rows, row)
	}
	return markdown.Table(rows, w.out.Mask)
}

// cell gives a line for each paragraph, those of an inner table included: Markdown has no table within a table.
func (w *word) cell(cell *node) string {
	var lines []string
	for n := range cell.all("p", "tr") {
		if n.name == "p" {
			lines = append(lines, w.block(n))
			continue
		}
		var inner []string
		for tc := range n.all("tc") {
			inner = append(inner, w.cell(tc))
		}
		lines = append(lines, strings.Join(inner, "; "))
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// gap returns the empty cells that a span covers.
func (w *word) gap(cells int) []string {
	cells = min(max(cells, 0), maxColumns)
	if !w.out.afford(cells * cellCost) {
		return nil
	}
	return make([]string, cells)
}
